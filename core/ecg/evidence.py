"""The front end's named terms of the evidence about each beat, and which detections are no beats.

network   the reader's, from all leads and the beats around
family    a family's class is hidden and shared, so each member's evidence counts for them all
rhythm    which beats the rhythm at that moment has
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit, softmax

from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.jit import jit

from .beats.reader import AROUND, FALSE, FIBRILLATING, BeatReader
from .beats.shapes import SERIALS
from .classes import AF, ASYSTOLE, NOISY, RHYTHMS, VF, N, S
from .tracks import Rhythms

# The power of each term. They overlap each other and the CVAE's.
POWERS = {"network": 0.5, "family": 0.75, "rhythm": 0.4}
SHARES = np.array([0.86, 0.05, 0.06, 0.004, 0.026])  # of the states, among all beats
FAMILY_MEMORY = 200  # members
FAMILY_PRIOR = 1.0  # how many members the shares are worth
LEAST_SHARE = 0.002  # of a family's members that are of any one class
# For each rhythm, the shares of N, S, V, F and Q among its beats.
IN_RHYTHM = np.array(
    [
        SHARES * [1, 1, 1, 1, 0.1],  # sinus
        SHARES * [1, 0.002, 1, 1, 0.1],  # af
        SHARES * [1, 0.3, 1, 1, 0.1],  # flutter
        [0.15, 0.8, 0.04, 0.004, 0.006],  # svt
        [0.04, 0.01, 0.92, 0.02, 0.01],  # vt
        [0.04, 0.01, 0.9, 0.03, 0.02],  # ivr
        [0.02, 0.01, 0.95, 0.01, 0.01],  # vf
        [0.75, 0.01, 0.23, 0.004, 0.006],  # av-block
        [0.05, 0.005, 0.04, 0.005, 0.9],  # paced
        SHARES,  # noise
        SHARES,  # asystole
    ]
)
ROWS_AT_ONCE = 2**14


class FamilyCensus:
    """What the members of each family have so far been taken for."""

    def __init__(self) -> None:
        self._serial = np.full(SERIALS, -1.0)
        self._counts = np.zeros((SERIALS, len(SHARES)))

    def shares(self, details: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """(T, 2, K) counts for each beat's two families, from the members before it."""
        return _count(details["family"].astype(float), votes, self._serial, self._counts)


def judge(
    verdicts: np.ndarray, rhythm: np.ndarray, details: np.ndarray, census: FamilyCensus | None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The terms and the flags, from the reader's verdicts and (T, R) beliefs in the rhythm.

    Without a `census` of the past, each family is judged by all its members.
    """
    fibrillating = rhythm[:, RHYTHMS.index(VF)]
    is_beat = expit(-verdicts[:, FALSE]) * (
        1 - rhythm[:, np.isin(RHYTHMS, (VF, NOISY, ASYSTOLE))].sum(axis=1)
    )
    flag = np.where(fibrillating > 0.5, Flag.UNFAMILIAR, Flag.ARTEFACT) * (is_beat < 0.5)
    network = verdicts[:, :FIBRILLATING].astype(np.float64)
    votes = softmax(network + np.log(SHARES), axis=1)
    votes *= (is_beat * details["family_probability"][:, 0])[:, None]
    counts = census.shares(details, votes) if census else _counted(details["family"], votes)
    terms = {
        "network": network - network.mean(axis=1, keepdims=True),
        "family": _family_term(counts, details["family_probability"]),
        "rhythm": np.log(rhythm @ IN_RHYTHM / SHARES),
    }
    # What may be no beat says that much less about which beat it is.
    reliability = (2 * is_beat - 1).clip(0)[:, None]
    return {name: POWERS[name] * reliability * term for name, term in terms.items()}, flag


@torch.inference_mode()
def with_hindsight(reader: BeatReader, rhythms: Rhythms, estimates: Estimates) -> Estimates:
    """Exchange the causal terms for those that have seen what followed. `rhythms` already have."""
    details = estimates.details
    features = torch.from_numpy(details["features"])
    reach = sum(AROUND)
    parts = []
    for start in range(0, len(features), ROWS_AT_ONCE):
        lead_in = min(start, reach)
        stretch = features[start - lead_in : start + ROWS_AT_ONCE + reach]
        parts.append(reader.hindsight(stretch)[lead_in : lead_in + ROWS_AT_ONCE].numpy())
    rhythm = rhythms.at(estimates.time_s)
    details["af_probability"] = rhythm[:, RHYTHMS.index(AF)]
    terms, flag = judge(np.concatenate(parts), rhythm, details, None)
    # A row that was flagged has no evidence from the CVAE, and stays so only if it had no signal.
    unseen = np.isnan(estimates.noise) | (estimates.flag == Flag.UNFAMILIAR) & (flag == Flag.NONE)
    flag = np.where(unseen, estimates.flag, flag).astype(np.uint8)
    return replace(estimates, flag=flag).with_terms(**terms)


def _family_term(counts: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """log sum over families of P(family | beat) P(class | family), less the log prior.

    N and S have the same shapes, so this does not tell them apart.
    """
    classes = (counts + FAMILY_PRIOR * SHARES) / (counts.sum(axis=2, keepdims=True) + FAMILY_PRIOR)
    mixed = np.einsum("tf,tfk->tk", probability, classes + LEAST_SHARE * np.sqrt(SHARES))
    mixed += (1 - probability.sum(axis=1, keepdims=True)).clip(0) * SHARES
    ratio = mixed / SHARES
    ratio[:, [N, S]] = mixed[:, [N, S]].sum(axis=1, keepdims=True) / SHARES[[N, S]].sum()
    return np.log(ratio)


def _counted(families: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(T, 2, K) counts of each beat's two families, over all the other beats."""
    serials, index = np.unique(families, return_inverse=True)
    totals = np.column_stack([np.bincount(index[:, 0], each, len(serials)) for each in votes.T])
    counts = totals[index]
    counts[:, 0] -= votes
    return counts.clip(0)


@jit
def _count(
    families: np.ndarray, votes: np.ndarray, serial: np.ndarray, running: np.ndarray
) -> np.ndarray:
    counts = np.zeros((len(votes), 2, votes.shape[1]))
    for beat in range(len(votes)):
        for rank in (1, 0):
            slot = int(families[beat, rank]) % SERIALS
            if serial[slot] != families[beat, rank]:
                serial[slot] = families[beat, rank]
                running[slot] = 0
            counts[beat, rank] = running[slot]
        running[slot] = (1 - 1 / FAMILY_MEMORY) * running[slot] + votes[beat]
    return counts
