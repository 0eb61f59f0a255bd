"""The ECG front end: chunks of any number of leads in, one observation per beat out."""

from typing import NamedTuple

import numpy as np
import torch

from beliefscope.core.ecg.classes import CLEAR, FIBRILLATION
from beliefscope.core.ecg.details import COSINES, DETAILS, EVIDENCE, rhythm_term
from beliefscope.core.ecg.resampling import CUTOFF_HZ, RATE_HZ
from beliefscope.core.ecg.rhythm.chain import RHYTHM, filter_rhythm
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import CPU
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.tables import Conditions, Flag, Observations
from beliefscope.core.jit import jit

from . import verdicts
from .cutter import BeatCutter, Beats
from .detector import BeatNetwork
from .reader import FIBRILLATING, Reading, RhythmReader
from .safeguards import Safeguards
from .windows import LEFT, LENGTH, QRS_FROM, QRS_TO

# What a model file records of the front end that its networks were trained behind.
SETTINGS = {"version": 2, "rate_hz": RATE_HZ, "cutoff_hz": CUTOFF_HZ, "window": [LEFT, LENGTH]}
LOYALTY = 1.0  # how much clearer, as a log ratio, another lead must be to take over
_QRS = (np.arange(QRS_TO - QRS_FROM) + 0.5) / (QRS_TO - QRS_FROM)
_BASIS = (np.cos(np.pi * _QRS[:, None] * np.arange(1, COSINES + 1)) / len(_QRS)).astype(np.float32)


class Networks(NamedTuple):
    detector: BeatNetwork
    reader: RhythmReader

    @classmethod
    def of(cls, model: Model) -> "Networks":
        if model.front_end != SETTINGS:
            raise BeliefscopeError("This model needs another ECG front end. Upgrade Beliefscope.")
        networks = cls(BeatNetwork(), RhythmReader())
        both = torch.nn.ModuleDict(networks._asdict())
        both.load_state_dict(model.front_end_weights)
        both.eval()
        return networks

    def weights(self) -> dict[str, torch.Tensor]:
        return {k: v.cpu() for k, v in torch.nn.ModuleDict(self._asdict()).state_dict().items()}


class EcgFrontEnd:
    def __init__(
        self,
        rate_hz: float,
        networks: Networks,
        start: int = 0,
        known_s: np.ndarray | None = None,
        leads: int = 1,
        device: torch.device = CPU,
    ) -> None:
        self._leads = leads  # of a gap that comes before any samples
        self._cutter = BeatCutter(rate_hz, networks.detector, start, known_s, device)
        self._reading, self._lead, self._safeguards = (
            Reading(networks.reader, device),
            0,
            Safeguards(),
        )
        self._log_rhythm = RHYTHM.log_initial

    @property
    def latest_s(self) -> float:
        return self._cutter.latest_s

    @property
    def conditions(self) -> Conditions:
        return self._cutter.conditions

    def feed(self, samples: np.ndarray) -> Observations:
        return self.read(self._cutter.feed(samples))

    def skip(self, count: int) -> Observations:
        sizes = np.diff([*range(0, count, 2**18), count])
        return Observations.join([self.feed(np.full((n, self._leads), np.nan)) for n in sizes])

    def finish(self) -> Observations:
        return self.read(self._cutter.finish())

    def read(self, beats: Beats) -> Observations:
        """The CVAE gets each beat in its clearest lead, and the reader gets it in all of them."""
        observations = in_clearest_lead(beats, self._lead)
        if not len(observations):
            return observations
        features, verdict = (t.numpy() for t in self._reading(torch.from_numpy(beats.rows.seen)))
        log_rhythm = filter_rhythm(verdict[:, FIBRILLATING], self._log_rhythm)[1]
        details = observations.details
        details["features"] = features
        details["af_probability"] = np.exp(log_rhythm[:, 1])
        self._log_rhythm = log_rhythm[-1]
        self._lead = int(details["lead"][-1])
        observations.flag[verdicts.is_false(verdict) & (observations.flag == 0)] = Flag.ARTEFACT
        observations.evidence["network"] = verdicts.network_term(verdict)
        observations.evidence["rhythm"] = rhythm_term(details["af_probability"])
        self._safeguards.apply(observations, beats.rows.context)
        return observations


def in_clearest_lead(beats: Beats, lead: int = 0) -> Observations:
    rows, count = beats.rows, len(beats.condition)
    noisiness = rows.context["noise"] + rows.context["mismatch"] / 2
    chosen = _choose(noisiness + np.where(rows.flag, 20, 0) + np.isnan(rows.noise) * 20, lead)
    at = chosen, np.arange(count)
    time_s = beats.peak_s[at]
    context = rows.context[at]

    details = np.zeros(count, DETAILS)
    middle_s, details["scale_mv"], details["level_mv"], details["slope_mv"] = rows.placing[at].T
    details["middle_s"] = middle_s - time_s
    details["lead"] = chosen
    for column, name in enumerate(("prematurity", "pause", "against_long")):
        details["timing"][:, column] = context[name]
    outlines = np.einsum("ltq,qc->tlc", rows.value[:2, :, QRS_FROM:QRS_TO], _BASIS)
    outlines *= rows.placing[:2, :, 1].T[..., None]
    size = COSINES * outlines.shape[1]
    details["outline"][:, :size] = outlines.reshape(count, size)

    flag = np.where(beats.condition == CLEAR, rows.flag[at], np.uint8(Flag.ARTEFACT))
    flag[beats.condition == FIBRILLATION] = Flag.UNFAMILIAR
    return Observations(
        time_s=time_s,
        value=rows.value[at],
        anchor=rows.anchor[at],
        spread=rows.spread[at],
        context=context,
        noise=rows.noise[at],
        flag=flag,
        restart=rows.restart[at],
        details=details,
        evidence=np.zeros(count, EVIDENCE),
    )


def to_signal(observations: Observations, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put (T, LENGTH) windows back where they were cut: (T, LENGTH) seconds and millivolts."""
    details = observations.details[:, None]
    samples = np.arange(LENGTH)
    trend = details["level_mv"] + details["slope_mv"] * (samples - (LENGTH - 1) / 2)
    grid_s = observations.time_s[:, None] + details["middle_s"] + (samples - LEFT) / RATE_HZ
    return grid_s, values * details["scale_mv"] + trend


@jit
def _choose(noisiness: np.ndarray, lead: int) -> np.ndarray:
    """The R peak lies a little apart in each lead, so the lead changes only for good reason."""
    chosen = np.empty(noisiness.shape[1], np.int64)
    for beat in range(len(chosen)):
        best = np.argmin(noisiness[:, beat])
        if noisiness[best, beat] < noisiness[lead, beat] - LOYALTY:
            lead = int(best)
        chosen[beat] = lead
    return chosen
