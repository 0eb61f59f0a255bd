"""Each method's measurement update: observations in, log likelihoods out."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..models.cvae import Inputs
from ..models.gaussian import GaussianCvae
from ..models.model import Model
from .bank import BankSampler
from .device import BatchRunner
from .importance import ImportanceSampler, Likelihoods, columns_of
from .kalman import Kalman
from .langevin import LangevinSampler
from .recursion import Chain
from .settings import CALIBRATED, METHODS, FilterSettings
from .tables import Observations

KALMAN_SCALE = 6.0  # from the state's mean to a log likelihood, before calibration
ROWS_AT_ONCE = {"cpu": 512, "cuda": 8192}


class Updates:
    """A model's networks on a device, set up for one method."""

    def __init__(self, model: Model, settings: FilterSettings, device: torch.device) -> None:
        self._model, self._method, seed = model, settings.method, settings.seed
        cvae = copy.deepcopy(model.cvae).to(device)
        baselines = copy.deepcopy(model.baselines).to(device)
        particles = settings.particle_count
        own = particles if self._method in ("gbf", "cvae") else METHODS["gbf"].particles
        # Every method relies on `gbf` to tell when an observation is unfamiliar.
        self.gbf: Callable[[Observations], Likelihoods] = (
            BankSampler(cvae, baselines.network)
            if isinstance(cvae, GaussianCvae)
            else ImportanceSampler(cvae, own, seed)
        )
        self.langevin = (
            LangevinSampler(cvae, particles, seed) if self._method == "gbf-langevin" else None
        )

        def reader(head: Callable[[Inputs], Tensor]) -> Callable[[Observations], np.ndarray]:
            run = BatchRunner(
                lambda *columns: head(Inputs(*columns)),
                device,
                ROWS_AT_ONCE[device.type],
            )
            return lambda observations: run(*columns_of(observations)).astype(np.float64)

        if self._method in ("scale", "deepbayes"):
            sampler = ImportanceSampler(cvae, particles, seed, bound=self._method == "scale")
            self._scores: Callable[[Observations], np.ndarray] = lambda seen: sampler(seen).total
        elif self._method == "kalman":
            self._scores = reader(lambda inputs: cvae.digest(inputs) @ baselines.projection)
        else:
            network = (self._method == "nn-clean" and baselines.clean) or baselines.network
            self._scores = reader(lambda inputs: network(cvae.features(inputs)))

    def reset(self, chain: Chain) -> None:
        """The Kalman filter has a memory of its own."""
        if self._method == "kalman":
            self._kalman = Kalman(chain, self._model.baselines.information.double().numpy())

    def baseline(self, observations: Observations, restart: np.ndarray) -> np.ndarray:
        """(T, K) for a method among BASELINES, with whatever evidence the front end adds."""
        scores = self._scores(observations)
        if self._method not in CALIBRATED:
            return scores
        if self._method == "kalman":
            scores = KALMAN_SCALE * self._kalman(scores, restart)
        calibration = self._model.baselines.calibration[CALIBRATED.index(self._method)].numpy()
        return scores / calibration[0] + calibration[1:] + observations.added
