"""The filter: observations in, estimates out, with the belief carried from call to call."""

import copy

import numpy as np

from ..models.model import Model
from .device import choose_device, device_title
from .importance import ImportanceSampler, Likelihoods
from .langevin import LangevinSampler
from .recursion import forward, normalise
from .settings import METHODS, FilterSettings
from .tables import Estimates, Flag, Observations


class Filter:
    def __init__(self, model: Model, settings: FilterSettings) -> None:
        self.model = model
        self._built_for: tuple[object, ...] = ()
        self.reset(settings)

    def reset(self, settings: FilterSettings) -> None:
        """Forget the past. What is on the device stays there if the new settings allow."""
        needs = (settings.method, settings.particle_count, settings.seed, settings.device)
        if needs != self._built_for:
            self.device = choose_device(settings.device)
            self.device_title = device_title(self.device)
            cvae = copy.deepcopy(self.model.cvae).to(self.device)
            particles, seed = settings.particle_count, settings.seed
            self._langevin = None
            if settings.method == "gbf-langevin":
                self._langevin, particles = LangevinSampler(cvae, particles, seed), METHODS["gbf"]
            self._likelihoods = ImportanceSampler(cvae, particles, seed)
            self._built_for = needs
        self.settings = settings
        self.chain = self.model.chain.weighted(settings.prior_weight)
        self._log_belief, self._broken = self.chain.log_initial, True

    @property
    def rows_at_once(self) -> int:
        """How many observations take some milliseconds, for callers that must stay responsive."""
        return 1 if self._langevin else max(2048 // self.settings.particle_count, 1)

    def step(self, observations: Observations) -> Estimates:
        """Filter any number of consecutive observations.

        A flagged one says nothing of the state: its belief is uniform, and the chain restarts.
        """
        states = len(self.model.states)
        flag, restart = observations.flag.copy(), observations.restart.copy()
        log_prior = log_belief = log_likelihood = np.empty((0, states))
        if len(observations):
            likelihoods = self._likelihoods(observations)
            if observations.evidence is not None:
                for part in (likelihoods.total, likelihoods.context):
                    part += observations.evidence
            # Written so that a NaN counts as unfamiliar too.
            strange = ~(likelihoods.familiarity >= self.model.least_familiarity)
            flag[strange & (flag == Flag.NONE)] = Flag.UNFAMILIAR
            flagged = flag != Flag.NONE
            restart |= flagged | np.append(self._broken, flagged[:-1])
            log_likelihood = np.where(flagged[:, None], 0, likelihoods.total)
            if self._langevin:
                log_prior, log_belief = self._move_particles(
                    observations, likelihoods, restart, flag
                )
                log_likelihood = np.where(flagged[:, None], 0, log_belief - log_prior)
            else:
                log_prior, log_belief = forward(
                    self.chain, self._log_belief, log_likelihood, restart
                )
            log_prior[flagged] = log_belief[flagged] = -np.log(states)
            self._log_belief, self._broken = log_belief[-1].copy(), bool(flagged[-1])
        return Estimates(
            observations.time_s,
            log_belief,
            log_prior,
            log_likelihood,
            observations.noise,
            flag,
            restart,
            observations.details,
            self.model.states,
            self.settings.threshold,
        )

    def _move_particles(
        self,
        observations: Observations,
        likelihoods: Likelihoods,
        restart: np.ndarray,
        flag: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self._langevin
        log_prior, log_belief = np.zeros((2, *likelihoods.total.shape))
        previous, nothing = self._log_belief, np.zeros_like(log_prior[:1])
        for row in np.flatnonzero(flag == Flag.NONE):
            here = slice(row, row + 1)
            log_prior[row] = forward(self.chain, previous, nothing, restart[here])[0]
            informed = normalise(log_prior[row] + likelihoods.context[row])
            log_belief[row] = previous = self._langevin(observations[here], informed)
        return log_prior, log_belief
