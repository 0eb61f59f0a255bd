"""Recordings and shortcuts that several test files use."""

import os
from contextlib import contextmanager

import h5py
import numpy as np
import pytest
import torch
import wfdb

from beliefscope.core import Estimates, Pipeline
from beliefscope.core.ecg.frontend import EcgFrontEnd
from beliefscope.core.ecg.networks import Networks
from beliefscope.core.ecg.review.player import open_review
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.models.cvae import Inputs
from beliefscope.core.inference.tables import Observations
from beliefscope.core.io.source import Hints, Source
from beliefscope.core.meltpool.io.annotations import mark_entry
from beliefscope.core.session.document import EDITS, Document
from beliefscope.core.session.inputs import open_document


def whole(source):
    return source.read(0, source.info.samples)


def assert_same_rows(found, expected):
    """Bit for bit, since records that hold NaN never compare equal."""
    for name, column in expected.columns().items():
        own = getattr(found, name)
        assert (own.dtype, own.tobytes()) == (column.dtype, column.tobytes()), name


def simulated(duration_s=120, script=None, seed=3):
    """(lead II at 360 Hz, labels) of a patient that no training excerpt used."""
    source = SimulatedEcg(seed, duration_s, script)
    return whole(source)[:, 0], source.labels


def causal(model, samples, rate_hz=360, cuts=(), **options):
    pipeline = Pipeline(model, rate_hz, **options)
    parts = [pipeline.feed(chunk) for chunk in np.split(samples, cuts)]
    return Estimates.join([*parts, pipeline.finish()])


def observe(model, samples, rate_hz=360):
    front_end = EcgFrontEnd(rate_hz, Networks.of(model))
    return Observations.join([front_end.feed(samples), front_end.finish()])


def write_h5(path, frames, **attributes):
    with h5py.File(path, "w") as file:
        file.create_dataset("frames", data=frames).attrs.update(attributes)
    return path


def write_wfdb(path, leads, rate_hz=360, unit="mV", comments=None):
    """`leads` maps names to samples. Returns the header's path."""
    wfdb.write_signals(
        path,
        np.column_stack(list(leads.values())).astype(float),
        fs=rate_hz,
        kind="physical",
        formats="16",
        channel_names=list(leads),
        units=[unit] * len(leads),
        comments=comments,
    )
    return path.with_suffix(".hea")


def dreams(model, count):
    """Pictures that an image model draws itself, so that no data is needed; and their states."""
    nothing = Inputs(*torch.zeros(4, 1, 1))
    drawn = model.cvae.sample(nothing, count, torch.Generator().manual_seed(0))[0].numpy()
    state = np.arange(count) // 5 % len(drawn)
    return (drawn[state, np.arange(count)] > 0.5).astype(np.float32).reshape(count, 28, 28), state


def dreamt(model, count, **noise):
    pictures, state = dreams(model, count)
    pipeline = Pipeline(model, 4.0, noise=noise)
    return pipeline.front_end.feed(pipeline.add_noise(pictures)), state


def reviewed(what):
    """The review of an address or a source, with its journal."""
    document = Document(what) if isinstance(what, Source) else open_document(str(what))
    return open_review(document).review


def mark(address, start, stop, name, **hints):
    open_document(str(address), Hints(**hints)).note(EDITS, mark_entry(start, stop, name))


@contextmanager
def full_disk(room=0):
    """The system itself refuses to let any file grow past so many bytes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def overwrite_middle(path, count=2):
    """In place, and with the file's time put back."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 31 // 4 * 4)
        file.write(b"\x11" * count)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
