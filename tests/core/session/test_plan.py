from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beliefscope.core.session.jobs.plan import plan


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("files", "inputs", "expected"),
    [
        ("in/a.edf in/x/a.edf in/x/y/b.hea in/x/y/b.dat", "in", "a x/a x/y/b"),
        ("p/jan/a.edf q/jan/a.edf q/jan/b.edf", "p/jan q/jan", "p/jan/a q/jan/a b"),
        ("p/a.edf q/A.edf", "p/a.edf q/A.edf p/../p/a.edf", "p/a q/A"),
        ("in/a.edf in/a.avi", "in", "a-avi a-edf"),
        ("a.hea a.dat a.atr", "a.atr a.dat a.hea", "a"),
        ("in/summary.edf in/out/old.edf in/.hidden/a.edf", "in", "in/summary"),
        ("in/photo.png in/v.1/1.png in/v.1/2.png in/b.edf", "in", "b v.1"),
        ("a.edf", "demo:ecg physionet://mitdb/1.0.0/233 a.edf", "demo-ecg 233 a"),
    ],
)
def test_results_are_named_after_their_places(tmp_path, monkeypatch, files, inputs, expected):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, files.split())
    assert list(plan(inputs.split(), Path("in/out"))) == expected.split()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.from_regex(r"([pqP]/){1,3}(a|A|summary)\.(edf|avi)", fullmatch=True), min_size=1))
def test_every_recording_gets_a_name_of_its_own(tmp_path_factory, files):
    files = {name.casefold(): name for name in files}.values()
    touch(folder := tmp_path_factory.mktemp("any"), files)

    names = plan([str(folder / name) for name in files], folder / "out")

    assert len({name.casefold() for name in names} - {"summary"}) == len(files)
