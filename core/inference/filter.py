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
from .records import stack_terms, sum_terms, terms_of
from .recursion import forward, normalise
from .settings import METHODS, FilterSettings, Update
from .tables import Estimates, Flag, Observations

KALMAN_SCALE = 6.0  # from the state's mean to a log likelihood, before calibration


class Filter:
    def __init__(self, model: Model, settings: FilterSettings) -> None:
        self.model = model
        self._built_for: tuple[object, ...] = ()
        self.reset(settings)

    def reset(self, settings: FilterSettings) -> None:
        """Forget the past. What is on the device stays there if the new settings allow."""
        chain = self.model.chain
        states = len(self.model.states)
        if settings.method not in METHODS:
            raise BeliefscopeError(f"{settings.method} is for structures. Try gbf.")
        if len(settings.transition) not in (0, states):
            raise BeliefscopeError(f"This model needs a transition matrix of {states} states.")
        needs = (settings.method, settings.particle_count, settings.seed, settings.device)
        if needs != self._built_for:
            build = partial(Updates, self.model, settings)
            self.updates = OnDevice(build, choose_device(settings.device))
            self._built_for = needs
        self.settings = settings
        self.method = METHODS[settings.method]
        chain = chain.replaced(np.array(settings.transition)) if settings.transition else chain
        chain = chain.weighted(settings.prior_weight)
        if self.method.update is Update.KALMAN:
            self._kalman = Kalman(chain, self.model.baselines.information.double().numpy())
        self.chain = chain if self.method.markov else chain.memoryless()
        self._log_belief = self.chain.log_initial
        self._broken = True

    @property
    def device(self) -> torch.device:
        return usable(self.updates.device)

    @property
    def rows_at_once(self) -> int:
        """How many observations take some milliseconds, for callers that must stay responsive."""
        if self.method.update is Update.LANGEVIN:
            return 1
        return 16 if self.model.cvae.shape.bank else max(2048 // self.settings.particle_count, 1)

    def step(self, observations: Observations) -> Estimates:
        """Filter any number of consecutive observations.

        A flagged one says nothing of the state: its belief is uniform, and the chain restarts.
        """
        states = len(self.model.states)
        flag = observations.flag.copy()
        shape = context = np.zeros((len(observations), states))
        if self.method.baseline and not self.settings.guarded:
            flag[(flag != Flag.IDLE) & np.isfinite(observations.noise)] = Flag.NONE
        elif len(observations):
            shape, context, familiarity = self.likelihoods(observations)
            familiar = familiarity >= self.model.least_familiarity  # false for NaN
            flag[~familiar & (flag == Flag.NONE)] = Flag.UNFAMILIAR
        flagged = flag != Flag.NONE
        restart = observations.restart | flagged | np.append(self._broken, flagged)[:-1]

        if self.method.baseline and len(observations):
            # A baseline gives one score for the whole observation.
            shape = self._baseline(observations, restart)
            context = np.zeros_like(shape)
        moves_particles = self.method.update is Update.LANGEVIN and len(observations) > 0
        if moves_particles:
            others = context + sum_terms(observations.evidence)
            log_prior, log_belief, shape = self._move_particles(
                observations, others, restart, flagged
            )
        front_end = terms_of(observations.evidence)
        front_end = {name: term * self.method.heeds(name) for name, term in front_end.items()}
        evidence = stack_terms({"shape": shape, "context": context, **front_end})
        evidence[flagged] = 0

        log_likelihood = sum_terms(evidence)
        if not moves_particles:
            log_prior, log_belief = forward(self.chain, self._log_belief, log_likelihood, restart)
        log_prior[flagged] = log_belief[flagged] = -np.log(states)
        if len(observations):
            self._log_belief = log_belief[-1].copy()
            self._broken = bool(flagged[-1])
        return Estimates(
            time_s=observations.time_s,
            log_belief=log_belief,
            log_prior=log_prior,
            log_likelihood=log_likelihood,
            evidence=evidence,
            noise=observations.noise,
            flag=flag,
            restart=restart,
            details=observations.details,
            states=self.model.states,
            threshold=self.settings.threshold,
        )

    def particle_paths(self, observation: Observations, log_prior: np.ndarray) -> np.ndarray:
        """Under `gbf-langevin`, the latents that it steps through for one observation."""
        others = self.likelihoods(observation).context + sum_terms(observation.evidence)
        informed = normalise(log_prior + others)
        return self.updates.run(lambda updates: updates.langevin.paths(observation, informed))

    def likelihoods(self, observations: Observations) -> Likelihoods:
        return self.updates.run(lambda updates: updates.gbf(observations))

    def _baseline(self, observations: Observations, restart: np.ndarray) -> np.ndarray:
        scores = self.updates.run(lambda updates: updates.baseline(observations))
        if self.method.update is Update.KALMAN:
            scores = KALMAN_SCALE * self._kalman(scores, restart)
        if self.method.calibration_row is None:
            return scores
        calibration = self.model.baselines.calibration[self.method.calibration_row].numpy()
        return scores / calibration[0] + calibration[1:]

    def _langevin(self, observations: Observations, log_prior: np.ndarray) -> np.ndarray:
        return self.updates.run(lambda updates: updates.langevin(observations, log_prior))

    def _move_particles(
        self,
        observations: Observations,
        others: np.ndarray,
        restart: np.ndarray,
        flagged: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(T, K) log priors, log beliefs and the shape term, given the sum of the other terms.

        The particles give the belief itself, so the shape term is the log of its ratio to the
        prior that they were given. Stretches between restarts advance side by side.
        """
        log_prior, log_belief, shape = np.zeros((3, *others.shape))
        starts = np.append(True, restart[1:])
        continues = np.append(~starts[1:], False)
        no_evidence = np.zeros_like(others[:1])
        rows = np.flatnonzero(starts & ~flagged)
        while len(rows):
            for row in rows.tolist():
                previous = log_belief[row - 1] if row else self._log_belief
                log_prior[row] = forward(self.chain, previous, no_evidence, restart[row:])[0]
            informed = normalise(log_prior[rows] + others[rows])
            log_belief[rows] = self._langevin(observations[rows], informed)
            shape[rows] = log_belief[rows] - informed
            rows = rows[continues[rows]] + 1
        return log_prior, log_belief, shape
