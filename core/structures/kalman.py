"""The extended Kalman filter and the RTS smoother, as differentiable steps over any batch.

Whatever the model is, it comes here linearised: a mean, and its Jacobian.
Shapes: N states and M channels, after any leading axes.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Gaussian(NamedTuple):
    mean: Tensor  # (..., N)
    covariance: Tensor  # (..., N, N)

    @property
    def deviation(self) -> Tensor:
        return self.covariance.diagonal(dim1=-2, dim2=-1).sqrt()


class Linearised(NamedTuple):
    """A function at a belief's mean, and the variances of the noise that is added to it."""

    value: Tensor  # (..., outputs)
    jacobian: Tensor  # (..., outputs, N)
    noise: Tensor  # (..., outputs)


def propagate(belief: Gaussian, through: Linearised) -> Gaussian:
    """N(f(m), F P F' + Q): the prediction of the next state, or of a measurement."""
    spread = through.jacobian @ belief.covariance @ through.jacobian.mT
    return Gaussian(through.value, spread + through.noise.diag_embed())


def update(prior: Gaussian, sensor: Linearised, measured: Tensor) -> tuple[Gaussian, Tensor]:
    """The posterior, and the log likelihood of `measured`, in which NaN is a missing channel.

    The covariance is in Joseph's form, (I - K H) P (I - K H)' + K R K'. As a sum of two positive
    terms it stays positive under rounding, so no jitter is added.
    """
    present = measured.isfinite()
    # A missing channel is given no sensitivity, no surprise and unit noise, which changes nothing.
    jacobian, noise = sensor.jacobian * present[..., None], torch.where(present, sensor.noise, 1)
    surprise = torch.where(present, measured.nan_to_num() - sensor.value, 0)[..., None]
    cross = jacobian @ prior.covariance
    root = torch.linalg.cholesky(cross @ jacobian.mT + noise.diag_embed())
    solved = torch.cholesky_solve(torch.cat([cross, surprise], dim=-1), root)
    gain = solved[..., :-1].mT
    kept = torch.eye(gain.shape[-2]).to(gain) - gain @ jacobian
    covariance = kept @ prior.covariance @ kept.mT + (gain * noise[..., None, :]) @ gain.mT
    misfit = (surprise[..., 0] * solved[..., -1] + math.log(2 * math.pi) * present.to(gain)) / 2
    log_likelihood = -(misfit + root.diagonal(dim1=-2, dim2=-1).log()).sum(dim=-1)
    mean = prior.mean + (gain @ surprise)[..., 0]
    return Gaussian(mean, (covariance + covariance.mT) / 2), log_likelihood


def smooth(filtered: Gaussian, transition: Linearised, later: Gaussian) -> Gaussian:
    """One step back, from the smoothed belief that follows: G = P F' (F P F' + Q)^-1."""
    predicted = propagate(filtered, transition)
    root = torch.linalg.cholesky(predicted.covariance)
    gain = torch.cholesky_solve(transition.jacobian @ filtered.covariance, root).mT
    return Gaussian(
        filtered.mean + (gain @ (later.mean - predicted.mean)[..., None])[..., 0],
        filtered.covariance + gain @ (later.covariance - predicted.covariance) @ gain.mT,
    )
