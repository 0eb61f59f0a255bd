import gzip
import hashlib
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from beliefscope.core import load_model
from beliefscope.core.images import datasets
from tests.support import dreams

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as main.py does
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.register_profile("thorough", max_examples=1500, deadline=None, database=None)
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


@pytest.fixture
def web(tmp_path, monkeypatch):
    """Serves the folder `server` on loopback, with an empty data folder: (URL, paths requested)."""
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    handler = partial(Handler, directory=tmp_path / "server")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("BELIEFSCOPE_DATA", str(tmp_path / "data"))
        yield f"http://127.0.0.1:{http.server_port}", requested
        http.shutdown()


@pytest.fixture
def digit_server(web, digit_model, tmp_path, monkeypatch):
    """A stand-in for MNIST, of the model's own drawings, that can be fetched from loopback."""
    (folder := tmp_path / "server").mkdir()
    (pictures, state), checksums = dreams(digit_model, 400), []
    for name, values in zip(datasets.FILES, [255 * pictures, state + 1] * 2, strict=True):
        head = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
        (folder / name).write_bytes(gzip.compress(head + values.astype(np.uint8).tobytes()))
        checksums.append(hashlib.md5((folder / name).read_bytes()).hexdigest())
    changes = {
        "url": web[0],
        "checksums": " ".join(checksums),
        "sequences": {"train": 2, "t10k": 1},
    }
    monkeypatch.setitem(datasets.DATASETS, "mnist", datasets.DATASETS["mnist"]._replace(**changes))
    return folder, web[1]
