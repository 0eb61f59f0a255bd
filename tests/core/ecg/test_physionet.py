"""Downloads, from a server on loopback that is laid out like PhysioNet."""

import hashlib

import pytest

from beliefscope.app.cli import run
from beliefscope.core import BeliefscopeError, open_source
from beliefscope.core.ecg.io import physionet
from beliefscope.core.ecg.io.wfdb_records import write_record
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg


@pytest.fixture
def server(web, tmp_path, monkeypatch):
    """The database's folder on the server, and the list of paths requested."""
    database = tmp_path / "server" / "nstdb" / "1.0.0"
    for seed, name in enumerate(["bw", "em", "ma"]):
        write_record(SimulatedEcg(seed, 10), database / name)
    sums = [f"{hashlib.sha256(p.read_bytes()).hexdigest()} {p.name}\n" for p in database.iterdir()]
    (database / "SHA256SUMS.txt").write_text("".join(sums))

    url, requested = web
    monkeypatch.setattr(physionet, "SERVER", url)
    return database, requested


def test_fetch_downloads_every_file_once(server, tmp_path):
    database, requested = server

    assert run(["fetch", "nstdb"]) == 0

    fetched = {path.name: path.read_bytes() for path in (tmp_path / "data" / "nstdb").iterdir()}
    assert fetched == {p.name: p.read_bytes() for p in database.iterdir() if p.suffix != ".txt"}
    requested.clear()
    assert run(["fetch", "nstdb"]) == 0
    assert requested == []


def test_an_address_opens_one_record_with_its_labels(server, tmp_path):
    source = open_source("physionet://nstdb/1.0.0/em")
    assert (source.info.samples, source.labels is not None) == (3600, True)
    assert {path.stem for path in (tmp_path / "data" / "nstdb").iterdir()} == {"em"}


def test_a_corrupt_download_is_refused_and_not_kept(server, tmp_path):
    (server[0] / "em.dat").write_bytes(b"damaged")
    with pytest.raises(BeliefscopeError, match="Cannot fetch nstdb/em"):
        open_source("physionet://nstdb/1.0.0/em")
    assert not (tmp_path / "data" / "nstdb" / "em.dat").exists()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("physionet://nstdb/1.0.0/xx", "has no file"),
        ("physionet://nodb/1.0.0/em", "Cannot fetch"),
        ("physionet://nstdb/em", "names no record"),
        ("physionet://nstdb/1.0.0/../../em", "names no record"),
    ],
)
def test_a_wrong_address_is_explained(server, address, message):
    with pytest.raises(BeliefscopeError, match=message):
        open_source(address)
