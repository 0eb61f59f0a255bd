"""From the rhythm reader's outputs to evidence about each beat."""

from dataclasses import replace

import numpy as np
import torch

from beliefscope.core.ecg import details
from beliefscope.core.ecg.classes import S
from beliefscope.core.ecg.rhythm.chain import against_s, smooth_rhythm
from beliefscope.core.inference.tables import Estimates, Flag

from .reader import AROUND, FALSE, FIBRILLATING, RhythmReader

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
    columns, reach, parts = estimates.details, sum(AROUND), []
    traits = torch.from_numpy(columns[:, details.TRAITS])
    change = np.empty_like(estimates.log_belief)
    for start in range(0, len(traits), ROWS_AT_ONCE):
        rows, lead_in = slice(start, start + ROWS_AT_ONCE), min(start, reach)
        stretch = traits[start - lead_in : rows.stop + reach]
        parts.append(reader.hindsight(stretch)[lead_in : lead_in + ROWS_AT_ONCE].numpy())
        causal = reader.verdict(traits[rows]).numpy()
        change[rows] = -evidence(causal, columns[rows, details.FIBRILLATION])
    verdicts = np.concatenate(parts)
    columns[:, details.FIBRILLATION] = smooth_rhythm(verdicts[:, FIBRILLATING])
    change += evidence(verdicts, columns[:, details.FIBRILLATION])
    change += estimates.log_likelihood
    flag = np.where(is_false(verdicts), np.uint8(Flag.ARTEFACT), estimates.flag)
    return replace(estimates, log_likelihood=change, flag=flag)
