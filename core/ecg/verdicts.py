"""From the rhythm reader's outputs to evidence about each beat, through the hidden rhythm chain.

The rhythm is atrial fibrillation or it is not. That is a second Markov chain, above the beats':

    p(observation | state) = p_reader(observation | state) (1 - P(AF) [state is S])

since a beat cannot be premature where there is no rhythm for it to be early in.
"""

from dataclasses import replace

import numpy as np
import torch

from ..filtering.recursion import Chain, backward, forward
from ..filtering.tables import Estimates, Flag
from . import details
from .classes import S
from .reader import AROUND, FALSE, FIBRILLATING, RhythmReader

READER_SHARE = 0.7  # the power of the reader's likelihood, which overlaps the CVAE's
RHYTHM_SWITCH = 1e-4  # the chance at each beat that fibrillation starts or ends
RHYTHM_POWER = 0.25  # neighbouring beats are judged on much the same intervals
RHYTHM_BIAS = 0.0
RHYTHM = Chain(
    np.log([[1 - RHYTHM_SWITCH, RHYTHM_SWITCH], [RHYTHM_SWITCH, 1 - RHYTHM_SWITCH]]),
    np.log([0.9, 0.1]),
)
S_IN_AF = 1e-3  # what is left of the likelihood of S during fibrillation
FALSE_CHANCE = 0.5  # a detection more likely than this to be no beat is artefact
ROWS_AT_ONCE = 2**14


def filter_rhythm(
    verdicts: np.ndarray, previous: np.ndarray = RHYTHM.log_initial
) -> tuple[np.ndarray, np.ndarray]:
    """The (T, 2) log priors and log beliefs of the rhythm."""
    log_likelihood = np.zeros((len(verdicts), 2))
    log_likelihood[:, 1] = RHYTHM_POWER * (verdicts[:, FIBRILLATING].clip(-6, 6) + RHYTHM_BIAS)
    return forward(RHYTHM, previous, log_likelihood, np.zeros(len(verdicts), bool))


def evidence(verdicts: np.ndarray, fibrillation: np.ndarray) -> np.ndarray:
    """(T, K) log likelihoods."""
    result = READER_SHARE * verdicts[:, :FIBRILLATING].astype(np.float64)
    result[:, S] += np.log1p(-(1 - S_IN_AF) * fibrillation.astype(np.float64))
    return result


def is_false(verdicts: np.ndarray) -> np.ndarray:
    return verdicts[:, FALSE] > np.log(FALSE_CHANCE / (1 - FALSE_CHANCE))


@torch.inference_mode()
def with_hindsight(reader: RhythmReader, estimates: Estimates) -> Estimates:
    """Exchange the reader's causal evidence for what it says once it has seen what followed."""
    traits, reach = torch.from_numpy(estimates.details[:, details.TRAITS]), sum(AROUND)
    parts = []
    for start in range(0, len(traits), ROWS_AT_ONCE):
        lead_in = min(start, reach)
        stretch = traits[start - lead_in : start + ROWS_AT_ONCE + reach]
        parts.append(reader.hindsight(stretch)[lead_in : lead_in + ROWS_AT_ONCE].numpy())
    verdicts, revised = np.concatenate(parts), estimates.details.copy()
    smoothed = backward(RHYTHM, *filter_rhythm(verdicts), np.zeros(len(verdicts), bool))
    revised[:, details.FIBRILLATION] = np.exp(smoothed[:, 1])
    change = evidence(verdicts, revised[:, details.FIBRILLATION])
    change -= evidence(reader.verdict(traits).numpy(), estimates.details[:, details.FIBRILLATION])
    flag = np.where(is_false(verdicts), np.uint8(Flag.ARTEFACT), estimates.flag)
    return replace(
        estimates, log_likelihood=estimates.log_likelihood + change, details=revised, flag=flag
    )
