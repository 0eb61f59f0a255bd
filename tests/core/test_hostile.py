"""Damaged and lying files. Each either opens or is refused with a message, and quickly.

For a long run: python -m pytest tests/core/test_hostile.py --hypothesis-profile thorough
"""

import json
import shutil
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import edfio
import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import BeliefscopeError, open_source, read_run
from beliefscope.core.ecg.io.serial_port import _numbers
from beliefscope.core.inference.models.file import Saveable, read_model
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.journal import Journal
from beliefscope.core.io.runfile import is_run_file
from beliefscope.core.session.addresses import redacted
from tests.core.structures.test_records import table
from tests.support import reviewed, simulated, write_h5, write_wfdb

ROOT, STORED = Path(__file__).parents[2], Path(__file__).parents[1] / "formats" / "1"
LEAD, FRAMES = simulated(6)[0].astype(float).round(3), np.zeros((40, 16, 16), np.uint8)
WORDS = (
    b'0 -1 1 9 99999999 1e308 1e-320 nan inf . - , ; " : ( [ \xff \x00 \x14 + \xe2\x88\x92'.split()
)
EDITS = st.lists(
    st.tuples(
        st.integers(0, 60) | st.integers(0, 1100) | st.integers(0, 10**5),
        st.sampled_from([*WORDS, b"", b"\n", b"\t", b" ", b"\r", b"\xff\xff\xff\x7f"]),
        st.sampled_from(["overwrite", "overwrite", "insert", "cut"]),
    ),
    min_size=1,
    max_size=4,
)
ODD = [0, -1, 1e300, np.nan, "text", b"\xff", [], [1, 2], ["a", "b"], np.zeros((3, 2)), np.ones(40)]
ODD += [h5py.Empty("f"), np.full((40, 3), np.inf), np.array([b"x"] * 40), 1j, True]


def ishne(samples=6 * 360, offset=522):
    head = bytearray(b"ISHNE1.0".ljust(522, b"\0"))
    struct.pack_into("<3i", head, 14, samples, 522, offset)
    for at, value in {156: 1, 158: 6, 206: 1000, 272: 360}.items():
        struct.pack_into("<h", head, at, value)
    return bytes(head) + (1000 * LEAD).astype("<i2").tobytes()


def edf():
    signal = edfio.EdfSignal(LEAD, 360, label="ECG II", physical_dimension="mV")
    whole = edfio.Edf([signal], annotations=[edfio.EdfAnnotation(1, None, "note")]).to_bytes()
    return whole.replace(b"EDF+C", b"EDF+D")


def rows(header, layout, count=40):
    return "\n".join(
        [header, *(layout.format(n, LEAD[n], n / 360, n % 2) for n in range(count))]
    ).encode()


MARKS = b"ANN  1.0".ljust(522, b"\0") + bytes(4) + b"N\0\x20\x01" * 6
# The file that is damaged, its bytes, and the file that is opened.
FILES = {
    "edf": ("a.edf", edf(), "a.edf"),
    "ishne": ("a.ecg", ishne(), "a.ecg"),
    "ishne marks": ("good.ann", MARKS, "good.ecg"),
    "wfdb header": (
        "a.hea",
        b"a 1 360 2160 08:00:00\nwave.dat 16 1000/mV 16 0 0 0 0 II\n",
        "a.hea",
    ),
    "ecg table": ("a.csv", rows("time_s,II (mV)", "{2:.6f},{1}", 400), "a.csv"),
    "ecg clock": ("a.txt", rows("Time;ECG [uV]", "2027-01-01 08:00:{2:09.6f};{1}", 400), "a.txt"),
    "ecg column": ("a.csv", rows("Sample rate,360 Hz\nLead,Lead I", "{1}", 400), "a.csv"),
    "labels": ("video.csv", rows("frame,label,x,y,z", "{0},{3},{1},{2},1"), "video.h5"),
    "spans": ("video.csv", b"start,stop,label\n0.01,0.1,pore\n0.2,0.3,sound", "video.h5"),
    "pores": ("video.pores.csv", b"x,y,z,radius\n0,0,0,0.1\n1,2,0,0.3", "video.h5"),
    "structure": ("a.csv", table().encode(), "a.csv"),
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    (folder / "good.ecg").write_bytes(ishne())
    (1000 * LEAD).astype("<i2").tofile(folder / "wave.dat")
    with h5py.File(write_h5(folder / "video.h5", FRAMES, fps=100), "r+") as file:
        file.update(position=np.zeros((40, 3)), labels=np.arange(40) % 2)
        file["frames"].attrs.update(pixel_um=10, bit_depth=8)
        file["labels"].attrs["states"] = ["sound", "pore"]
    with h5py.File(folder / "structure.h5", "w") as file:
        file.update(time=np.arange(99) / 100, input=LEAD[:99], response=LEAD[:198].reshape(99, 2))
        file["response"].attrs.update(names=["a", "b"], unit="g", fs=100)
    return folder


def damaged(content, edits):
    for at, word, how in edits:
        at %= len(content) + 1
        rest = {"overwrite": content[at + max(len(word), 1) :], "insert": content[at:], "cut": b""}
        content = content[:at] + word + rest[how]
    return content


def use(path):
    source = open_source(path)
    count = min(source.info.samples, 5000)
    assert source.read(0, count).shape == (count, *source.info.frame_shape)
    assert count and 0 < source.info.rate_hz < np.inf
    json.dumps(vars(source.info), allow_nan=False)


@pytest.mark.parametrize("kind", FILES)
def test_the_undamaged_files_open(originals, tmp_path, kind):
    name, content, opened = FILES[kind]
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(content)
    use(tmp_path / opened)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FILES)
@given(edits=EDITS)
def test_damaged_bytes_never_give_anything_but_a_message(originals, kind, edits):
    name, content, opened = FILES[kind]
    (originals / name).write_bytes(damaged(content, edits))
    try:
        with suppress(BeliefscopeError):
            use(originals / opened)
    finally:
        (originals / name).unlink()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["video.h5", "structure.h5", "ecg-run.h5", "ecg-capture.h5"])
@given(data=st.data())
def test_nor_does_an_odd_value_anywhere_in_an_hdf5_file(originals, tmp_path_factory, name, data):
    path = tmp_path_factory.mktemp("odd") / name
    path.write_bytes(((STORED if name.startswith("ecg") else originals) / name).read_bytes())
    with h5py.File(path, "r+") as file:
        nodes = ["/"]
        file.visit(nodes.append)
        places = [(n, key) for n in nodes for key in file[n].attrs] + [(None, n) for n in nodes[1:]]
        (node, key), odd = data.draw(st.sampled_from(places)), data.draw(st.sampled_from(ODD))
        store = file[node].attrs if node else file
        del store[key]
        with suppress(TypeError, ValueError):  # what cannot be stored is left out
            store[key] = odd

    with suppress(BeliefscopeError):
        if is_run_file(path):
            estimates = read_run(path).estimates
            assert len(estimates.flag) == len(estimates[:].time_s)
    with suppress(BeliefscopeError):
        use(path)


@given(edits=EDITS)
def test_a_damaged_journal_is_refused_or_read_and_is_left_as_it_was(edits):
    source = open_source(STORED / "ecg-capture.h5")
    content = damaged((STORED / "journal.jsonl").read_bytes(), edits)
    path = Journal("unused").path.with_stem(fingerprint(source))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)

    with suppress(BeliefscopeError):
        assert len(reviewed(source).findings.beats)

    assert path.read_bytes() == content


@given(st.binary(max_size=40) | st.from_regex(rb"[-+\d.,; a:!]{0,40}", fullmatch=True))
def test_a_serial_line_is_finite_numbers_or_nothing(line):
    assert np.isfinite(_numbers(line)).all()


@given(st.from_regex(r"[ -~]{0,6}", fullmatch=True), st.from_regex(r"[ -~]{0,6}", fullmatch=True))
def test_a_password_never_shows_whatever_is_in_it(before, after):
    assert "sesame" not in redacted(f"Cannot open rtsp://user:{before}sesame{after}@camera/live")


def liars(folder):
    """Small files that claim to be vast."""

    def hdf5(name, like=None, **shapes):
        if like:
            shutil.copyfile(like, folder / name)
        with h5py.File(folder / name, "a") as file:
            file.attrs["fps"] = file.attrs["rate_hz"] = 100
            for key, shape in shapes.items():
                file.pop(key := key.replace("__", "/"), None)
                file.create_dataset(key, shape, "u1", chunks=True)

    hdf5("wide.h5", frames=(2, 10**5, 10**5))
    hdf5("long.h5", frames=(10**12, 16, 16))
    hdf5("labels.h5", frames=(2, 16, 16), labels=(10**11,))
    hdf5("positions.h5", frames=(2, 16, 16), position=(10**10, 3))
    hdf5("structure.h5", ground=(10**11,), roof=(10**11,))
    hdf5("run.h5", STORED / "ecg-run.h5", estimates__time_s=(10**11,))
    hdf5("details.h5", STORED / "ecg-run.h5", estimates__details=(30, 10**9))
    hdf5("capture.h5", STORED / "ecg-capture.h5", capture__committed=(10**11,))
    content = edf()
    (folder / "signals.edf").write_bytes(content[:252] + b"9999" + content[256:])
    (folder / "records.edf").write_bytes(content[:236] + b"99999999" + content[244:])
    (folder / "seconds.edf").write_bytes(content[:244] + b"1e-30   " + content[252:])
    (folder / "samples.ecg").write_bytes(ishne(2**31 - 1))
    header = write_wfdb(folder / "frames", {"II": LEAD}).read_text()
    (folder / "frames.hea").write_text(header.replace(" 2160", " 900000000"))
    (folder / "per-frame.hea").write_text(header.replace(".dat 16", ".dat 16x999999999"))
    (folder / "leads.hea").write_text(header.replace("frames 1", "frames 999999999"))
    (folder / "times.csv").write_bytes(FILES["ecg table"][1] + b"\n1e12,0\n1000000000000.003,0")
    tifffile.imwrite(folder / "wide.tif", FRAMES, photometric="minisblack", compression="zlib")
    with tifffile.TiffFile(folder / "wide.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(10**5, dtype=4)
    head = b"IHDR" + struct.pack(">2I5B", 10**5, 10**5, 8, 0, 0, 0, 0)
    parts = (
        struct.pack(">I", len(x) - 4) + x + struct.pack(">I", zlib.crc32(x))
        for x in (head, b"IDAT")
    )
    (folder / "wide.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    (folder / "header.safetensors").write_bytes(struct.pack("<Q", 10**15) + b"{}")
    description, arrays = read_model(STORED / "meltpool.safetensors")
    description["shape"]["hidden"] = 10**5
    Forged(description, arrays).save(folder / "hidden.safetensors")
    description, arrays = read_model(STORED / "structure.safetensors")
    description["sizes"]["neural-ekf"][2] = 10**5
    Forged(description, arrays).save(folder / "modes.safetensors")


class Forged(Saveable):
    def __init__(self, *contents):
        self.contents = contents

    def _contents(self):
        return self.contents


CAPPED = """
import json, pathlib, resource, sys
from beliefscope.core import BeliefscopeError, StructureModel, load_model, open_source, read_run
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        if path.stem == "modes":
            StructureModel.load(path)
        elif path.suffix == ".safetensors":
            load_model(path, "meltpool")
        elif path.stem in ("run", "details"):
            read_run(path)
        elif path.suffix != ".dat":
            open_source(path, rate_hz=100 if path.stem == "wide" else None)
        else:
            continue
        message = ""
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(json.dumps([path.name, message, int(peak)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's cap on memory")
def test_absurd_sizes_are_refused_without_being_believed(tmp_path):
    liars(tmp_path)

    line = [sys.executable, "-c", CAPPED, tmp_path]
    printed = subprocess.run(line, cwd=ROOT, capture_output=True, check=True, timeout=60).stdout

    results = [json.loads(row) for row in printed.splitlines()]
    believed = [
        (name, message)
        for name, message, _ in results
        if not message.startswith("BeliefscopeError") or "alloc" in message or "()" in message
    ]
    assert (len(results), believed) == (21, [])
    assert results[-1][2] < 700_000  # kB at the peak
