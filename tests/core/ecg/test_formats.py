"""EDF, BDF, ISHNE and text. Values come from the sample files' own notes, or from edfio."""

import json

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import BeliefscopeError, analyze, open_source
from beliefscope.core.errors import UnknownRateError
from beliefscope.core.io.source import chunks
from beliefscope.core.session.recordings import recordings_in
from tests.support import simulated, whole

LEAD = simulated(12)[0].astype(float).round(3)
TIME_S = np.arange(len(LEAD)) / 360


@pytest.mark.parametrize(
    ("name", "rate_hz", "count", "missing", "first", "low", "high"),
    [
        ("edf/test_generator_2.edf", 200, 120_000, 0, None, -0.01732, 0.06148),
        ("made/apple_watch_layout.csv", 512, 15_360, 0, -0.245165, -1.351289, 2.579092),
        ("made/polar_h10_layout_gap.txt", 130, 7800, 260, -0.159, -1.845, 3.647),
        ("made/ecg_microvolt.edf", 360, 21_600, 0, -0.245, -1.855, 3.65),
        ("made/ecg_discontinuous.edf", 360, 28_800, 7200, -0.245, -1.855, 3.65),
    ],
)
def test_the_sample_files_give_their_listed_values(
    samples, name, rate_hz, count, missing, first, low, high
):
    source = open_source(samples("ecg-formats") / name)

    (lead,) = np.concatenate(list(chunks(source, 1001))).T

    assert (source.info.rate_hz, len(lead), np.isnan(lead).sum()) == (rate_hz, count, missing)
    assert np.isnan(lead[30 * rate_hz :][:missing]).all()
    assert [lead[0], np.nanmin(lead), np.nanmax(lead)] == pytest.approx(
        [first or lead[0], low, high], abs=1e-5
    )
    assert "Test Person" not in json.dumps(vars(source.info))


def test_ishne_gives_its_listed_values(samples):
    source = open_source(samples("ecg-formats") / "ishne" / "ECG_P28.01.ecg")

    assert (source.info.rate_hz, source.info.samples, source.info.start[:10]) == (
        1000,
        95573,
        "2000-01-01",
    )
    assert source.info.channel == "I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6"
    np.testing.assert_allclose(
        whole(source)[0] * 200, [3, 8, 5, -5, -1, 6, -2, -3, -2, 20, 16, 6], atol=1e-4
    )
    run = analyze(source)
    assert np.sum(run.truth == 0) == len(source.labels.state) == 87
    assert np.mean(run.estimates.state[run.truth == 0] == 0) > 0.95


@pytest.mark.parametrize(
    "name",
    [
        "edf/test_edfann.edf",
        "edf/test_generator.bdf",
        "edf/test_generator_datarec_generator_0_5.bdf",
    ],
)
def test_the_sample_files_without_an_ecg_say_so(samples, name):
    with pytest.raises(BeliefscopeError, match="holds no ECG"):
        analyze(open_source(samples("ecg-formats") / name))


@pytest.mark.parametrize("name", ["wfdb/flacformats", "wfdb/binformats"])
def test_the_sample_files_of_test_signals_have_no_beats(samples, name):
    assert (analyze(open_source(samples("ecg-formats") / name)).estimates.state < 0).all()


def test_an_edf_gap_is_no_pause_and_its_diary_is_kept(samples):
    source = open_source(samples("ecg-formats") / "made" / "ecg_discontinuous.edf")
    run = analyze(source)
    assert source.diary == [(12.5, "Patient event")]
    assert run.missing_s == pytest.approx(20, abs=0.3)
    assert not len(run.estimates.between(30, 50))


@pytest.mark.parametrize(
    ("suffix", "kind", "signal"),
    [("edf", edfio.Edf, edfio.EdfSignal), ("bdf", edfio.Bdf, edfio.BdfSignal)],
)
def test_edf_and_bdf_agree_with_edfio(tmp_path, suffix, kind, signal):
    signals = [
        signal(LEAD[::360], 1, label="SpO2", physical_dimension="%"),
        signal(50 * LEAD, 360, label="Fp1", physical_dimension="uV"),
        signal(LEAD, 360, label="EKG I", physical_dimension="mV"),
        signal(-1000 * LEAD, 360, label="V5", physical_dimension="uV"),
    ]
    written = kind(signals, annotations=[edfio.EdfAnnotation(3.25, 1, "Übel")])
    written.write(path := tmp_path / f"a.{suffix}")

    source = open_source(path)

    assert (source.info.channels, source.diary) == (("EKG I", "V5"), [(3.25, "Übel")])
    np.testing.assert_allclose(
        source.read(1001, 3333).T,
        [signals[2].data[1001:3333], signals[3].data[1001:3333] / 1000],
        atol=1e-6,
    )
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(BeliefscopeError, match="truncated"):
        open_source(path)


@given(at=st.integers(0, 1100), junk=st.binary(min_size=1, max_size=8))
def test_a_damaged_header_opens_or_is_refused_with_a_message(samples, tmp_path_factory, at, junk):
    for name in ("made/ecg_discontinuous.edf", "ishne/ECG_P28.01.ecg"):
        data = bytearray((samples("ecg-formats") / name).read_bytes())
        data[at : at + len(junk)] = junk
        (path := tmp_path_factory.getbasetemp() / f"damaged{name[-4:]}").write_bytes(data)
        try:
            assert open_source(path).read(0, 10).shape[0] == 10
        except BeliefscopeError as error:
            assert str(path) in str(error) or "sampled at" in str(error)


def rows(form, *columns):
    return "\n".join(form.format(*row) for row in zip(*columns, strict=True))


def clock(seconds):
    return [f"{int(s // 3600) % 24}:{int(s // 60) % 60:02}:{s % 60:06.3f}" for s in seconds]


LAYOUTS = {
    "plain": "time_s,II\n" + rows("{:.6f},{}", TIME_S, LEAD),
    "title, capitals and empty rows": "Holter export\n\nTIME (S),ECG (MV)\n,\n"
    + rows("{:.6f},{}", TIME_S, LEAD)
    + "\n,\n\n",
    "semicolons and decimal commas": "Zeit [s];EKG [mV]\n"
    + rows("{:.6f};{}", TIME_S, LEAD).replace(".", ","),
    "tabs, whole milliseconds and microvolts": "t/ms\tLead II (µV)\n"
    + rows("{:.0f}\t{:.0f}", 1000 * TIME_S, 1000 * LEAD),
    "no header, and volts": rows("{:.6f}  {:.6e}", TIME_S, LEAD / 1000),
    "no unit, and microvolts": "time,ecg\n" + rows("{:.6f},{:.0f}", TIME_S, 1000 * LEAD),
    "quoted, with a byte order mark": '\ufeff"time","ecg","note"\n'
    + rows('"{:.6f}","{}","ok"', TIME_S, LEAD),
    "a row of dashes": "time_s,II\n-,-\n" + rows("{:.6f},{}", TIME_S, LEAD),
    "typeset minus signs": "time_s,II\n" + rows("{:.6f},{}", TIME_S, LEAD).replace("-", "−"),
    "pandas": ",time,MLII,pleth\n" + rows("{},{:.6f},{},1.0", range(len(LEAD)), TIME_S, LEAD),
    "rdsamp": "'Elapsed time','MLII'\n'hh:mm:ss.mmm','mV'\n" + rows("'{}',{}", clock(TIME_S), LEAD),
    "a clock that passes midnight": "Time,ECG\n" + rows("{},{}", clock(86395 + TIME_S), LEAD),
    "one column under its rate": "# Sampling rate: 360 Hz\n# Low-pass: 150 Hz\nECG\n"
    + rows("{}", LEAD),
    "a counter under its rate": "fs = 360\nsample,II\n" + rows("{},{}", range(len(LEAD)), LEAD),
    "Apple, in German": "Name,Erika\nMessrate,360 Hertz\n\nAbleitung,Ableitung I\nEinheit,µV\n\n"
    + rows("{:.3f}", 1000 * LEAD).replace(".", ","),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it_gives_the_same_signal(tmp_path, layout, newline):
    (path := tmp_path / "a.csv").write_text(LAYOUTS[layout], encoding="utf-8", newline=newline)

    source = open_source(path)

    assert source.info.rate_hz == 360
    np.testing.assert_allclose(whole(source), LEAD[:, None], atol=1e-6)


def test_rows_stamped_a_packet_at_a_time_keep_their_rate_and_their_gaps(tmp_path):
    kept, stamps = (TIME_S < 5) | (TIME_S >= 7), np.repeat(TIME_S[::12], 12)
    (path := tmp_path / "a.csv").write_text(
        "time,ecg\n" + rows("{:.4f},{}", stamps[kept], LEAD[kept])
    )
    np.testing.assert_allclose(
        whole(open_source(path))[:, 0], np.where(kept, LEAD, np.nan), atol=1e-6
    )


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("", BeliefscopeError, "holds no ECG"),
        ("name,age\nA,3\nB,4\n", BeliefscopeError, "holds no ECG|--rate"),
        (rows("{}", LEAD), UnknownRateError, "--rate"),
        (LAYOUTS["plain"] + "\n0.5,0.1", BeliefscopeError, "go back, at data row 4321"),
        (LAYOUTS["plain"] + "\n12.0,oops", BeliefscopeError, "row 4321 .* column 2"),
        ("time,ecg\n" + rows("{:.6f},{}", TIME_S, 30 * LEAD), BeliefscopeError, "--unit"),
        (LAYOUTS["plain"].replace("0.000000,", "#REF!,", 1), BeliefscopeError, "Line 2"),
        (LAYOUTS["plain"] + "\n25917,200", BeliefscopeError, "a total"),
        (
            "t;uV\n"
            + rows("{:.4f};{:,.0f}", TIME_S, 1000 * LEAD)
            .replace(",", "_")
            .replace(".", ",")
            .replace("_", "."),
            BeliefscopeError,
            "thousands",
        ),
        (LAYOUTS["plain"].encode("utf-16").decode("ascii", "ignore"), BeliefscopeError, "UTF-8"),
        (LAYOUTS["plain"].replace("time_s", "time (min)"), BeliefscopeError, "in min"),
        ("time,x,y\n" + rows("{:.6f},{},1", TIME_S, LEAD), BeliefscopeError, "holds no ECG"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_text_that_cannot_be_read_surely_is_refused_with_its_cause(tmp_path, text, error, message):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(error, match=message):
        open_source(path)


@pytest.mark.parametrize("layout", ["plain", "rdsamp", "one column under its rate"])
def test_a_message_does_not_quote_a_footer(tmp_path, layout):
    (path := tmp_path / "a.csv").write_text(LAYOUTS[layout] + "\nSigned for Jane Roe")
    with pytest.raises(BeliefscopeError, match="footer") as refusal:
        open_source(path)
    assert "Roe" not in str(refusal.value)


def test_a_title_is_not_taken_for_the_leads_name(tmp_path):
    (path := tmp_path / "a.txt").write_text("ECG of Jane Roe\n" + rows("{}", LEAD))
    assert open_source(path, rate_hz=360).info.channel == "ECG"


def test_a_folders_other_text_files_are_not_taken_for_recordings(tmp_path):
    (tmp_path / "a.csv").write_text(LAYOUTS["plain"])
    (tmp_path / "labels.csv").write_text("frame,label\n0,pore\n1,sound\n")
    (tmp_path / "estimates.csv").write_text(
        "time_s,state,set,flag,truth,p_N\n1.0,N,N,,,1.0\n2.0,N,N,,,1.0\n"
    )
    (tmp_path / "README.txt").write_text("Recorded on ward 7.\n")
    assert recordings_in([str(tmp_path)]) == [(str(tmp_path / "a.csv"), str(tmp_path))]
