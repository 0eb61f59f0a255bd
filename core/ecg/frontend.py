"""The ECG front end: chunks of any number of leads in; an observation for each beat, and the
belief in the rhythm for each second, out."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from beliefscope.core.inference.gpu import CPU
from beliefscope.core.inference.tables import Conditions, Flag, Observations
from beliefscope.core.jit import jit
from beliefscope.core.session.domains import FrontEnd
from beliefscope.core.tracks import Table

from .beats.cutter import BeatCutter, Beats, Cut
from .beats.observe import LEAST_CONFIDENCE, NOISIEST
from .beats.reader import Reading
from .beats.windows import LEFT, LENGTH, QRS_FROM, QRS_TO
from .classes import AF, CLEAR, RHYTHMS
from .details import COSINES, DETAILS, EVIDENCE, WAVES_S
from .evidence import FamilyCensus, judge
from .networks import Networks
from .resampling import RATE_HZ
from .rhythm.chain import CHAIN, filter_rhythm
from .rhythm.network import RhythmReading
from .tracks import PWaves, Rhythms

TALL = 1.5  # times the normal beat; a taller one is judged by its own height
LATELY = 7  # beats
LOYALTY = 1.0  # how much clearer, as a log ratio, another lead must be to take over
_QRS = (np.arange(QRS_TO - QRS_FROM) + 0.5) / (QRS_TO - QRS_FROM)
_BASIS = (np.cos(np.pi * _QRS[:, None] * np.arange(1, COSINES + 1)) / len(_QRS)).astype(np.float32)


class EcgFrontEnd(FrontEnd):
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
        self._cutter = BeatCutter(rate_hz, networks.waves, start, known_s, device)
        self._reading = Reading(networks.reader, device)
        self._rhythm_reading = RhythmReading(networks.rhythm, device)
        self._census = FamilyCensus()
        self._lead = 0
        self._buried = np.zeros(LATELY - 1, bool)
        self._chances = np.empty(0)  # of the latest beats
        self._log_rhythm = CHAIN.log_initial
        self._rhythms = [Rhythms.empty()]
        self._p_waves = [PWaves(np.empty(0), np.empty(0, np.float32))]

    @property
    def latest_s(self) -> float:
        return self._cutter.latest_s

    @property
    def conditions(self) -> Conditions:
        return self._cutter.conditions

    def feed(self, samples: np.ndarray) -> Observations:
        return self._read(self._cutter.feed(samples))

    def skip(self, count: int) -> Observations:
        sizes = np.diff([*range(0, count, 2**18), count])
        return Observations.join([self.feed(np.full((n, self._leads), np.nan)) for n in sizes])

    def finish(self) -> Observations:
        return self._read(self._cutter.finish())

    def take_tracks(self) -> dict[str, Table]:
        tracks = {"rhythm": Rhythms.join(self._rhythms), "p_waves": PWaves.join(self._p_waves)}
        del self._rhythms[1:], self._p_waves[1:]
        return tracks

    def _read(self, cut: Cut) -> Observations:
        """The CVAE gets each beat in its clearest lead, and the reader gets it in all of them."""
        beats = cut.beats
        rhythm = self._follow_rhythm(cut)
        observations = in_clearest_lead(beats, self._lead)
        if not len(observations):
            return observations
        read = self._reading(torch.from_numpy(beats.rows.seen), torch.from_numpy(beats.described))
        features, verdicts = (each.numpy() for each in read)
        details = observations.details
        details["features"] = features
        details["af_probability"] = rhythm[:, RHYTHMS.index(AF)]
        self._lead = int(details["lead"][-1])
        terms, flag = judge(verdicts, rhythm, details, self._census)
        for name, term in terms.items():
            observations.evidence[name] = term
        observations.flag[flag > 0] = flag[flag > 0]
        doubted = self._doubted(beats.fits["chance"]) | self._drowned(observations)
        observations.flag[doubted] = Flag.UNFAMILIAR
        return observations

    def _drowned(self, observations: Observations) -> np.ndarray:
        """Which are no taller than the peaks of their own noise, or lie amid such ones."""
        heights = np.ptp(observations.value[:, QRS_FROM:QRS_TO], axis=1)
        size_mv = np.abs(observations.details["scale_mv"]) * (heights / TALL).clip(1)
        buried = np.append(self._buried, observations.noise > NOISIEST * size_mv)
        self._buried = buried[1 - LATELY :]
        lately = sliding_window_view(buried, LATELY)
        return lately[:, -1] | (lately.sum(axis=1) >= 2) & (heights < 2 * TALL)

    def _doubted(self, chance: np.ndarray) -> np.ndarray:
        """Noise has peaks that fit each other, but few of them are plain to the wave network."""
        earlier = self._chances if len(self._chances) else chance[:1].repeat(LATELY - 1)
        chances = np.append(earlier, chance)
        self._chances = chances[1 - LATELY :]
        second_best = np.sort(sliding_window_view(chances, LATELY))[:, -2]
        return second_best < LEAST_CONFIDENCE

    def _follow_rhythm(self, cut: Cut) -> np.ndarray:
        """(T, R) for each beat, the belief at the end of the second before its own."""
        evidence = self._rhythm_reading(cut)
        log_belief = np.vstack(
            [self._log_rhythm, filter_rhythm(evidence[:, 0], self._log_rhythm)[1]]
        )
        self._log_rhythm = log_belief[-1]
        belief = np.exp(log_belief)
        if len(cut.p_waves):
            self._p_waves.append(cut.p_waves)
        if len(evidence):
            time_s = cut.first_second + np.arange(len(evidence)) + 0.5
            rhythms = Rhythms(time_s, belief[1:].astype(np.float32), evidence.astype(np.float16))
            self._rhythms.append(rhythms)
        return belief.take(cut.beats.second - cut.first_second, axis=0, mode="clip")


def in_clearest_lead(beats: Beats, lead: int = 0) -> Observations:
    rows, count = beats.rows, len(beats.condition)
    noisiness = rows.context["noise"] + rows.context["mismatch"] / 2
    chosen = _choose(noisiness + 20 * rows.suspect + 40 * np.isnan(rows.noise), lead)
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

    for name in ("family", "family_probability"):
        details[name] = beats.fits[name]
    details["p_probability"] = beats.waves["p_probability"]
    for name in WAVES_S:
        details[name] = beats.waves[name] + beats.frame_s - time_s
    has_signal = (beats.condition == CLEAR) & np.isfinite(rows.noise[at])
    flag = np.where(has_signal, Flag.NONE, Flag.ARTEFACT).astype(np.uint8)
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
