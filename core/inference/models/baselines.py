"""What the paper's other methods need: a plain network, a linear model, and their calibration."""

import torch
from torch import Tensor, nn

from beliefscope.core.inference.settings import METHODS

from .cvae import Cvae


class Baselines(nn.Module):
    projection: Tensor  # (F, K) R^-1 H', for the CVAE's digest ~ N(H' one-hot, R)
    information: Tensor  # (K, K) H R^-1 H'
    calibration: Tensor  # a row for each calibrated method: its temperature, and K biases

    def __init__(self, cvae: Cvae) -> None:
        super().__init__()
        states = cvae.shape.states
        side = cvae.shape.side
        features = cvae.feature_count
        # From features to log likelihoods, up to a term that all states share.
        self.network = (
            _convolutional(side, states) if side else _dense(features, cvae.shape.hidden, states)
        )
        # A Gaussian decoder's model is all trained on clean values, so it needs no second one.
        self.clean = None if cvae.shape.bank else _dense(features, cvae.shape.hidden, states)
        self.register_buffer("projection", torch.zeros(cvae.digest_count, states))
        self.register_buffer("information", torch.zeros(states, states))
        rows = sum(method.calibration_row is not None for method in METHODS.values())
        self.register_buffer("calibration", torch.eye(1, 1 + states).repeat(rows, 1))


def _dense(features: int, hidden: int, states: int) -> nn.Sequential:
    """About as large as the CVAE's encoder and decoder together."""
    return nn.Sequential(
        *(nn.Linear(features, 2 * hidden), nn.ReLU(), nn.Dropout(0.1)),
        *(nn.Linear(2 * hidden, 2 * hidden), nn.ReLU(), nn.Dropout(0.1)),
        *(nn.Linear(2 * hidden, hidden), nn.ReLU()),
        nn.Linear(hidden, states),
    )


def _convolutional(side: int, states: int) -> nn.Sequential:
    def layer(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]

    network = nn.Sequential(
        *(nn.Unflatten(1, (1, side, side)), nn.PixelUnshuffle(2)),
        *(*layer(4, 32), *layer(32, 32), nn.MaxPool2d(2)),
        *(*layer(32, 64), *layer(64, 64), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(64 * (side // 8) ** 2, states)),
    )
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
