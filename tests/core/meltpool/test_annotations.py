import numpy as np
import pytest

from beliefscope.core import BeliefscopeError, open_source
from beliefscope.core.meltpool.features.windows import window_labels
from tests.support import mark, write_h5

CLEAN = "frame,x,y,z,label\n0,0.5,1,0.04,0\n1,1.5,1,0.04,1\n2,2.5,1,0.08,1\n3,3.5,1,0.08,0\n"
POSITION = [[0.5, 1, 0.04, 1], [1.5, 1, 0.04, 1], [2.5, 1, 0.08, 2], [3.5, 1, 0.08, 2]]


@pytest.fixture
def opened(tmp_path):
    """Opens four frames at 1 kHz, with the given files beside them."""
    write_h5(tmp_path / "a.h5", np.zeros((4, 16, 16), np.uint8), fps=1000)

    def beside(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name.replace('_', '.')}.csv").write_bytes(text.encode())
        return open_source(tmp_path / "a.h5")

    return beside


def names(source):
    found = dict(zip(np.rint(source.labels.time_s * 1000), source.labels.state, strict=True))
    return [source.labels.states[found[frame]] if frame in found else "" for frame in range(4)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "frame,x,y,z,label\n-,um,mm,mm,\n0,500,1,.04,Sound.\n1,1500,1,.04,ＰＯＲＥ\n"
        "2,2500,1,.08,1\n3,3500,1,.08,0",
        CLEAN.replace("\n", "\n-,-,-,-,\n", 1),
        "Build 7, labels by CT\n\n" + CLEAN.replace("\n1,", "\n,,,,\n\n1,") + ",,,,\n",
        "Layer,7\nPower,200\n" + CLEAN,
        "Frame No, X (um), Y [µm], z_um, Porosity Label\n"
        "1, 500, 1000, 40, OK\n2, 1500, 1000, 40, Pore\n3, 2500, 1000, 80, pore\n4, 3500, 1000, 80, ok\n",  # noqa: E501
        '"state","x","y","z","notes"\n"sound",.5,1,.04,"a, b"\npore,1.5,1,.04,\npore,2.5,1,.08,\nsound,3.5,1,.08,\n',  # noqa: E501
    ],
    ids=[
        "clean",
        "BOM and CRLF",
        "semicolons",
        "tabs and case",
        "a row of units",
        "a row of dashes",
        "title and empty rows",
        "settings above the header",
        "units",
        "quotes",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(opened, text):
    source = opened(a=text)
    assert names(source) == ["sound", "pore", "pore", "sound"]
    np.testing.assert_allclose(source.position, POSITION, rtol=1e-6)


def test_a_word_is_a_label_and_a_row_of_nan_is_a_frame(opened):
    source = opened(
        a="label\nnone\nlack of fusion\nNA\nNull\n", a_positions="x\n0,5\nnan\n1,5\n2\n"
    )
    assert names(source) == ["none", "lack of fusion", "", "null"]
    np.testing.assert_array_equal(source.position[:, 0], [0.5, np.nan, 1.5, 2])


def test_spans_of_time_label_any_states(opened):
    source = opened(labels="start (ms),stop (ms),state\n0,1,Keyhole\n2,4,balling\n")
    assert names(source) == ["keyhole", "", "balling", "balling"]


def test_ct_pores_label_the_frames_taken_near_them(opened):
    positions = "x,y,z\n0.5,1,0.04\n1.5,1,0.04\n2.5,1,0.08\n3.5,1,0.08\n"
    source = opened(
        a_positions=positions, a_pores="x,y,z,diameter (um)\n2.55,1,0.06,150\n0.7,1,0.04,150\n"
    )
    assert names(source) == ["sound", "sound", "pore", "sound"]


def test_a_scan_controllers_triggers_pick_the_frames_positions(opened):
    rows = "".join(f"{step / 10},2,195,{2 * (step % 3 == 0)}\n" for step in range(12))
    np.testing.assert_allclose(opened(a=rows).position[:, 0], [0, 0.3, 0.6, 0.9], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label\n0\n1\n", "2 rows for 4 frames"),
        ("frame,label\n9,1\n", "outside the video"),
        ("frame,label\n1,1\n2,0\n", "from 0 or from 1"),
        (CLEAN.replace("1.5", "one"), "row 2 .* column 2"),
        (CLEAN.replace(",x,", ",x (px),"), "x in px"),
        (CLEAN.replace("1.5", "inf"), "impossible x"),
        ("start,stop,label\n,0.002,pore\n", "without a start"),
        ("hello\n", "holds no labels"),
        ("a,b\n0,pore\n1,pore\n", "no header"),
        ("frame,label\n", "no rows"),
        ("frame,label\n0,pore\n1,pore,large\n", "not like the first rows"),
        ("frame;label\n0;pore\n1.003;pore\n", "thousands"),
        ("x (um);y\n980;0,5\n1.050;0,5\n1.120;0,5\n1.190;0,5\n", "thousands"),
        ("frame,label\n0,=cmd()\n", "cannot name a state"),
        ("x,y,z,radius\n1,1,1,1\n", "no positions"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(opened, text, message):
    with pytest.raises(BeliefscopeError, match=message):
        opened(a=text)


def test_marks_come_back_override_the_table_and_survive_a_torn_line(opened, tmp_path):
    video = opened(a=CLEAN).info
    mark(video.address, 0, 2, "Spatter", rate_hz=video.rate_hz)
    with next(tmp_path.glob("user data/marks/*.jsonl")).open("a") as journal:
        journal.write("\n2,4,spat")  # as if the power had failed
    mark(video.address, 1, 2, "", rate_hz=video.rate_hz)

    assert names(opened()) == ["spatter", "", "pore", "sound"]
    assert "spatter" in open_source(tmp_path / "a.h5", rate_hz=999).labels.states


def test_a_window_takes_its_commonest_label_and_a_tie_goes_to_the_fault(opened):
    source = opened(a="frame,label\n0,0\n1,1\n2,0\n")

    labels = window_labels(source, 2, ("sound", "pore"))

    assert (labels.time_s.tolist(), labels.state.tolist()) == ([0.0005], [1])
    assert labels.scored(np.array([0.0005, 0.0025])).tolist() == [True, False]
