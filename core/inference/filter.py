"""The filter: observations in, estimates out, with the belief carried from call to call."""

from functools import partial

import numpy as np
import torch

from beliefscope.core.errors import BeliefscopeError

from .gpu import OnDevice, choose_device, usable
from .methods.importance import Likelihoods
from .methods.kalman import Kalman
from .methods.updates import Updates
from .models.model import Model
from .recursion import forward, normalise
from .settings import BASELINES, CALIBRATED, METHODS, UNAIDED, FilterSettings
from .tables import Estimates, Flag, Observations

KALMAN_SCALE = 6.0  # from the state's mean to a log likelihood, before calibration


class Filter:
    def __init__(self, model: Model, settings: FilterSettings) -> None:
        self.model = model
        self._built_for: tuple[object, ...] = ()
        self.reset(settings)

    def reset(self, settings: FilterSettings) -> None:
        """Forget the past. What is on the device stays there if the new settings allow."""
        chain, states = self.model.chain, len(self.model.states)
        if settings.method not in METHODS:
            raise BeliefscopeError(f"{settings.method} is for structures. Try gbf.")
        if len(settings.transition) not in (0, states):
            raise BeliefscopeError(f"This model needs a transition matrix of {states} states.")
        needs = (settings.method, settings.particle_count, settings.seed, settings.device)
        if needs != self._built_for:
            build = partial(Updates, self.model, settings)
            self.updates, self._built_for = OnDevice(build, choose_device(settings.device)), needs
        self.settings = settings
        chain = chain.replaced(np.array(settings.transition)) if settings.transition else chain
        chain = chain.weighted(settings.prior_weight)
        if settings.method == "kalman":
            self._kalman = Kalman(chain, self.model.baselines.information.double().numpy())
        self.chain = chain if METHODS[settings.method].markov else chain.memoryless()
        self._log_belief, self._broken = self.chain.log_initial, True

    @property
    def device(self) -> torch.device:
        return usable(self.updates.device)

    @property
    def rows_at_once(self) -> int:
        """How many observations take some milliseconds, for callers that must stay responsive."""
        if self.settings.method == "gbf-langevin":
            return 1
        return 16 if self.model.cvae.shape.bank else max(2048 // self.settings.particle_count, 1)

    def step(self, observations: Observations) -> Estimates:
        """Filter any number of consecutive observations.

        A flagged one says nothing of the state: its belief is uniform, and the chain restarts.
        """
        states, is_baseline = len(self.model.states), self.settings.method in BASELINES
        flag, restart = observations.flag.copy(), observations.restart.copy()
        log_prior = log_belief = log_likelihood = np.empty((0, states))
        if len(observations):
            if self.settings.guarded or not is_baseline:
                total, context, familiarity = self.likelihoods(observations)
                # Written so that a NaN counts as unfamiliar too.
                strange = ~(familiarity >= self.model.least_familiarity)
                flag[strange & (flag == Flag.NONE)] = Flag.UNFAMILIAR
            else:  # it answers wherever there is something to look at
                flag[(flag != Flag.IDLE) & np.isfinite(observations.noise)] = Flag.NONE
            flagged = flag != Flag.NONE
            restart |= flagged | np.append(self._broken, flagged[:-1])
            if self.settings.method == "gbf-langevin":
                log_prior, log_belief = self._move_particles(
                    observations, context + observations.added, restart, flagged
                )
                log_likelihood = np.where(flagged[:, None], 0, log_belief - log_prior)
            else:
                if is_baseline:
                    total = self._baseline(observations, restart)
                else:
                    total = total + observations.added
                log_likelihood = np.where(flagged[:, None], 0, total)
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

    def particle_paths(self, observation: Observations, log_prior: np.ndarray) -> np.ndarray:
        """Under `gbf-langevin`, the latents that it steps through for one observation."""
        informed = normalise(log_prior + self.likelihoods(observation).context + observation.added)
        return self.updates.run(lambda updates: updates.langevin.paths(observation, informed))

    def likelihoods(self, observations: Observations) -> Likelihoods:
        return self.updates.run(lambda updates: updates.gbf(observations))

    def _baseline(self, observations: Observations, restart: np.ndarray) -> np.ndarray:
        method = self.settings.method
        scores = self.updates.run(lambda updates: updates.baseline(observations))
        if method in UNAIDED:
            return scores
        if method == "kalman":
            scores = KALMAN_SCALE * self._kalman(scores, restart)
        calibration = self.model.baselines.calibration[CALIBRATED.index(method)].numpy()
        return scores / calibration[0] + calibration[1:] + observations.added

    def _langevin(self, observations: Observations, log_prior: np.ndarray) -> np.ndarray:
        return self.updates.run(lambda updates: updates.langevin(observations, log_prior))

    def _move_particles(
        self,
        observations: Observations,
        context: np.ndarray,
        restart: np.ndarray,
        flagged: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The stretches between restarts are independent, so they advance side by side."""
        log_prior, log_belief = np.zeros((2, *context.shape))
        first = np.append(True, restart[1:])
        goes_on, nothing = np.append(~first[1:], False), np.zeros_like(context[:1])
        rows = np.flatnonzero(first & ~flagged)
        while len(rows):
            for row in rows.tolist():
                previous = log_belief[row - 1] if row else self._log_belief
                log_prior[row] = forward(self.chain, previous, nothing, restart[row:])[0]
            informed = normalise(log_prior[rows] + context[rows])
            log_belief[rows] = self._langevin(observations[rows], informed)
            rows = rows[goes_on[rows]] + 1
        return log_prior, log_belief
