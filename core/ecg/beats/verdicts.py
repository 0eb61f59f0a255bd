"""From the rhythm reader's outputs to evidence about each beat."""

from dataclasses import replace

import numpy as np
import torch

from beliefscope.core.ecg.details import rhythm_term
from beliefscope.core.ecg.rhythm.chain import smooth_rhythm
from beliefscope.core.inference.tables import Estimates, Flag

from .reader import AROUND, FALSE, FIBRILLATING, RhythmReader

READER_SHARE = 0.65  # the power of the reader's likelihood, which overlaps the CVAE's
FALSE_CHANCE = 0.5  # a detection more likely than this to be no beat is artefact
ROWS_AT_ONCE = 2**14


def network_term(verdicts: np.ndarray) -> np.ndarray:
    """(T, K) log likelihoods."""
    return READER_SHARE * verdicts[:, :FIBRILLATING].astype(np.float64)


def is_false(verdicts: np.ndarray) -> np.ndarray:
    return verdicts[:, FALSE] > np.log(FALSE_CHANCE / (1 - FALSE_CHANCE))


@torch.inference_mode()
def with_hindsight(reader: RhythmReader, estimates: Estimates) -> Estimates:
    """Exchange the reader's causal evidence for what it says once it has seen what followed."""
    details = estimates.details
    features = torch.from_numpy(details["features"])
    reach = sum(AROUND)
    parts = []
    for start in range(0, len(features), ROWS_AT_ONCE):
        lead_in = min(start, reach)
        stretch = features[start - lead_in : start + ROWS_AT_ONCE + reach]
        parts.append(reader.hindsight(stretch)[lead_in : lead_in + ROWS_AT_ONCE].numpy())
    verdicts = np.concatenate(parts)
    details["af_probability"] = smooth_rhythm(verdicts[:, FIBRILLATING])
    flag = np.where(is_false(verdicts), np.uint8(Flag.ARTEFACT), estimates.flag)
    return replace(estimates, flag=flag).with_terms(
        network=network_term(verdicts), rhythm=rhythm_term(details["af_probability"])
    )
