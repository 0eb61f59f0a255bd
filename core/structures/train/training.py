"""Training a structure's filters from records of its inputs and responses."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.signal import welch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress, silent
from beliefscope.core.structures.filters.dynamics import Size
from beliefscope.core.structures.filters.ekf import NeuralEkf
from beliefscope.core.structures.filters.examples import Example
from beliefscope.core.structures.filters.modes import Modes, identify
from beliefscope.core.structures.model import Filter, StructureModel, new_filter
from beliefscope.core.structures.record import Record
from beliefscope.core.structures.sensors import Sensors, Signals

from .trials import WINDOW, attempt, calibrate, columns_of, nrmse

USUAL_METHODS = ("neural-ekf", "kalman")
STEPS = {"neural-ekf": 5000, "kalman": 1000, "pgdmm": 5000, "dmm": 5000}
SPRINGS_A_MODE, MOST_SPRINGS, UNITS = 4, 32, 48
FEWEST_SAMPLES, BLOCKS, HELD_EVERY = 3000, 24, 6  # a sixth of the blocks is held out
LONGEST_BRIDGE = 3  # samples of a gap that training interpolates
BAND_SHARE, BAND_EDGE = (
    0.998,
    0.15,
)  # when this much power lies below this share of the rate, it is thinned
CLEAR_STRENGTH = 0.003  # of a mode that is reported

Backbone = tuple[list[Modes], np.ndarray]  # linear models, and the (count, p) parameters of each


def train_structure(
    sources: Sequence[Source],
    methods: Sequence[str] = (),
    plan: TrainingPlan | None = None,
    progress: Progress = silent,
) -> StructureModel:
    """The method that forecasts the held-out samples best becomes the model's default."""
    records = [Record.of(source) for source in sources]
    plan, sensors = plan or TrainingPlan(), sensors_of(records)
    signals = [sensors.signals(record) for record in records]
    total = sum(len(each.time_s) for each in signals)
    if total < FEWEST_SAMPLES:
        raise BeliefscopeError(
            f"Training needs {FEWEST_SAMPLES / sensors.rate_hz:.3g} s of this structure, and "
            f"these records have {total / sensors.rate_hz:.3g} s."
        )
    block = max(total // BLOCKS // WINDOW, 2) * WINDOW
    blocks = [(s, start) for s in signals for start in range(0, len(s.time_s), block)]
    held = [_part(s, start, start + block) for s, start in blocks[HELD_EVERY // 2 :: HELD_EVERY]]
    for each, start in blocks[HELD_EVERY // 2 :: HELD_EVERY]:
        each.inputs[start : start + block] = np.nan
    model = StructureModel(sensors, (), {})
    fit(model, signals, held, methods or USUAL_METHODS, plan, progress)
    scores = model.training["held_out"]
    model.filters = dict(
        sorted(model.filters.items(), key=lambda f: scores[f[0]]["forecast_nrmse"])
    )
    describe(model, records, plan)
    return model


def sensors_of(records: Sequence[Record]) -> Sensors:
    """With the first record's channels, and at the lowest rate that keeps its vibration."""
    first = records[0]
    count, rate_hz = first.samples.shape[1], min(record.info.rate_hz for record in records)
    sensors = Sensors(first.inputs, first.responses, rate_hz, (0.0,) * count, (1.0,) * count, False)
    sensors = sensors._replace(drifting=any(channel.order == 2 for channel in first.responses))
    columns = np.vstack([np.hstack(sensors.signals(record)[1:3]) for record in records])
    for channel, column in zip((*first.inputs, *first.responses), columns.T, strict=True):
        if np.isfinite(column).mean() < 0.1 or not np.nanstd(column):
            raise BeliefscopeError(f"{channel.name} is dead or mostly missing. Leave it out.")
    offsets, scales = np.nanmean(columns, axis=0), np.nanstd(columns, axis=0)
    responses = np.nan_to_num((columns - offsets) / scales)[:, len(first.inputs) :]
    share, power = welch(responses, nperseg=min(len(responses), 4096), axis=0)
    above = (power.mean(axis=1) - 1.5 * np.median(power.mean(axis=1))).clip(0).cumsum()  # the noise
    edge = share[np.searchsorted(above, BAND_SHARE * above[-1])]
    factor = int(np.clip(BAND_EDGE / max(edge, 1e-3), 1, max(len(columns) // FEWEST_SAMPLES, 1)))
    return sensors._replace(rate_hz=rate_hz / factor, offsets=tuple(offsets), scales=tuple(scales))


def fit(
    model: StructureModel,
    signals: Sequence[Signals],
    held: Sequence[Signals],
    methods: Sequence[str],
    plan: TrainingPlan,
    progress: Progress,
    physics: Callable[[], Backbone] | None = None,
    gains: Sequence[float] = (),
) -> None:
    """Add these filters to the model, each calibrated and scored on what is `held` out.

    The PgDMM and the linear filter are built on the `physics`, or else on the identified modes.
    `gains` says how the logarithm of the inputs grows with each parameter.
    """
    if unknown := set(methods) - set(STRUCTURE_METHODS):
        raise BeliefscopeError(
            f"{unknown.pop()} is not for structures. Choose from {', '.join(STRUCTURE_METHODS)}."
        )
    examples = [example for each in signals for example in _examples(each, model)]
    orders = tuple(channel.order for channel in model.sensors.responses)
    if not examples:
        raise BeliefscopeError(f"The inputs never run for {WINDOW} samples without a gap.")
    # The modes are identified near the middle of the parameters' ranges.
    middle = sorted(examples, key=lambda each: np.abs(each.parameters[np.equal(gains, 0)]).sum())
    driven = [
        (u * np.exp(known @ np.array(gains)), _bridged(y))
        for u, y, known in middle[: 8 if gains else None]
    ]
    progress("Finding the modes", 0)
    identified: Backbone = [identify(driven, orders)], np.zeros((1, len(gains)))
    for method in methods:
        torch.manual_seed(plan.seed)
        modes, at = physics() if physics and method != "neural-ekf" else identified
        count = len(modes[0].frequency) * (method != "dmm")
        learned = method == "neural-ekf" or (method == "pgdmm" and not gains)
        springs = min(SPRINGS_A_MODE * count, MOST_SPRINGS) * learned
        size = Size(len(model.sensors.inputs), orders, count, springs, UNITS * learned, len(gains))
        own = model.filters[method] = new_filter(method, size)
        if own.dynamics:
            own.dynamics.start_from(modes, torch.from_numpy(at), torch.tensor(gains))
            if method == "pgdmm":
                own.dynamics.fix_backbone()
        steps = 0 if physics and method == "kalman" else plan.scaled(STEPS[method])
        own.fit(examples, steps, plan.seed, f"Training {method}", progress)
        own.eval().requires_grad_(False)
        progress(f"Calibrating {method}", 1)
        assess(model, method, held)


def assess(model: StructureModel, method: str, held: Sequence[Signals]) -> None:
    """Calibrate a filter, and note its forecasts' error and its modes."""
    calibrate(model, method, held)
    forecast, sensed = (
        attempt(model, method, "forecast", held),
        columns_of(model, method, "response"),
    )
    facts = model.training
    facts.setdefault("held_out", {})[method] = {"forecast_nrmse": round(nrmse(forecast, sensed), 4)}
    facts.setdefault("modes", {})[method] = _modes_of(model.filters[method], model.sensors)


def describe(model: StructureModel, records: Sequence[Record], plan: TrainingPlan) -> None:
    """Only fingerprints and counts are kept of the records, and never their names."""
    model.training |= {
        "recordings": len(records),
        "simulated": sum(record.info.simulated for record in records),
        "seconds": round(sum(record.info.duration_s for record in records), 3),
        "fingerprints": sorted(map(fingerprint, records)),
        "seed": plan.seed,
        "effort": plan.effort,
    }


def _modes_of(own: Filter, sensors: Sensors) -> list[dict[str, float]]:
    """Of the learned dynamics, linearised over their response to white noise of the usual size."""
    if not isinstance(own, NeuralEkf):
        return []
    rng, count = np.random.default_rng(0), len(sensors.responses)
    u = rng.standard_normal((10_000, len(sensors.inputs)))
    y = own.forecast(None, u).means[:, :count]
    y = y / y.std(axis=0) + 0.01 * rng.standard_normal(y.shape)
    modes = identify([(u, y)], own.size.orders)
    return [
        {"frequency_hz": round(omega * sensors.rate_hz / (2 * np.pi), 3), "damping": round(zeta, 4)}
        for omega, zeta, strength in zip(
            *(x.tolist() for x in (*modes[:2], modes.strength)), strict=True
        )
        if strength > CLEAR_STRENGTH
    ]


def _examples(signals: Signals, model: StructureModel) -> list[Example]:
    """Its stretches between the gaps in the inputs."""
    inputs = _bridged(signals.inputs)
    known = np.array([each.scaled(signals.truth[each.name][0]) for each in model.parameters])
    whole = np.isfinite(inputs).all(axis=1)
    edges = [0, *np.flatnonzero(np.diff(whole)) + 1, len(whole)]
    return [
        Example(inputs[start:stop], signals.measured[start:stop], known)
        for start, stop in pairwise(edges)
        if stop - start >= WINDOW and whole[start]
    ]


def _bridged(columns: np.ndarray) -> np.ndarray:
    """With its short gaps interpolated."""
    bridged, rows = columns.copy(), np.arange(len(columns))
    for column in bridged.T:
        if len(present := np.flatnonzero(np.isfinite(column))):
            gaps = np.diff(present, prepend=-np.inf, append=np.inf)[np.searchsorted(present, rows)]
            short = np.isnan(column) & (gaps <= LONGEST_BRIDGE + 1)
            column[short] = np.interp(rows[short], present, column[present])
    return bridged


def _part(signals: Signals, start: int, stop: int) -> Signals:
    time_s, inputs, measured = (column[start:stop].copy() for column in signals[:3])
    return Signals(time_s, inputs, measured, {k: x[start:stop] for k, x in signals.truth.items()})
