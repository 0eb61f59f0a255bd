"""From the rhythm reader's outputs to evidence about each beat."""

from dataclasses import replace

import numpy as np
import torch

from ..filtering.tables import Estimates, Flag
from . import details
from .classes import S
from .reader import AROUND, FALSE, FIBRILLATING, RhythmReader
from .rhythm_chain import against_s, smooth_rhythm

READER_SHARE = 0.65  # the power of the reader's likelihood, which overlaps the CVAE's
FALSE_CHANCE = 0.5  # a detection more likely than this to be no beat is artefact
ROWS_AT_ONCE = 2**14


def evidence(verdicts: np.ndarray, fibrillation: np.ndarray) -> np.ndarray:
    """(T, K) log likelihoods."""
    result = READER_SHARE * verdicts[:, :FIBRILLATING].astype(np.float64)
    result[:, S] += against_s(fibrillation)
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
    revised[:, details.FIBRILLATION] = smooth_rhythm(verdicts[:, FIBRILLATING])
    change = evidence(verdicts, revised[:, details.FIBRILLATION])
    change -= evidence(reader.verdict(traits).numpy(), estimates.details[:, details.FIBRILLATION])
    flag = np.where(is_false(verdicts), np.uint8(Flag.ARTEFACT), estimates.flag)
    return replace(
        estimates, log_likelihood=estimates.log_likelihood + change, details=revised, flag=flag
    )
