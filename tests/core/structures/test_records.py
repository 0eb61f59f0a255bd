"""Users' records: the ways that they are saved, and training on them."""

import h5py
import numpy as np
import pytest
from scipy import signal

from beliefscope.core import (
    BeliefscopeError,
    StructureModel,
    estimate_structure,
    open_source,
    train_structure,
)
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.structures.record import Channel, Record
from beliefscope.core.structures.train.training import sensors_of
from tests.core.structures.test_simulator import error

G = 9.80665
STIFFNESS = 4000 * np.array([[2.0, -1], [-1, 1]])  # of two floors of unit mass
SAMPLES = np.random.default_rng(0).normal(size=(100, 3)).round(3)
TITLES = ["time_s", "ground [m/s2]", "floor 1 [m/s2]", "roof [m/s2]"]


def two_floors(seed, rate_hz=200, duration_s=60):
    """Absolute accelerations with offsets and noise, by scipy; and the true displacements."""
    rng, time_s = np.random.default_rng(seed), np.arange(duration_s * 2000) / 2000
    ground = signal.sosfilt(
        signal.butter(6, 25, fs=2000, output="sos"), rng.normal(0, 5, len(time_s))
    )
    forces = -np.hstack([STIFFNESS, 8e-4 * STIFFNESS])
    moves = np.vstack([np.eye(2, 4, 2), forces])
    system = moves, [[0], [0], [-1], [-1]], np.vstack([forces, np.eye(2, 4)]), np.zeros((4, 1))
    columns = np.column_stack([ground, signal.lsim(system, ground, time_s)[1]])[:: 2000 // rate_hz]
    samples = (
        columns[:, :3] + rng.normal(size=3) + [0, 0.03, 0.03] * rng.normal(size=(len(columns), 3))
    )
    channels = [Channel(name, "m/s2") for name in ("ground", "floor", "roof")]
    return Record(channels[:1], channels[1:], samples, rate_hz), columns[:, 3:]


def table(titles=TITLES, scale=1, time=0.01, separator=",", above="", decimal="."):
    rows = np.column_stack([np.arange(len(SAMPLES)) * time, SAMPLES * scale])
    lines = [separator.join(f"{x:.9g}" for x in row).replace(".", decimal) for row in rows]
    return "\n".join([above + separator.join(titles), *lines])


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(separator=";", decimal=","),
        table(separator="\t", above="Shake test 4\n\n") + "\n\t\t\t\n",
        table(["Time (ms)", "GROUND (g)", "Floor_1 (g)", "Roof (G)"], 1 / G, 10),
        table(["t", "ground / cm/s²", "floor 1 [gal]", "roof (cm/s^2)"], 100),
        table(["s", "g", "g", "g"], 1 / G, above="time,ground,floor 1,roof\n"),
        table(["time", "ground", "floor 1", "roof"], 1 / G, above="Units: g\n"),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    (path := tmp_path / "test.csv").write_text(text, encoding="utf-8-sig")

    record = open_source(path)

    assert (record.info.kind, record.info.rate_hz) == ("structure", 100)
    assert [*record.inputs, *record.responses] == [
        (n, "m/s2") for n in ("ground", "floor_1", "roof")
    ]
    np.testing.assert_allclose(record.samples, SAMPLES, atol=1e-5)


@pytest.mark.parametrize("layout", ["columns", "tables", "turned"])
def test_so_does_an_hdf5_file(tmp_path, layout):
    with h5py.File(path := tmp_path / "test.h5", "w", track_order=True) as file:
        if layout == "columns":
            file.update(
                time=np.arange(100) / 100, ground=SAMPLES[:, 0], a=SAMPLES[:, 1], b=SAMPLES[:, 2]
            )
        elif layout == "tables":
            file.update(input=SAMPLES[:, :1], response=SAMPLES[:, 1:], fs=100)
        else:
            file.create_dataset("data", data=SAMPLES.T).attrs.update(names=["u", "a", "b"], dt=0.01)

    record = open_source(path, unit="m/s2")

    assert (record.info.rate_hz, len(record.inputs), record.responses[1].order) == (100, 1, 2)
    np.testing.assert_allclose(record.samples, SAMPLES, atol=1e-6)


def test_missing_rows_keep_their_place_in_time(tmp_path):
    lines = table().split("\n")
    (path := tmp_path / "test.csv").write_text("\n".join(lines[:41] + lines[46:]))

    samples = open_source(path).samples

    assert np.flatnonzero(np.isnan(samples[:, 1])).tolist() == [40, 41, 42, 43, 44]
    np.testing.assert_allclose(samples[45:], SAMPLES[45:], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(["time", "a", "b", "c"]), "Name it with --input: a, b, c"),
        (table(["time", "ground", "roof", "Roof"]), "two columns called roof"),
        (table(["time", "ground", "base", "force"]), "no response"),
        (table() + "\n1e7,0,0,0\n10000000.01,0,0,0", "spans more than"),
        (table().replace("\n", ',"1,234.5"\n') + ',"1,234.5"', "thousands"),
        (table().replace("\n", ",0.5 mm\n") + ",0.5 mm", "column 5"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, message):
    (path := tmp_path / "test.csv").write_text(text)
    with pytest.raises(BeliefscopeError, match=message):
        open_source(path, kind="structure")


def test_a_name_cannot_become_a_formula(tmp_path):
    (path := tmp_path / "test.csv").write_text(table(["time", "ground", "=1+1", "@roof"]))
    assert [name for name, _ in open_source(path).responses] == ["1_1", "roof"]


def test_an_oversampled_record_is_thinned_and_keeps_its_modes():
    assert 80 <= sensors_of([two_floors(0, 2000)[0]]).rate_hz <= 250


def test_training_finds_the_modes_and_the_displacements_that_it_was_never_shown(tmp_path):
    (record, _), (other, displacements) = two_floors(0), two_floors(1, duration_s=10)
    record.samples[np.random.default_rng(0).random(record.samples.shape) < 0.01] = np.nan

    trained = train_structure([record], ["neural-ekf", "pgdmm"], TrainingPlan(0.015))
    trained.save(tmp_path / "model.safetensors")
    model = StructureModel.load(tmp_path / "model.safetensors")

    exact_hz = np.sqrt(np.linalg.eigvalsh(STIFFNESS)) / (2 * np.pi)
    found = model.training["modes"]["neural-ekf"]
    np.testing.assert_allclose([mode["frequency_hz"] for mode in found], exact_hz, rtol=0.01)
    assert (model.choose(None), model.fingerprint) == ("neural-ekf", trained.fingerprint)
    for causal, bound in ((False, 0.05), (True, 0.08)):
        mean = estimate_structure(other, model, causal=causal)["roof_displacement"][0]
        assert error(mean[200:], displacements[200:, 1]) < bound
    roof = other.samples[:, 2] - other.samples[:, 2].mean()
    assert error(estimate_structure(other, model, "pgdmm")["roof"][0], roof) < 0.25


def test_training_refuses_a_dead_channel_and_too_short_a_record():
    record = two_floors(0, duration_s=5)[0]
    with pytest.raises(BeliefscopeError, match="Training needs 15 s"):
        train_structure([record])
    record.samples[:, 1] = 3
    with pytest.raises(BeliefscopeError, match="floor is dead"):
        train_structure([record])
