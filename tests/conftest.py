import os
from pathlib import Path

import pytest
from hypothesis import settings

from core import load_model

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
def formats(data):
    if not (data / "ecg-formats").is_dir():
        pytest.skip("the data folder has no ecg-formats samples")
    return data / "ecg-formats" / "wfdb"
