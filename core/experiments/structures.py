"""The second paper's studies of the frame, and two sets of real measurements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.noise import Noise
from beliefscope.core.paths import ASSETS, data_folder
from beliefscope.core.progress import Progress
from beliefscope.core.structures.estimation import NOISE_KINDS, estimate_structure
from beliefscope.core.structures.model import StructureModel
from beliefscope.core.structures.record import Channel, Record
from beliefscope.core.structures.scores import nrmse
from beliefscope.core.structures.setup import NOISE, RATE_HZ
from beliefscope.core.structures.train import study
from beliefscope.core.structures.train.training import train_structure
from beliefscope.core.structures.train.trials import Trial, columns_of, run_trial

from .trials import Row

SILVERBOX_TRAINING = slice(40650, 105712)  # the standard split
SILVERBOX_START = 50  # samples of a test that are seen
SILVERBOX_TESTS = {
    "multisine": slice(105712, 127400),
    "arrow": slice(100, 40575),
    "arrow_no_extrapolation": slice(100, 32100),
}
FLOORS = ("floor1", "floor2", "roof")
QUIET_S = 3.0  # between the bursts of an earthquake
STRONG_SHARE = 0.15  # of the peak, within a burst


class Experiments(NamedTuple):
    methods: Sequence[str]  # with none, the usual ones
    plan: TrainingPlan
    progress: Progress

    def frame(self, name: str, path: Path | None, noises: Sequence[dict[str, float]]) -> list[Row]:
        """`noises` are added to the 5% that the sensors always have."""
        model = StructureModel.load(path or ASSETS / f"{name}.safetensors")
        if model.training.get("study") != name:
            raise BeliefscopeError(
                f"{path} is not from: beliefscope train structure --study {name}"
            )
        methods = [model.choose(method) for method in self.methods or model.filters]
        additions = [Noise(NOISE_KINDS, noise, self.plan.seed) for noise in noises or [{}]]
        runs = [model.sensors.signals(r) for r in study.records_of(name, "test", self.progress)]
        rows = []
        for noise in additions:
            level = round(float(np.hypot(NOISE, noise.levels.get("white", 0))), 4)
            test = [
                run._replace(measured=noise.apply(run.measured, index * len(run.time_s), RATE_HZ))
                for index, run in enumerate(runs)
            ]
            for done, method in enumerate(methods):
                self.progress(f"Testing {method}", done / len(methods))
                smoothed = run_trial(model, method, "smoothed", test)
                forecast = run_trial(model, method, "forecast", test)
                row = {"records": name, "method": method, "noise": level, "simulated": True}
                rows.append(row | _frame_scores(model, method, smoothed, forecast, len(test)))
        return rows

    def silverbox(self) -> list[Row]:
        data = _arrays("silverbox/silverbox.npz")
        samples = np.column_stack([data["u"], data["y"]])
        # Its voltage is the analogue of a displacement.
        whole = Record([Channel("u", "v")], [Channel("y", "m")], samples, float(data["fs"]))
        model = self._train([whole.part(SILVERBOX_TRAINING)])
        rows = []
        for method, own in model.filters.items():
            row: Row = {"records": "silverbox", "method": method, "noise": 0}
            for name, part in SILVERBOX_TESTS.items():
                _, u, y, _ = model.sensors.signals(whole.part(part))
                start: Any = own.step(None, u[:SILVERBOX_START], y[:SILVERBOX_START])[0]
                predicted = own.forecast(start, u[SILVERBOX_START:]).means[:, 0]
                rmse = np.sqrt(np.mean((predicted - y[SILVERBOX_START:, 0]) ** 2))
                row[f"{name}_rmse_mv"] = float(1e3 * model.sensors.scales[1] * rmse)
            rows.append(row)
        return rows

    def shake_table(self) -> list[Row]:
        """Each model is tested on the last burst of its earthquake, and trained on all the rest."""
        data = _arrays("shake-table-3-storey/shake_table.npz")
        channels = [Channel(name, "m/s2") for name in ("base", *FLOORS)]
        rows = []
        for kind in ("flexible", "stiff"):
            records = {
                name: Record(channels[:1], channels[1:], samples, float(data["fs"]))
                for name, samples in data.items()
                if name.startswith(kind)
            }
            quake = records.pop(f"{kind}_northridge")
            start = _last_burst(quake)
            training = [*records.values(), quake.part(slice(start))]
            test = quake.part(slice(start, None))
            model = self._train(training)
            peaks = _resonances(training)
            for method in model.filters:
                row: Row = {"records": kind, "method": method, "noise": 0}
                row |= withheld_scores(model, method, test)
                if found := [mode["frequency_hz"] for mode in model.training["modes"][method]]:
                    errors = np.abs(np.array(found)[:, None] / peaks - 1)
                    row["modes_hz"] = found
                    row["spectral_peaks_hz"] = peaks.round(3).tolist()
                    row["mode_error"] = float(errors.min(axis=0).max())
                rows.append(row)
        return rows

    def _train(self, records: Sequence[Record]) -> StructureModel:
        return train_structure(records, self.methods, self.plan, self.progress)


def withheld_scores(model: StructureModel, method: str, test: Record) -> Row:
    """Each response in turn, estimated from the others and held against what it measured."""
    scores = {}
    for column, (name, _) in enumerate(test.responses, len(test.inputs)):
        truth = test.samples[:, column]
        samples = test.samples.copy()
        samples[:, column] = np.nan
        without = Record(test.inputs, test.responses, samples, test.info.rate_hz)
        estimate = estimate_structure(without, model, method)[name][0]
        scores[f"{name}_nrmse"] = nrmse(estimate[:, None], truth[:, None] - truth.mean())
    return scores | {"withheld_nrmse": float(np.mean(list(scores.values())))}


def _frame_scores(
    model: StructureModel, method: str, smoothed: Trial, forecast: Trial, runs: int
) -> Row:
    sensed = columns_of(model, method, "response")
    row: Row = {
        "reconstruction_nrmse": smoothed.nrmse(sensed),
        "forecast_nrmse": forecast.nrmse(sensed),
    }
    for name, horizon in (("forecast_200ms_nrmse", 20), ("forecast_1s_nrmse", 100)):
        row[name] = forecast.cut(slice(horizon)).nrmse(sensed)
    row |= {
        "reconstruction_coverage": smoothed.coverage(sensed),
        "forecast_coverage": forecast.coverage(sensed),
    }
    for kind, trend in (("displacement", "linear"), ("velocity", "constant")):
        columns = columns_of(model, method, kind)
        row[f"{kind}_nrmse"] = smoothed.nrmse(columns, trend)
        row[f"{kind}_coverage"] = smoothed.coverage(columns)
    errors = smoothed.mean - smoothed.truth
    truth = smoothed.truth[..., sensed]
    by_run = truth.reshape(runs, -1, len(sensed))
    rms = np.sqrt(np.mean(by_run**2, axis=1)).repeat(len(truth) // runs, axis=0)
    by_window = np.mean(np.sqrt(np.mean(errors[..., sensed] ** 2, axis=1)) / rms, axis=1)
    row["reconstruction_median"] = float(np.median(by_window))
    row["reconstruction_p90"] = float(np.quantile(by_window, 0.9))
    row["windows_above_5_percent"] = float(np.mean(by_window > 0.05))
    for column, each in zip(columns_of(model, method, "parameter"), model.parameters, strict=True):
        error = np.abs(errors[..., column].mean(axis=1)).mean()
        row[f"{each.name}_error"] = float(error / (each.high - each.low))
        row[f"{each.name}_coverage"] = smoothed.coverage([column])
    return row


def _arrays(name: str) -> dict[str, np.ndarray]:
    path = data_folder() / "structures" / name
    if not path.is_file():
        raise BeliefscopeError(f"{path} is missing. docs/structures.md says where it comes from.")
    with explained(f"{path} cannot be read"), np.load(path) as file:
        return dict(file)


def _last_burst(quake: Record) -> int:
    """A second before it begins, judged from the base alone."""
    base = np.abs(signal.detrend(quake.samples[:, 0]))
    rate_hz = quake.info.rate_hz
    strong = np.flatnonzero(base > STRONG_SHARE * base.max())
    return int(strong[1:][np.diff(strong) > QUIET_S * rate_hz][-1] - rate_hz)


def _resonances(records: Sequence[Record]) -> np.ndarray:
    """The highest peaks of the measured transfer function (H1), which owes nothing to any model."""
    samples = np.vstack([signal.detrend(record.samples, axis=0) for record in records]).T
    hz, cross = signal.csd(samples[0], samples, records[0].info.rate_hz, nperseg=2048)
    gain = np.linalg.norm(cross[1:], axis=0) / cross[0].real
    peaks, facts = signal.find_peaks(gain, prominence=0, distance=len(hz) // 30)
    return np.sort(hz[peaks[np.argsort(facts["prominences"])[-len(FLOORS) :]]])
