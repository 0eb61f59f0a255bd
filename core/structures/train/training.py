"""Training a structure's filters from records of its inputs and responses."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.signal import welch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress, silent
from beliefscope.core.structures.filters.dynamics import Size
from beliefscope.core.structures.filters.ekf import NeuralEkf
from beliefscope.core.structures.filters.examples import Example
from beliefscope.core.structures.filters.modes import Modes, identify
from beliefscope.core.structures.methods import Method, method_named
from beliefscope.core.structures.model import Filter, StructureModel, new_filter
from beliefscope.core.structures.record import Record
from beliefscope.core.structures.sensors import Sensors, Signals

from .trials import WINDOW, calibrate, columns_of, run_trial

USUAL_METHODS = ("neural-ekf", "kalman")
SPRINGS_A_MODE = 4
MOST_SPRINGS = 32
UNITS = 48
FEWEST_SAMPLES = 3000
BLOCKS = 24
HELD_EVERY = 6  # a sixth of the blocks is held out
LONGEST_BRIDGE = 3  # samples of a gap that training interpolates
BAND_SHARE = 0.998  # while this much of a record's power
BAND_EDGE = 0.15  # lies below this share of its rate, it is thinned
NOISE_FLOOR = 1.5  # times the median power
LEAST_PRESENT = 0.1  # of a channel's samples
CENTRAL_RUNS = 8  # from which the modes are identified, where there are parameters
CLEAR_SHARE = 0.003  # of the variance, in a mode that is reported

Backbone = tuple[list[Modes], np.ndarray]  # linear models, and the (count, p) parameters of each


def train_structure(
    sources: Sequence[Source],
    methods: Sequence[str] = (),
    plan: TrainingPlan | None = None,
    progress: Progress = silent,
) -> StructureModel:
    """The method that forecasts the held-out samples best becomes the model's default."""
    records = [Record.of(source) for source in sources]
    plan = plan or TrainingPlan()
    sensors = sensors_of(records)
    signals = [sensors.signals(record) for record in records]
    total = sum(len(each.time_s) for each in signals)
    if total < FEWEST_SAMPLES:
        raise BeliefscopeError(
            f"Training needs {FEWEST_SAMPLES / sensors.rate_hz:.3g} s of this structure, and "
            f"these records have {total / sensors.rate_hz:.3g} s."
        )
    block = max(total // BLOCKS // WINDOW, 2) * WINDOW
    blocks = [(s, start) for s in signals for start in range(0, len(s.time_s), block)]
    held = []
    for each, start in blocks[HELD_EVERY // 2 :: HELD_EVERY]:
        held.append(_part(each, start, start + block))
        each.inputs[start : start + block] = np.nan
    model = StructureModel(sensors, (), {})
    fit(model, signals, held, methods or USUAL_METHODS, plan, progress)
    scores = model.training["held_out"]
    ranked = sorted(model.filters, key=lambda method: scores[method]["forecast_nrmse"])
    model.filters = {method: model.filters[method] for method in ranked}
    describe(model, records, plan)
    return model


def sensors_of(records: Sequence[Record]) -> Sensors:
    """With the first record's channels, and at the lowest rate that keeps its vibration."""
    first = records[0]
    count = first.samples.shape[1]
    rate_hz = min(record.info.rate_hz for record in records)
    sensors = Sensors(first.inputs, first.responses, rate_hz, (0.0,) * count, (1.0,) * count, False)
    sensors = sensors._replace(drifting=any(channel.order == 2 for channel in first.responses))
    columns = np.vstack([np.hstack(sensors.signals(record)[1:3]) for record in records])
    for channel, column in zip((*first.inputs, *first.responses), columns.T, strict=True):
        if np.isfinite(column).mean() < LEAST_PRESENT or not np.nanstd(column):
            raise BeliefscopeError(f"{channel.name} is dead or mostly missing. Leave it out.")
    offsets = np.nanmean(columns, axis=0)
    scales = np.nanstd(columns, axis=0)
    responses = np.nan_to_num((columns - offsets) / scales)[:, len(first.inputs) :]
    rate_hz /= _thinning(responses)
    return sensors._replace(rate_hz=rate_hz, offsets=tuple(offsets), scales=tuple(scales))


def _thinning(responses: np.ndarray) -> int:
    """The most that the rate can be divided by, leaving the vibration and enough samples."""
    frequencies, spectra = welch(responses, nperseg=min(len(responses), 4096), axis=0)
    power = spectra.mean(axis=1)
    cumulative = (power - NOISE_FLOOR * np.median(power)).clip(0).cumsum()
    edge = frequencies[np.searchsorted(cumulative, BAND_SHARE * cumulative[-1])]
    most = max(len(responses) // FEWEST_SAMPLES, 1)
    return int(np.clip(BAND_EDGE / max(edge, 1e-3), 1, most))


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
    chosen = [(name, method_named(name)) for name in methods]
    examples = [example for each in signals for example in _examples(each, model)]
    if not examples:
        raise BeliefscopeError(f"The inputs never run for {WINDOW} samples without a gap.")
    progress("Finding the modes", 0)
    identified = _identified(examples, model.sensors, gains)
    for name, method in chosen:
        torch.manual_seed(plan.seed)
        modes, at = physics() if physics and method.physical else identified
        size = _size(method, model.sensors, len(modes[0].frequency), len(gains))
        own = new_filter(name, size)
        if own.dynamics:
            own.dynamics.start_from(modes, torch.from_numpy(at), torch.tensor(gains))
            if method.fixed_modes:
                own.dynamics.fix_backbone()
        only_noises = physics and method.physical and not method.nonlinear  # are left to learn
        steps = 0 if only_noises else plan.scaled(method.steps)
        own.fit(examples, steps, plan.seed, f"Training {name}", progress)
        model.filters[name] = own.eval().requires_grad_(False)
        progress(f"Calibrating {name}", 1)
        assess(model, name, held)


def _identified(examples: Sequence[Example], sensors: Sensors, gains: Sequence[float]) -> Backbone:
    """The modes near the middle of the parameters' ranges."""
    structural = np.equal(gains, 0)
    central = sorted(examples, key=lambda each: np.abs(each.parameters[structural]).sum())
    if gains:
        central = central[:CENTRAL_RUNS]
    records = [(u * np.exp(known @ np.array(gains)), _bridged(y)) for u, y, known in central]
    orders = [channel.order for channel in sensors.responses]
    return [identify(records, orders)], np.zeros((1, len(gains)))


def _size(method: Method, sensors: Sensors, modes: int, parameters: int) -> Size:
    orders = tuple(channel.order for channel in sensors.responses)
    linear = Size(len(sensors.inputs), orders, modes if method.modal else 0, 0, 0, parameters)
    # With parameters, a Markov model has a neural stream in place of the springs and the network.
    if not method.nonlinear or (method.markov and parameters):
        return linear
    return linear._replace(springs=min(SPRINGS_A_MODE * modes, MOST_SPRINGS), units=UNITS)


def assess(model: StructureModel, method: str, held: Sequence[Signals]) -> None:
    """Calibrate a filter, and note its forecasts' error and its modes."""
    calibrate(model, method, held)
    forecast = run_trial(model, method, "forecast", held)
    error = forecast.nrmse(columns_of(model, method, "response"))
    facts = model.training
    facts.setdefault("held_out", {})[method] = {"forecast_nrmse": round(error, 4)}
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
    rng = np.random.default_rng(0)
    u = rng.standard_normal((10_000, len(sensors.inputs)))
    y = own.forecast(None, u).means[:, : len(sensors.responses)]
    y = y / y.std(axis=0) + 0.01 * rng.standard_normal(y.shape)
    modes = identify([(u, y)], own.size.orders)
    clear = modes.share > CLEAR_SHARE
    frequencies_hz = modes.frequency[clear] * sensors.rate_hz / (2 * np.pi)
    pairs = zip(frequencies_hz.tolist(), modes.damping[clear].tolist(), strict=True)
    return [{"frequency_hz": round(hz, 3), "damping": round(zeta, 4)} for hz, zeta in pairs]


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
    bridged = columns.copy()
    rows = np.arange(len(columns))
    for column in bridged.T:
        if len(present := np.flatnonzero(np.isfinite(column))):
            gaps = np.diff(present, prepend=-np.inf, append=np.inf)[np.searchsorted(present, rows)]
            short = np.isnan(column) & (gaps <= LONGEST_BRIDGE + 1)
            column[short] = np.interp(rows[short], present, column[present])
    return bridged


def _part(signals: Signals, start: int, stop: int) -> Signals:
    time_s, inputs, measured = (column[start:stop].copy() for column in signals[:3])
    return Signals(time_s, inputs, measured, {k: x[start:stop] for k, x in signals.truth.items()})
