"""A stricter test of familiarity, for a model that has only ever seen simulations.

Evidence alone is not enough there: a real frame that is mostly dark is easy to predict, and so
scores well. Real video is recognised by the decoder's large, lasting error on the pool.
"""

from collections import deque
from dataclasses import replace
from statistics import median

import numpy as np
import torch

from beliefscope.core.inference.models.cvae import Cvae, Inputs
from beliefscope.core.inference.tables import Conditions, Flag, Observations
from beliefscope.core.session.domains import FrontEnd

MEMORY = 7  # windows
MOST_UNEXPLAINED = 0.2  # of the crop's light; the simulator's usual pools leave half of that


class FamiliarityCheck(FrontEnd):
    def __init__(self, front_end: FrontEnd, cvae: Cvae) -> None:
        self._front_end = front_end
        self._cvae = cvae
        self._recent: deque[float] = deque(maxlen=MEMORY)

    @property
    def latest_s(self) -> float:
        return self._front_end.latest_s

    @property
    def conditions(self) -> Conditions:
        return self._front_end.conditions

    def skip(self, count: int) -> Observations:
        return self._judge(self._front_end.skip(count))

    def feed(self, samples: np.ndarray) -> Observations:
        return self._judge(self._front_end.feed(samples))

    def finish(self) -> Observations:
        return self._judge(self._front_end.finish())

    @torch.inference_mode()
    def _judge(self, observations: Observations) -> Observations:
        flag = observations.flag.copy()
        rows = np.flatnonzero(flag == Flag.NONE)
        inputs = Inputs.of(observations[rows])
        errors = (self._cvae.reconstruct(inputs) - inputs.value[:, None]).abs().sum(-1).amin(1)
        for row, share in zip(rows, (errors / inputs.value.abs().sum(-1)).tolist(), strict=True):
            self._recent.append(share)
            if median(self._recent) > MOST_UNEXPLAINED:
                flag[row] = Flag.UNFAMILIAR
        return replace(observations, flag=flag)
