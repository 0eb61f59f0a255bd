"""Beliefs from a whole recording's likelihoods at once."""

from dataclasses import replace

import numpy as np

from .recursion import Chain, backward, forward
from .tables import Estimates, Flag


def smooth(chain: Chain, estimates: Estimates) -> Estimates:
    """Filter and smooth afresh, so the likelihoods and flags may have been revised."""
    flagged = estimates.flag != Flag.NONE
    uniform = -np.log(len(estimates.states))
    restart = estimates.restart | flagged | np.append(True, flagged[:-1])[: len(flagged)]
    log_likelihood = np.where(flagged[:, None], 0, estimates.log_likelihood)
    log_prior, log_belief = forward(chain, chain.log_initial, log_likelihood, restart)
    log_prior[flagged] = log_belief[flagged] = uniform
    return replace(
        estimates,
        log_belief=backward(chain, log_prior, log_belief, restart),
        log_prior=log_prior,
        log_likelihood=log_likelihood,
        restart=restart,
        smoothed=True,
    )
