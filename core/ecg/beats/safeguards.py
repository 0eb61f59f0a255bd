"""Rules that hold whatever the networks say, for the errors that would do the most harm."""

import numpy as np

from beliefscope.core.ecg.classes import F, N, S, V
from beliefscope.core.inference.records import sum_terms
from beliefscope.core.inference.tables import Flag, Observations
from beliefscope.core.jit import jit

from .families import FAST_S

READABLE = 0.2  # with more noise than this share of the normal beat, S cannot be told from N
MOST_FLAGGED = 0.25  # of the last ten detections or so; past it, only plain V beats are believed
PLAINLY_VENTRICULAR = 3.25  # the reader's evidence for V over N
BROAD, REGULAR = 1.0, 1.0  # in the context's terms; one in six patients' normal beat is broader
AGAINST_NORMAL = 15.0
ESTABLISHED, SAME_RATE = 8, 0.12  # V beats that make a tachycardia, and its intervals' log scatter


class Safeguards:
    """For one recording. It changes the flags and evidence of the observations given to it."""

    def __init__(self) -> None:
        self._flagged, self._has_been_slow = 0.19, False  # at first, trust has to be earned
        self._run = np.zeros(3)  # see _goes_on

    def apply(self, observations: Observations, contexts: np.ndarray) -> None:
        """`contexts` is (leads, T) records."""
        self._broad_tachycardia(observations, contexts)
        self._lasting_tachycardia(observations)
        self._noise(observations)

    def _broad_tachycardia(self, observations: Observations, contexts: np.ndarray) -> None:
        """It is ventricular until proved otherwise, as by the same heart at a slower rate.

        A recording that starts in VT has no normal beat to compare with, but this one.
        """
        context, readable = observations.context, observations.flag == Flag.NONE
        slow = readable & (context["sinus_interval"] > 2 * np.log(FAST_S) + 0.5)
        has_been_slow = np.logical_or.accumulate(slow) | self._has_been_slow
        broad = contexts["normal_width"].max(axis=0) > BROAD
        suspect = broad & ~has_been_slow & (context["irregularity"] < REGULAR)
        observations.evidence["rules"][np.ix_(suspect, [N, S, F])] -= AGAINST_NORMAL
        self._has_been_slow = bool(has_been_slow[-1])

    def _lasting_tachycardia(self, observations: Observations) -> None:
        """It does not end without a change of rate, however used to its shape the filter gets."""
        evidence = sum_terms(observations.evidence)
        is_v = evidence[:, V] > evidence[:, [N, S]].max(axis=1) + 1
        held = _goes_on((observations.context["interval_before"] - 0.5) / 2, is_v, self._run)
        observations.evidence["rules"][held, N] -= AGAINST_NORMAL

    def _noise(self, observations: Observations) -> None:
        """Noise has peaks that pass for beats, but they come amid many that do not."""
        flag, evidence = observations.flag, sum_terms(observations.evidence)
        drowned = observations.noise > READABLE * np.abs(observations.details["scale_mv"])
        shares = _running_share(drowned | (flag != Flag.NONE), self._flagged)
        amid = (shares > MOST_FLAGGED) & (evidence[:, V] - evidence[:, N] < PLAINLY_VENTRICULAR)
        flag[(drowned | amid) & (flag == Flag.NONE)] = Flag.ARTEFACT
        self._flagged = shares[-1]


@jit
def _goes_on(log_interval: np.ndarray, is_v: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Which beats keep to an established run. `run` is [its V beats, interval, beats off it]."""
    held = np.zeros(len(is_v), np.bool_)
    for beat, interval in enumerate(log_interval):
        if interval < np.log(FAST_S) and abs(interval - run[1]) < SAME_RATE:
            held[beat] = run[0] >= ESTABLISHED
            run[0], run[1], run[2] = run[0] + is_v[beat], run[1] + (interval - run[1]) / 8, 0
            if not (is_v[beat] or held[beat]):
                run[0] = max(run[0] - 1, 0)
        elif run[0] < ESTABLISHED or run[2] > 1:  # a missed or a false beat may lie in a run
            run[0], run[1], run[2] = 0, interval, 0
        else:
            run[2] += 1
    return held


@jit
def _running_share(flagged: np.ndarray, share: float) -> np.ndarray:
    shares = np.empty(len(flagged))
    for beat in range(len(flagged)):
        shares[beat] = share = share + (flagged[beat] - share) / 10
    return shares
