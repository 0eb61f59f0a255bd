"""A structure's learned dynamics: modes, hysteretic springs and a network, as torch parameters.

The state is [springs h, modal displacements a, modal velocities b, network forces f]. Each sample,
the force F = drive u - grip h + f strikes the modes, which then swing freely and exactly:

    [a, b]+ = exp([[0, w], [-w, -2 z w]]) [a, b + w F]
    h+ = Bouc-Wen(h, stretch (a+ - a)),        f+ = network(h, a+, b+, u)

That is the leapfrog scheme with its linear part solved, so it is symplectic, stable at any
frequency, and shifts none. Displacement, velocity and acceleration come from the same a and b,
which is why the first two can be recovered from the third with no example of them.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from beliefscope.core.structures.record import UNKNOWN

from .modes import Modes
from .statespace import FARTHEST, System
from .transition import Network, roll_back, roll_out

DEGREE = 2  # of each weight, as a polynomial in the parameters
EXPORT_DEGREE = 5  # of the matrices that result
MOST_DAMPING = 0.9
# How far a unit step of the optimiser moves each weight, since their effects differ a hundredfold.
# Model files hold the weights by these names.
STEP_SIZES = {
    "frequency": 0.05,  # log omega
    "damping": 3.0,  # log zeta
    "drive": 0.3,  # the participation factors
    "shapes": 0.3,
    "grip": 0.1,  # each spring's force on each mode
    "stretch": 1.0,  # each spring's stretch by each mode
    "reach": 1.0,  # the log of a factor on that, which sets where the spring yields
    "lag": 0.01,  # what each channel has of the modes' velocities, out of phase
    "direct": 0.1,  # and of modes too high to be kept: the feedthrough
    "lead": 0.01,  # the input's clock may run a little ahead of the response's
    "loose": 0.3,  # what a channel of unknown order has of the springs and the network
    "first": 1.0,  # the network's first layer
}


class Size(NamedTuple):
    inputs: int
    orders: tuple[int, ...]  # of each channel: 0 displacement, 1 velocity, 2 acceleration
    modes: int
    springs: int
    units: int  # in each of the network's two hidden layers
    parameters: int = 0  # each from -1 to 1

    @property
    def states(self) -> int:
        return self.springs + 2 * self.modes + self.forces

    @property
    def forces(self) -> int:
        """The network, if there is one, has a force on each mode."""
        return self.modes if self.units else 0


def powers_of(parameters: int, degree: int) -> np.ndarray:
    """(terms, parameters), starting with the constant term."""
    every = itertools.product(range(degree + 1), repeat=parameters)
    terms = [each for each in every if sum(each) <= degree]
    return np.array(terms, np.int64).reshape(len(terms), parameters)


def terms_at(parameters: Tensor, degree: int) -> Tensor:
    powers = torch.from_numpy(powers_of(parameters.shape[1], degree))
    return (parameters[:, None] ** powers).prod(dim=-1)


class Dynamics(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        channels = len(size.orders)
        terms = len(powers_of(size.parameters, DEGREE))
        shapes = {
            "frequency": (size.modes,),
            "damping": (size.modes,),
            "drive": (size.modes, size.inputs),
            "shapes": (channels, size.modes),
            "grip": (size.modes, size.springs),
            "stretch": (size.springs, size.modes),
            "reach": (size.springs,),
            "lag": (channels, size.modes),
            "direct": (channels, size.inputs + 1),
            "lead": (size.modes, size.inputs),
            "loose": (channels, size.springs + size.forces),
            "first": (size.units, size.states + size.inputs + 1),
        }
        self.weights = nn.ParameterDict(
            {name: torch.zeros(terms, *shape) for name, shape in shapes.items()}
        )
        self.hidden = nn.Parameter(torch.randn(size.units, size.units) / max(size.units, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(size.units))
        self.out = nn.Parameter(torch.zeros(size.forces, size.units))
        self.gains = nn.Buffer(torch.zeros(size.parameters))  # of the input's logarithm

    @torch.no_grad()
    def start_from(self, modes: list[Modes], at: Tensor, gains: Tensor) -> None:
        """Fit the backbone to these modes, each at its parameters. The rest starts nearly idle."""
        size = self.size
        fit = torch.linalg.pinv(terms_at(at, DEGREE).double())
        omega, zeta, participation, shapes, feedthrough, share = (
            torch.from_numpy(np.array(field)) for field in zip(*modes, strict=True)
        )
        backbone = {
            "frequency": omega.log(),
            "damping": zeta.log(),
            "drive": participation,
            "shapes": shapes,
            "direct": feedthrough,
        }
        for name, values in backbone.items():
            self.weights[name].copy_(torch.tensordot(fit, values, 1) / STEP_SIZES[name])
        self.gains.copy_(gains)

        # Each spring starts on one mode, and the stronger modes get more of them.
        strength = torch.from_numpy(share[0].numpy() ** 0.25)
        places = (torch.arange(size.springs) + 0.5) / size.springs
        owner = torch.searchsorted((strength / strength.sum()).cumsum(0), places)
        own = torch.eye(size.modes)[owner]
        self.weights["stretch"][0] = own + 0.3 * torch.randn_like(own) * strength / strength.max()
        self.weights["reach"][0] = torch.rand(size.springs) * 2.5 - 1
        self.weights["grip"][0] = 0.01 * own.T / STEP_SIZES["grip"]
        self.weights["first"][0].normal_(0, 1 / size.states**0.5)[:, -1].normal_()

    def fix_backbone(self) -> None:
        for name in ("frequency", "damping", "drive", "shapes", "direct", "lag", "lead"):
            self.weights[name].requires_grad_(False)

    def matrices(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, p) parameters: the transition's matrix, and the readouts', both over s.

        The readouts are each channel's own order, then its displacement and its velocity, in the
        channel's scale and per sample, and then a.
        """
        size = self.size
        terms = terms_at(parameters, DEGREE)
        w = {
            name: torch.tensordot(terms, coefficients, 1) * STEP_SIZES[name]
            for name, coefficients in self.weights.items()
        }
        omega = w["frequency"].exp()[..., None]
        zeta = w["damping"].exp().clamp(max=MOST_DAMPING)[..., None]

        # All below is linear in s, so each quantity is held as its (B, rows, len(s)) coefficients.
        parts = [size.springs, size.modes, size.modes, size.forces, size.inputs, 1]
        s = torch.eye(sum(parts), dtype=terms.dtype).expand(len(terms), -1, -1)
        h, a, b, f, u, one = s.split(parts, dim=1)
        u = u * (parameters @ self.gains).exp()[:, None, None]
        force = w["drive"] @ u - w["grip"] @ h + (f if size.units else 0)
        a_struck = a + omega * (w["lead"] @ u)
        b_struck = b + omega * force
        a_next, b_next = _free_vibration(a_struck, b_struck, omega, zeta)
        stretch = (w["reach"].exp()[..., None] * w["stretch"]) @ (a_next - a)
        no_force = torch.zeros_like(f)
        first_layer = w["first"] @ torch.cat([h, a_next, b_next, no_force, u, one], dim=1)
        transition = torch.cat([stretch, a_next, b_next, no_force, first_layer], dim=1)

        # Blows at the sample times leave out the static give of what lies above half the rate.
        displacement = a + (1 - omega / 2 / (omega / 2).tan()) * force
        velocity = b + omega * force / 2
        acceleration = force - displacement - 2 * zeta * velocity
        motions = torch.stack([displacement, velocity, acceleration])
        orders = torch.tensor(size.orders)
        channels = torch.einsum("bcm,cbms->bcs", w["shapes"], motions[orders])
        channels = channels + w["lag"] @ velocity + w["direct"] @ torch.cat([u, one], dim=1)
        loose = torch.where((orders == UNKNOWN)[:, None], w["loose"], 0)
        channels = channels + loose @ torch.cat([h, f], dim=1)
        hidden = [
            w["shapes"] * omega.mT ** (order - orders[:, None] % 3) @ motions[order]
            for order in (0, 1)
        ]
        return transition, torch.cat([channels, *hidden, displacement], dim=1)

    def roll_out(self, transition: Tensor, starts: Tensor, inputs: Tensor) -> Tensor:
        """From (B, S, n) states through (B, S, T, inputs), to the s of each of those T steps."""
        path: Tensor = _RollOut.apply(transition, starts, inputs, *self._network())
        return path

    def _network(self) -> tuple[Tensor, Tensor, Tensor, int]:
        return self.hidden, self.bias, self.out / max(self.size.units, 1), self.size.springs

    @torch.no_grad()
    def system(self, process: np.ndarray, sensors: np.ndarray, at: Tensor | None = None) -> System:
        """For the Kalman filter. With `at`, the parameters are known, and are not in its state."""
        free = self.size.parameters if at is None else 0
        if at is None:  # a polynomial is best fitted at Chebyshev's points
            axis = FARTHEST * torch.cos(torch.linspace(0, torch.pi, EXPORT_DEGREE + 2))
            points = list(itertools.product(axis.tolist(), repeat=free))
            at = torch.tensor(points).reshape(len(points), free)
        fit = torch.linalg.pinv(terms_at(at[:, :free].double(), EXPORT_DEGREE))
        matrices = self.matrices(at.to(self.gains))
        transition, readout = (torch.tensordot(fit, each.double(), 1).numpy() for each in matrices)
        network = _compiled(*self._network(), np.float64)
        powers = powers_of(free, EXPORT_DEGREE)
        return System(transition, readout, powers, network, process, sensors)


def _free_vibration(a: Tensor, b: Tensor, omega: Tensor, zeta: Tensor) -> tuple[Tensor, Tensor]:
    """An underdamped mode's displacement and scaled velocity, one sample later."""
    root = (1 - zeta**2).sqrt()  # the damped frequency over omega
    decay = (-zeta * omega).exp()
    cos = decay * (omega * root).cos()
    sin = decay * (omega * root).sin() / root
    return cos * a + sin * (b + zeta * a), cos * b - sin * (a + zeta * b)


def _compiled(hidden: Tensor, bias: Tensor, out: Tensor, springs: int, kind: Any) -> Network:
    arrays = [layer.detach().numpy().astype(kind) for layer in (hidden, bias, out)]
    return Network(arrays[0], arrays[1], arrays[2], springs)


class _RollOut(torch.autograd.Function):
    """The steps in order are compiled. The weights' gradients are then a few large products."""

    @staticmethod
    def forward(ctx: Any, transition: Tensor, starts: Tensor, inputs: Tensor, *rest: Any) -> Tensor:
        hidden, bias, out, springs = rest
        ctx.network = _compiled(hidden, bias, out, springs, transition.detach().numpy().dtype)
        ctx.transition = transition.detach().contiguous().numpy()
        size = starts.shape[-1]
        path = inputs.new_ones(*inputs.shape[:3], transition.shape[-1])
        path[:, :, 0, :size] = starts
        path[..., size:-1] = inputs
        shape = *inputs.shape[:2], inputs.shape[2] - 1, 2 * (len(bias) + springs)
        ctx.traces = inputs.new_empty(shape)
        roll_out(ctx.network, ctx.transition, path.numpy(), ctx.traces.numpy())
        ctx.save_for_backward(path)
        return path

    @staticmethod
    def backward(ctx: Any, by_path: Tensor) -> tuple[Tensor | None, ...]:
        (path,) = ctx.saved_tensors
        traces = ctx.traces
        units = len(ctx.network.bias)
        size = ctx.transition.shape[1] - units
        by_state = by_path[..., :size].clone(memory_format=torch.contiguous_format)
        by_y, by_second = (path.new_empty(*traces.shape[:3], n) for n in (size + units, units))
        arrays = (each.numpy() for each in (traces, by_state, by_y, by_second))
        roll_back(ctx.network, ctx.transition, *arrays)
        by_transition = by_y.flatten(1, 2).mT @ path[:, :, :-1].flatten(1, 2)
        by_starts = by_state[:, :, 0]
        by_forces = by_state[:, :, 1:, size - len(ctx.network.out) :].flatten(0, 2)
        by_second = by_second.flatten(0, 2)
        activations = traces.flatten(0, 2)
        by_hidden = by_second.T @ activations[:, :units]
        by_bias = by_second.sum(dim=0)
        by_out = by_forces.T @ activations[:, units : 2 * units]
        return by_transition, by_starts, None, by_hidden, by_bias, by_out, None
