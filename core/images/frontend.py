"""Each picture is one observation. The noise is read off the pixels that are black in training."""

from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.records import NO_CONTEXT, as_records, no_terms
from beliefscope.core.inference.tables import Conditions, Flag, Observations
from beliefscope.core.session.domains import FrontEnd

WINDOWS = np.array([2, 8, 32, 128, 512])  # pictures over which the noise may be averaged
AGREEMENT = 3.5  # standard errors within which a longer window must match every shorter one
FEWEST_DARK = 48  # pixels
DARK = 1e-3  # the mean square below which a pixel is black
DARK_VARIANCE = 0.01  # even those pixels are lit now and then
DETAILS = np.dtype([("flip_rate", "f4")])


class Darkness(NamedTuple):
    pixels: np.ndarray  # their indices
    moments: np.ndarray  # their mean and mean square in clean pictures

    @classmethod
    def of(cls, pictures: np.ndarray) -> "Darkness":
        power = np.square(pictures).mean(axis=0)
        pixels = np.argsort(power)[: max(np.sum(power < DARK), FEWEST_DARK)]
        return cls(pixels, _moments(pictures[:, pixels]).mean(axis=0))


class ImageFrontEnd(FrontEnd):
    def __init__(self, darkness: Darkness, values: int, rate_hz: float, start: int = 0) -> None:
        self._darkness = darkness
        self._values = values
        self._rate_hz = rate_hz
        self._next = start
        self._history = np.empty((0, 2))
        self._broken = True
        self._conditions = Conditions.empty()

    @property
    def latest_s(self) -> float:
        return self._next / self._rate_hz

    @property
    def conditions(self) -> Conditions:
        return self._conditions

    def feed(self, samples: np.ndarray) -> Observations:
        if samples.size != len(samples) * self._values:
            raise BeliefscopeError(f"This model takes pictures of {self._values} pixels.")
        value = samples.reshape(len(samples), self._values).astype(np.float32)
        whole = np.isfinite(value).all(axis=1)
        flips, deviation = np.full((2, len(value), 1), np.nan, np.float32)
        flips[whole, 0], deviation[whole, 0] = self._estimate(value[whole])
        index = self._next + np.arange(len(value))
        restart = (index == self._next) & self._broken
        self._next = self._next + len(value)
        self._broken = self._broken and not len(value)
        return Observations(
            time_s=(index + 0.5) / self._rate_hz,
            value=np.nan_to_num(value, posinf=0, neginf=0),
            anchor=np.nan_to_num(flips),
            spread=np.nan_to_num(deviation),
            context=np.zeros(len(value), NO_CONTEXT),
            noise=deviation[:, 0],
            flag=np.where(whole, Flag.NONE, Flag.ARTEFACT).astype(np.uint8),
            restart=restart,
            details=as_records(flips, DETAILS),
            evidence=no_terms(len(value)),
        )

    def skip(self, count: int) -> Observations:
        self._next = self._next + count
        self._broken = True
        return self.finish()

    def finish(self) -> Observations:
        return self.feed(np.empty((0, self._values)))

    def _estimate(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flip rate and the noise's deviation, over the longest window in which they held.

        That is Lepski's rule: it is precise while the noise is steady, and quick when it changes.
        """
        pixels, usual = self._darkness
        history = np.concatenate([self._history, _moments(value[:, pixels])])
        ends = np.arange(len(self._history), len(history))[:, None] + 1
        self._history = history[-WINDOWS[-1] :]
        sums = np.concatenate([np.zeros((1, 2)), history.cumsum(axis=0)])
        lengths = np.minimum(WINDOWS, ends)  # (T, windows)
        mean, square = np.moveaxis((sums[ends] - sums[ends - lengths]) / lengths[..., None], -1, 0)
        variance = np.maximum(square - mean**2, 0)
        error = np.sqrt((variance + DARK_VARIANCE) / (lengths * len(pixels)))
        agrees = np.ones(lengths.shape, bool)
        for figure in (mean, np.sqrt(variance + DARK_VARIANCE)):
            agrees &= figure >= np.maximum.accumulate(figure - AGREEMENT * error, axis=1)
            agrees &= figure <= np.minimum.accumulate(figure + AGREEMENT * error, axis=1)
        chosen = np.arange(len(value)), np.logical_and.accumulate(agrees, axis=1).sum(axis=1) - 1
        flips = np.clip(mean[chosen] - usual[0], 0, 0.5)
        # Close to one half, undoing the flips would magnify this estimate's error into a picture.
        flips = np.where(flips > 0.5 - 2 * error[chosen], 0.5, flips)
        return flips, np.sqrt(np.maximum(variance[chosen] - usual[1] + usual[0] ** 2, 0))


def _moments(dark: np.ndarray) -> np.ndarray:
    dark = dark.astype(np.float64)
    return np.stack([dark.mean(axis=1), np.square(dark).mean(axis=1)], axis=1)
