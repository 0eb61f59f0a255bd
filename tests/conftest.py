import os
from pathlib import Path

import pytest
from hypothesis import settings

from core import load_model

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as main.py does
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def marks_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "user data")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr("platformdirs.user_documents_path", lambda: tmp_path / "documents")


@pytest.fixture(scope="session")
def pool_model():
    return load_model(domain="meltpool")


@pytest.fixture(scope="session")
def digit_model():
    return load_model(domain="images", dataset="mnist")


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("BELIEFSCOPE_DATA", ""))
    if not (folder / "mitdb" / "208.hea").is_file():
        pytest.skip("BELIEFSCOPE_DATA does not point to a folder that holds mitdb")
    return folder


@pytest.fixture(scope="session")
def samples(data):
    """Finds a folder of sample files in the data folder."""

    def find(name):
        if not (data / name).is_dir():
            pytest.skip(f"the data folder has no {name}")
        return data / name

    return find
