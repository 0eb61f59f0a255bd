"""This patient's shapes: a generative model of a beat in all leads, learnt as the beats come.

A beat is described by the cosine coefficients x of its window, in which stationary noise of any
colour is close to independent. In each lead

    family's shape   m ~ N(0, S)               S is the spectrum of a QRS, at this patient's size
    its member       x ~ t(m, N + variation)   N is the measured spectrum of the noise

A family with n members is known to within 1 / (1 / S + n / N). A new shape is a family with none,
and "no beat" is the shape m = 0. All compete for each candidate by their likelihoods.
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.jit import jit

SLOTS = 12  # families at a time
SERIALS = 16  # a family's serial number is its slot, plus a multiple of this
LEFT = 16  # samples before the detection
LENGTH = 40
SLIDE = 3  # the most that a window is moved to line up with a family
COEFFICIENTS = 20  # up to 32 Hz
DEGREES = 12.0  # of the Student-t, which lets a burst of noise spoil one lead and not the others
VARIATION = 0.012  # of a family's members, as a share of its energy
POWER = 0.6  # of the likelihood, since the coefficients are not quite independent
NEW_SHARE = 0.01  # the prior of a new shape
SHAPE_MEMORY = 64  # in beats
SHARE_MEMORY = 128
NOISE_MEMORY = 16
SURPRISE = 6.0  # the most times the noise's variance that one beat can count for
LEAST_VARIANCE = 1e-5  # mV^2

# A candidate is a beat if the log odds from the detector, the shapes and the timing reach this.
LEAST_LOG_ODDS = -0.7
CERTAIN_CHANCE = 0.6  # the detector alone decides from here on, so that no new shape is lost
FIT_WEIGHT = 0.25
MOST_FIT = 8.0
ON_TIME = 0.6  # the log odds for coming within 15% of the usual interval
REFRACTORY = 0.2 * RATE_HZ

FIT = np.dtype(
    [
        ("sample", "f8"),
        ("chance", "f8"),  # the detector's
        ("family", "f8", (2,)),
        ("family_probability", "f8", (2,)),
        ("novelty", "f8"),  # the probability of a new shape
        ("fit", "f8"),  # the log likelihood of the known shapes, over that of no beat
        ("share", "f8"),  # its family's, of the recent beats
    ]
)


def _basis() -> np.ndarray:
    """(COEFFICIENTS, LENGTH) tapered cosines that a level or a slope does not reach."""
    along = (np.arange(LENGTH) + 0.5) / LENGTH
    taper = np.sin(np.pi * along) ** 0.7
    basis = np.cos(np.pi * np.arange(2, COEFFICIENTS + 2)[:, None] * along) * taper
    trend = np.linalg.qr(np.column_stack([np.ones(LENGTH), along]))[0]
    basis -= basis @ trend @ trend.T
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


BASIS = _basis()
_HZ = np.arange(2, COEFFICIENTS + 2) * RATE_HZ / 2 / LENGTH
SPECTRUM = 1 / (1 + (_HZ / 15) ** 4)
SPECTRUM /= SPECTRUM.sum()


class Shapes(NamedTuple):
    mean: np.ndarray  # (slot, lead, coefficient) of the members
    members: np.ndarray  # (slot, lead)
    share: np.ndarray  # (slot,) of the recent beats
    serial: np.ndarray  # (slot,)
    noise: np.ndarray  # (lead, coefficient) variances
    energy: np.ndarray  # (lead,) of a typical beat
    seen: np.ndarray  # (lead,) beats
    timing: np.ndarray  # [the last beat's sample, the usual interval]

    @classmethod
    def empty(cls, leads: int) -> "Shapes":
        return cls(
            mean=np.zeros((SLOTS, leads, COEFFICIENTS)),
            members=np.zeros((SLOTS, leads)),
            share=np.zeros(SLOTS),
            serial=np.arange(SLOTS, dtype=float),
            noise=np.zeros((leads, COEFFICIENTS)),
            energy=np.zeros(leads),
            seen=np.zeros(leads),
            timing=np.array([-1e9, 0.8 * RATE_HZ]),
        )

    def admit(self, signal: np.ndarray, origin: int, candidates: np.ndarray) -> np.ndarray:
        """The FIT of each of the (candidates, [sample, chance]) that is a beat."""
        fits = np.zeros(len(candidates), FIT)
        return fits[: _admit(self, signal, origin, candidates, fits)]


@jit
def _admit(
    shapes: Shapes, signal: np.ndarray, origin: int, candidates: np.ndarray, fits: np.ndarray
) -> int:
    slid = np.empty((2 * SLIDE + 1, len(signal), COEFFICIENTS))
    scores = np.empty(SLOTS + 1)  # the last is a new shape's
    slides = np.zeros(SLOTS + 1, np.int64)
    count = 0
    for row in range(len(candidates)):
        sample = candidates[row, 0]
        chance = candidates[row, 1]
        if sample - shapes.timing[0] < REFRACTORY:
            continue
        present = _transform(signal, round(sample) - origin, slid)
        _meet_leads(shapes, slid[SLIDE], present)
        nothing = _score(shapes, slid, present, scores, slides)
        fit = np.log(np.exp(scores[:SLOTS] - scores.max()).sum() + 1e-300) + scores.max() - nothing
        if chance < CERTAIN_CHANCE and not _is_beat(shapes, sample, chance, fit):
            continue
        probability = np.exp(scores - scores.max())
        probability /= probability.sum()
        best = int(np.argmax(probability))
        out = fits[count]
        count += 1
        out["sample"] = sample
        out["chance"] = chance
        out["novelty"] = probability[SLOTS]
        out["fit"] = max(fit, -100.0)
        nearest = int(np.argmax(scores[:SLOTS]))
        _learn_noise(shapes, nearest, slid[slides[nearest]], present)
        slot = _vacate(shapes) if best == SLOTS else best
        out["family"][0] = shapes.serial[slot]
        out["family_probability"][0] = probability[best]
        probability[best] = probability[slot] = 0
        second = np.argmax(probability[:SLOTS])
        out["family"][1] = shapes.serial[second]
        out["family_probability"][1] = probability[second]
        out["share"] = shapes.share[slot] / (shapes.share.sum() + 1e-9)
        _learn_shape(shapes, slot, slid[slides[best]], present)
        _learn_timing(shapes.timing, sample)
    return count


@jit
def _transform(signal: np.ndarray, at: int, slid: np.ndarray) -> np.ndarray:
    """The coefficients at each slide. Returns which leads have signal there."""
    present = np.empty(len(signal), np.bool_)
    for lead in range(len(signal)):
        window = signal[lead, at - LEFT - SLIDE : at - LEFT + LENGTH + SLIDE].astype(np.float64)
        present[lead] = window.sum() == window.sum() and window.max() > window.min()
        for slide in range(2 * SLIDE + 1 if present[lead] else 0):
            for order in range(COEFFICIENTS):
                total = 0.0
                for i in range(LENGTH):
                    total += BASIS[order, i] * window[slide + i]
                slid[slide, lead, order] = total
    return present


@jit
def _meet_leads(shapes: Shapes, beat: np.ndarray, present: np.ndarray) -> None:
    """A lead's size and noise are first guessed from the first candidate in it."""
    for lead in range(len(present)):
        if present[lead] and not shapes.seen[lead]:
            shapes.energy[lead] = np.square(beat[lead]).sum() + LEAST_VARIANCE
            highest = np.square(beat[lead, -4:]).mean()
            shapes.noise[lead] = 0.02 * shapes.energy[lead] * SPECTRUM + 0.3 * highest
            shapes.noise[lead] += LEAST_VARIANCE


@jit
def _log_t(squares: float, log_determinant: float) -> float:
    return float(-0.5 * (log_determinant + (DEGREES + COEFFICIENTS) * np.log1p(squares / DEGREES)))


@jit
def _score(
    shapes: Shapes, slid: np.ndarray, present: np.ndarray, scores: np.ndarray, slides: np.ndarray
) -> float:
    """Each family's log prior and likelihood at its best slide. Returns no beat's likelihood."""
    centre = np.empty(COEFFICIENTS)
    precision = np.empty(COEFFICIENTS)
    by_slide = np.empty(len(slid))
    shares = shapes.share.sum() + 1e-9
    for slot in range(SLOTS + 1):
        known = slot < SLOTS
        if known and not shapes.share[slot]:
            scores[slot] = -1e6
            continue
        by_slide[:] = 0
        for lead in range(len(present)):
            if not present[lead]:
                continue
            members = shapes.members[slot, lead] if known else 0.0
            size = np.square(shapes.mean[slot, lead]).sum() if known else 0.0
            determinant = 1.0
            for order in range(COEFFICIENTS):
                noise = shapes.noise[lead, order]
                prior = 2 * shapes.energy[lead] * SPECTRUM[order]
                weight = members * prior / (members * prior + noise)
                centre[order] = weight * shapes.mean[slot, lead, order] if known else 0.0
                variance = noise + (1 - weight) * prior + VARIATION * size * SPECTRUM[order]
                precision[order] = 1 / variance
                determinant *= variance
            for slide in range(len(slid)):
                squares = 0.0
                for order in range(COEFFICIENTS):
                    squares += (slid[slide, lead, order] - centre[order]) ** 2 * precision[order]
                by_slide[slide] += _log_t(squares, 0.0)
            by_slide -= 0.5 * np.log(determinant)
        slides[slot] = np.argmax(by_slide) if known else SLIDE
        prior_share = shapes.share[slot] / shares if known else NEW_SHARE
        scores[slot] = POWER * by_slide[slides[slot]] + np.log(prior_share)
    nothing = 0.0
    for lead in range(len(present)):
        if present[lead]:
            noise_variance = shapes.noise[lead]
            squares = (np.square(slid[SLIDE, lead]) / noise_variance).sum()
            nothing += POWER * _log_t(squares, np.log(noise_variance.prod()))
    return nothing


@jit
def _is_beat(shapes: Shapes, sample: float, chance: float, fit: float) -> bool:
    log_odds = np.log(chance / (1 - chance))
    if shapes.share.sum() > 3 / SHARE_MEMORY:
        log_odds += FIT_WEIGHT * min(max(fit, -MOST_FIT / 2), MOST_FIT)
        if abs((sample - shapes.timing[0]) / shapes.timing[1] - 1) < 0.15:
            log_odds += ON_TIME
    return bool(log_odds > LEAST_LOG_ODDS)


@jit
def _learn_noise(shapes: Shapes, slot: int, beat: np.ndarray, present: np.ndarray) -> None:
    """From what the nearest family leaves unexplained, shared with the neighbouring orders."""
    for lead in range(len(present)):
        members = shapes.members[slot, lead]
        if not (present[lead] and members):
            continue
        noise = shapes.noise[lead]
        squares = np.square(beat[lead] - shapes.mean[slot, lead]) * members / (members + 1)
        squares = np.minimum(squares, SURPRISE * noise)
        rate = 1 / min(shapes.seen[lead] + 1, NOISE_MEMORY)
        for order in range(COEFFICIENTS):
            around = squares[max(order - 1, 0)] + squares[min(order + 1, COEFFICIENTS - 1)]
            noise[order] += rate * ((around + squares[order]) / 3 + LEAST_VARIANCE - noise[order])


@jit
def _vacate(shapes: Shapes) -> int:
    """The least used slot, for a new family."""
    slot = np.argmin(shapes.share)
    shapes.members[slot] = 0
    shapes.mean[slot] = 0
    shapes.share[slot] = 0
    shapes.serial[slot] += SERIALS
    return int(slot)


@jit
def _learn_shape(shapes: Shapes, slot: int, beat: np.ndarray, present: np.ndarray) -> None:
    for other in range(SLOTS):
        shapes.share[other] *= 1 - 1 / SHARE_MEMORY
    shapes.share[slot] += 1 / SHARE_MEMORY
    for lead in range(len(present)):
        if present[lead]:
            shapes.members[slot, lead] = min(shapes.members[slot, lead] + 1, SHAPE_MEMORY)
            mean = shapes.mean[slot, lead]
            mean += (beat[lead] - mean) / shapes.members[slot, lead]
            shapes.seen[lead] += 1
            size = np.square(mean).sum() + LEAST_VARIANCE
            shapes.energy[lead] += (size - shapes.energy[lead]) / min(
                shapes.seen[lead], SHAPE_MEMORY
            )


@jit
def _learn_timing(timing: np.ndarray, sample: float) -> None:
    interval = sample - timing[0]
    timing[0] = sample
    timing[1] += (min(max(interval, 0.7 * timing[1]), 1.4 * timing[1]) - timing[1]) / 8
