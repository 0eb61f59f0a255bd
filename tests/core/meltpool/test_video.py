import gzip
import os
import shutil
import tracemalloc

import av
import h5py
import imageio.v3
import numpy as np
import pytest
import tifffile

from beliefscope.core import BeliefscopeError, open_source
from beliefscope.core.errors import ChoiceNeededError, UnknownRateError
from tests.support import whole, write_h5

FRAMES = np.random.default_rng(0).integers(4096, size=(12, 32, 48), dtype=np.uint16)


def write_stills(folder, suffix):
    folder.mkdir()
    for index, frame in enumerate(FRAMES):
        imageio.v3.imwrite(folder / f"shot 7 frame {index + 1}{suffix}", frame)
    return folder


def write_tiff(path, **options):
    tifffile.imwrite(path, FRAMES, photometric="minisblack", **options)
    return path


def write_movie(path, frames, codec, pixels, source_format, **options):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 500, options)
        stream.height, stream.width, stream.pix_fmt = *frames.shape[1:], pixels
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, source_format)))
        file.mux(stream.encode())
    return path


WRITERS = {
    "hdf5": lambda folder: write_h5(folder / "a.h5", FRAMES),
    "big-endian hdf5": lambda folder: write_h5(folder / "a.HDF5", FRAMES.astype(">u2")),
    "tiff": lambda folder: write_tiff(folder / "a.tif"),
    "lzw tiff": lambda folder: write_tiff(folder / "a.tiff", compression="lzw"),
    "png folder": lambda folder: write_stills(folder / "a", ".png"),
    "tiff folder": lambda folder: write_stills(folder / "a", ".TIF"),
    "12-bit avi": lambda folder: write_movie(
        folder / "a.avi", FRAMES, "ffv1", "gray12le", "gray12le"
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_its_frames_back_in_any_order(tmp_path, kind):
    source = open_source(WRITERS[kind](tmp_path), rate_hz=500)

    assert (source.info.samples, source.info.frame_shape) == (12, (32, 48))
    for start, stop in [(9, 12), (0, 12), (3, 4), (11, 50), (12, 12)]:
        found = source.read(start, stop)
        assert found.dtype == np.uint16
        np.testing.assert_array_equal(found, FRAMES[start:stop])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mpeg4"), ("a.mkv", "libx264")]
)
def test_a_seek_in_a_compressed_movie_lands_on_its_frame(tmp_path, name, codec):
    ramp = np.broadcast_to(np.arange(250, dtype=np.uint8)[:, None, None], (250, 32, 48))
    path = write_movie(
        tmp_path / name, np.ascontiguousarray(ramp), codec, "yuv420p", "gray", g="20"
    )
    with av.open(str(path)) as file:
        expected = np.stack([frame.to_ndarray(format="gray") for frame in file.decode(video=0)])

    source = open_source(path)

    assert (source.info.samples, source.info.rate_hz, source.info.bit_depth) == (250, 500, 8)
    for index in (249, 3, 140, 139, 20, 19, 200, 0):
        np.testing.assert_array_equal(source.read(index, index + 1)[0], expected[index])


@pytest.mark.parametrize(
    ("name", "shape", "rate_hz", "bits", "brightest", "total"),
    [
        ("cine_781.cine", (15, 256, 256), 90000, 12, 3035, 2651114107),
        ("stuck.tif", (5, 512, 512), None, 16, 576, 656438033),
        ("beam.cihx", (4, 80, 1024), 50000, 12, 4095, 252377021),
        ("ball_12bit.mraw", (15, 384, 384), 30000, 12, 4095, 7728115494),
    ],
)
def test_camera_files_give_their_listed_values(
    samples, tmp_path, name, shape, rate_hz, bits, brightest, total
):
    for path in samples("video-formats").glob(f"{name.partition('.')[0]}.*"):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (tmp_path / path.name.removesuffix(".gz")).write_bytes(data)

    source = open_source(tmp_path / name, rate_hz=None if rate_hz else 1)

    frames = whole(source)
    assert (frames.shape, frames.max(), frames.sum(dtype=np.int64)) == (shape, brightest, total)
    assert (source.info.rate_hz, source.info.bit_depth) == (rate_hz or 1, bits)
    np.testing.assert_array_equal(source.read(2, 4), frames[2:4])
    os.truncate(tmp_path / name.replace("cihx", "mraw"), 400_000)
    with pytest.raises(BeliefscopeError, match="truncated"):
        open_source(tmp_path / name, rate_hz=1)


def test_a_frame_rate_is_never_guessed(tmp_path):
    with pytest.raises(UnknownRateError, match="--fps"):
        open_source(write_tiff(tmp_path / "a.tif"))
    assert open_source(write_h5(tmp_path / "a.h5", FRAMES, fps=22e3)).info.rate_hz == 22e3


def test_among_several_datasets_the_user_chooses(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["part/layer 1/frame"], file["part/layer 2/frame"] = FRAMES, FRAMES[:5]
    with pytest.raises(ChoiceNeededError, match="part/layer 1/frame, part/layer 2/frame"):
        open_source(tmp_path / "a.h5", rate_hz=1)
    assert open_source(tmp_path / "a.h5", "/part/layer 2/frame", rate_hz=1).info.samples == 5


def test_fifty_gigabytes_open_and_read_in_little_memory(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        frames = file.create_dataset(
            "frames", (3_100_000, 128, 128), np.uint8, chunks=(16, 128, 128)
        )
        frames[3_000_000], frames.attrs["fps"] = 7, 1e5
    tracemalloc.start()

    found = open_source(tmp_path / "a.h5").read(2_999_999, 3_000_001)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.mean(axis=(1, 2)).tolist() == [0, 7]
    assert peak < 30e6


@pytest.mark.parametrize("kind", ["hdf5", "tiff", "lzw tiff", "12-bit avi"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_is_refused(tmp_path, kind, share):
    path = WRITERS[kind](tmp_path)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(BeliefscopeError, match="truncated"):
        open_source(path, rate_hz=500)


def test_frames_of_another_size_in_a_folder_are_refused(tmp_path):
    imageio.v3.imwrite(write_stills(tmp_path / "a", ".png") / "shot 8.png", FRAMES[0, :20])
    with pytest.raises(BeliefscopeError, match="differ in size"):
        open_source(tmp_path / "a", rate_hz=1)


def test_the_thin_wall_opens_with_the_labels_and_layers_beside_it(samples, tmp_path):
    shutil.copytree(samples("ded-thin-wall"), tmp_path / "wall")
    source = open_source(tmp_path / "wall" / "frames.h5", rate_hz=6.56)
    assert (source.labels.states, np.bincount(source.labels.state).tolist()) == (
        ("sound", "pore"),
        [1493, 71],
    )
    assert np.unique(source.position[:, 3]).tolist() == list(range(1, 61))


def test_a_folder_of_stacks_is_not_mistaken_for_frames(tmp_path):
    write_tiff(tmp_path / "a.tif")
    with pytest.raises(BeliefscopeError, match="holds stacks"):
        open_source(tmp_path, rate_hz=1)
