import shutil

import numpy as np
import pytest
import wfdb

from beliefscope.core import BeliefscopeError, open_source
from beliefscope.core.ecg.classes import N, V
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import chunks
from tests.support import simulated, whole, write_wfdb

SAMPLES, _ = simulated(30)


@pytest.mark.parametrize(("unit", "per_mv"), [("mV", 1), ("mv", 1), ("uV", 1e3), ("V", 1e-3)])
def test_any_unit_is_read_as_millivolts(tmp_path, unit, per_mv):
    path = write_wfdb(tmp_path / "a", {"II": SAMPLES * per_mv}, unit=unit)
    np.testing.assert_allclose(whole(open_source(path))[:, 0], SAMPLES, atol=1e-3)


def test_every_lead_is_used_and_any_can_be_chosen(tmp_path):
    path = write_wfdb(tmp_path / "a", {"PLETH": SAMPLES, "V5": -SAMPLES, "MLII": SAMPLES})

    assert open_source(path).info.channels == ("V5", "MLII")
    np.testing.assert_allclose(whole(open_source(path)).T, [-SAMPLES, SAMPLES], atol=1e-3)
    np.testing.assert_allclose(whole(open_source(path, "mlii")).T, [SAMPLES], atol=1e-3)
    assert fingerprint(open_source(path, "V5")) == fingerprint(open_source(path))
    with pytest.raises(BeliefscopeError, match=r"no lead aVF\. It has PLETH, V5, MLII"):
        open_source(path, "aVF")


def test_microvolts_marked_as_millivolts_are_refused_until_the_unit_is_given(tmp_path):
    path = write_wfdb(tmp_path / "a", {"II": 1000 * SAMPLES})
    with pytest.raises(BeliefscopeError, match="give --unit uV"):
        open_source(path)
    np.testing.assert_allclose(whole(open_source(path, unit="uV"))[:, 0], SAMPLES, atol=1e-3)


def test_a_slower_lead_is_brought_to_the_rate_of_the_fastest(samples):
    path = samples("ecg-formats") / "wfdb" / "test01_00s_skewframe"
    alone, together = open_source(path, "ECG_1"), open_source(path)
    assert (alone.info.rate_hz, together.info.rate_hz, together.info.samples) == (500, 1000, 8000)
    assert (whole(alone)[0, 0], np.isnan(whole(alone)).sum()) == (pytest.approx(0.14), 3)
    np.testing.assert_array_equal(
        np.concatenate(list(chunks(together, 777)))[::2, :1], whole(alone)
    )


def test_a_record_opens_by_its_bare_name_or_any_of_its_files(tmp_path):
    write_wfdb(tmp_path / "a", {"II": SAMPLES})
    names = ("a", "a.hea", "a.dat")
    assert len({fingerprint(open_source(tmp_path / name)) for name in names}) == 1


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: b"# a title\n\n" + text + b"\n\n",
        lambda text: text.rstrip(),
    ],
    ids=["CRLF", "tabs", "title and empty rows", "no last newline"],
)
def test_a_header_as_editors_save_it_gives_the_same_signal(tmp_path, resave):
    path = write_wfdb(tmp_path / "a", {"II": SAMPLES})
    path.write_bytes(resave(path.read_bytes()))
    np.testing.assert_allclose(whole(open_source(path))[:, 0], SAMPLES, atol=1e-3)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: path.write_bytes(b""), "not a WFDB header"),
        (lambda path: path.write_bytes(bytes(range(256))), "not a WFDB header"),
        (lambda path: path.with_suffix(".dat").unlink(), "missing or damaged"),
        (lambda path: truncate(path.with_suffix(".dat")), "truncated"),
        (lambda path: path.with_suffix(".atr").write_bytes(b"\xff" * 7), "a.atr is damaged"),
        (lambda path: edit(path, "/mV", "/mmHg"), "holds no ECG"),
        (lambda path: edit(path, " 360 ", " 60 "), "sampled at 60 Hz"),
        (lambda path: edit(path, " 10800", " 9999999999999"), "more than 31 days"),
    ],
)
def test_a_bad_record_is_refused_on_opening_with_its_cause(tmp_path, damage, message):
    damage(path := write_wfdb(tmp_path / "a", {"II": SAMPLES}))
    with pytest.raises(BeliefscopeError, match=message):
        open_source(path)


@pytest.mark.parametrize("record", ["208", "233"], ids=["FLAC", "format 212"])
def test_chunks_of_a_real_record_are_the_whole(data, record):
    path = data / "mitdb" / record
    expected = wfdb.read_record(path, layout="uniform").signals.values
    found = np.concatenate(list(chunks(open_source(path), 77_777)))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_labels_are_mapped_and_flutter_is_left_unscored(data, tmp_path):
    labels = open_source(data / "mitdb" / "207").labels
    assert np.bincount(labels.state)[[N, V]].tolist() == [1457 + 86, 105 + 105]
    assert np.diff(labels.unscored).sum() == pytest.approx(143, abs=1)
    for suffix in (".hea", ".dat"):
        shutil.copy(data / "mitdb" / f"207{suffix}", tmp_path)
    assert open_source(tmp_path / "207").labels is None


@pytest.mark.parametrize(
    ("name", "leads", "rate_hz", "count", "missing"),
    [
        ("3000003_0003", ("II", "V"), 125, 1028, 0),
        ("310derive", ("col 0", "col 1"), 250, 1026, 0),
        ("311derive", ("col 0",), 250, 1026, 0),
        ("test01_00s", ("ECG 1", "ECG 2", "ECG 3", "ECG 4"), 500, 4000, 0),
        ("a103l", ("II", "V"), 250, 82500, 0),
        ("a103l-no-len", ("II", "V"), 250, 82500, 0),
        ("v102s", ("II", "V"), 250, 75000, 3),
        ("mixedsignals", ("II", "III", "V"), 249.89, 57600, 1024),
        ("041s/041s", ("III", "I", "V"), 500, 8000, 0),
        ("s25047/s25047-2704-05-04-10-44", ("II", "V"), 125, 543240, 26462),
    ],
)
def test_other_layouts_give_their_listed_values(samples, name, leads, rate_hz, count, missing):
    source = open_source(samples("ecg-formats") / "wfdb" / name)
    signal = np.concatenate(list(chunks(source, 7001)))[:, 0]
    assert (source.info.channels, source.info.rate_hz) == (leads, pytest.approx(rate_hz))
    assert (len(signal), np.isnan(signal).sum()) == (count, missing)
