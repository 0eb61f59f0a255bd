"""Each method's measurement update: observations in, log likelihoods out."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.gpu import placed
from beliefscope.core.inference.models.cvae import Inputs, columns_of
from beliefscope.core.inference.models.gaussian import GaussianCvae
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import METHODS, FilterSettings, Update
from beliefscope.core.inference.tables import Observations

from .bank import BankSampler
from .importance import ImportanceSampler, Likelihoods
from .langevin import LangevinSampler

ROWS_AT_ONCE = {"cpu": 512, "cuda": 8192}


class Updates:
    """A model's networks on a device, set up for one method when first used. None has a memory."""

    def __init__(self, model: Model, settings: FilterSettings, device: torch.device) -> None:
        self._model = model
        self._settings = settings
        self._device = device
        self._method = METHODS[settings.method]
        self._cvae = placed(model.cvae, device)

    @cached_property
    def gbf(self) -> Callable[[Observations], Likelihoods]:
        """Every method relies on it to tell when an observation is unfamiliar."""
        settings = self._settings
        if isinstance(self._cvae, GaussianCvae):
            return BankSampler(self._cvae, placed(self._model.baselines.network, self._device))
        own = self._method.update is Update.IMPORTANCE and not self._method.baseline
        particles = settings.particle_count if own else FilterSettings().particle_count
        return ImportanceSampler(self._cvae, particles, settings.seed)

    @cached_property
    def langevin(self) -> LangevinSampler:
        return LangevinSampler(self._cvae, self._settings.particle_count, self._settings.seed)

    @cached_property
    def baseline(self) -> Callable[[Observations], np.ndarray]:
        """A baseline's (T, K) scores, before any calibration."""
        cvae = self._cvae
        settings = self._settings
        update = self._method.update
        if update in (Update.IMPORTANCE, Update.ELBO):
            bound = update is Update.ELBO
            sampler = ImportanceSampler(cvae, settings.particle_count, settings.seed, bound)
            return lambda observations: sampler(observations).total
        baselines = placed(self._model.baselines, self._device)
        network = baselines.network
        if update is Update.CLEAN_NETWORK and baselines.clean:
            network = baselines.clean

        def scores(*columns: Tensor) -> Tensor:
            if update is Update.KALMAN:
                return cvae.digest(Inputs(*columns)) @ baselines.projection
            return network(cvae.features(Inputs(*columns)))

        run = BatchRunner(scores, self._device, ROWS_AT_ONCE[self._device.type])
        return lambda observations: run(*columns_of(observations)).astype(np.float64)
