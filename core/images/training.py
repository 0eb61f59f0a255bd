"""From a data set's clean training sequences to a model. No noise is added at any point."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.cvae import CvaeShape, Inputs
from beliefscope.core.inference.models.gaussian import GaussianCvae
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import Examples, Trainer
from beliefscope.core.inference.train.validation import (
    FAMILIAR_MARGIN,
    Recording,
    calibrate_baselines,
    least_familiarity,
)
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.progress import Progress
from beliefscope.core.session.card import describe_training

from .datasets import RATE_HZ, SIDE, stream
from .frontend import Darkness, ImageFrontEnd

# At an effort of one.
CVAE_STEPS = 3000
NETWORK_STEPS = 3000
BANK = 4096

ELBO_WEIGHT = 0.01
HELD_OUT = 0.1  # the last sequences, on which the baselines are calibrated
SETTINGS = {"version": 1}


def train(dataset: str, plan: TrainingPlan, progress: Progress) -> Model:
    source = stream(dataset, "train", plan.seed)
    device = choose_device(plan.device)
    labels = source.labels
    values = SIDE * SIDE
    assert labels
    split = round(len(labels.state) * (1 - HELD_OUT))
    darkness = Darkness.of(source.samples[:split].reshape(split, values))
    observations = ImageFrontEnd(darkness, values, RATE_HZ).feed(source.samples)
    training = observations[:split]
    state = labels.state[:split]
    no_noise = np.zeros_like(training.anchor)
    training = replace(training, anchor=no_noise, spread=no_noise)
    inputs = Inputs.of(training)
    states = len(labels.states)
    chain = Chain.estimate([state], states)
    everything = np.ones(split, bool)
    examples = Examples(training, state, np.zeros(split, int))
    trainer = Trainer(examples, everything, chain, plan.seed, device, "Training", progress)

    bank = min(plan.scaled(BANK) + 1, BANK)
    cvae = GaussianCvae(CvaeShape(states, values, 1, embedding=16, bank=bank, side=SIDE))
    cvae.survey(inputs.value)
    cvae = trainer.cvae(cvae, plan.scaled(CVAE_STEPS), ELBO_WEIGHT, batch=128)
    label = torch.from_numpy(state)
    cvae.fill_bank(inputs, label)
    own = cvae.each_state(cvae.encode(inputs)[0][:, :, None])[torch.arange(split), label, 0]
    redrawn = cvae.centre(inputs, own).clamp(0, 1).to(device)
    shifts = _shifts().to(device)

    def vary(pictures: Tensor, rows: Tensor) -> Tensor:
        """Half are faded toward the decoder's drawing of them, and all move by up to a pixel."""
        fade = (2 * torch.rand(len(rows), 1, device=device) - 1).clamp(min=0)
        moved = shifts[torch.randint(len(shifts), rows.shape, device=device)]
        return pad(pictures.lerp(redrawn[rows], fade), (1, 0)).gather(1, moved)

    baselines = trainer.baselines(cvae, plan.scaled(NETWORK_STEPS), batch=64, vary=vary)
    weights = {name: torch.from_numpy(array) for name, array in darkness._asdict().items()}
    model = Model("images", labels.states, cvae, baselines, chain, -np.inf, SETTINGS, weights, {})

    progress("Calibrating", 0)
    held_out = Recording(observations[split:], labels.state[split:])
    # Noise that the sensor's model explains costs half a nat a pixel, and is not unfamiliar.
    floor = min(least_familiarity([model], [held_out]), -(0.5 + FAMILIAR_MARGIN) * values)
    model = replace(model, least_familiarity=floor)
    calibrate_baselines(model, [model], [held_out])
    estimates = Filter(model, FilterSettings(device=plan.device)).step(held_out.observations)
    scores = Tally.of(estimates, labels, 0.1 / RATE_HZ, start_s=split / RATE_HZ).summary()
    facts = describe_training({fingerprint(source): source}, plan, model.states, state, 1, scores)
    return replace(model, training=facts | {"dataset": dataset})


def _shifts() -> Tensor:
    """(9, pixels) where each pixel comes from, counting from 1; 0 is beyond the edge."""
    places = pad(torch.arange(1, SIDE * SIDE + 1).view(SIDE, SIDE), (1, 1, 1, 1))
    return places.unfold(0, SIDE, 1).unfold(1, SIDE, 1).reshape(9, -1)
