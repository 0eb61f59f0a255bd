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

from .kalman import FARTHEST, System
from .modes import Modes
from .transition import Network, roll_back, roll_out

DEGREE, EXPORT_DEGREE = 2, 5  # in the parameters: of each weight, and of the matrices that result
# How far a unit step of the optimiser moves each weight, since their effects differ a hundredfold.
PACES = {"frequency": 0.05, "damping": 3.0, "drive": 0.3, "shapes": 0.3, "grip": 0.1}
PACES |= {"stretch": 1.0, "reach": 1.0, "lag": 0.01, "direct": 0.1, "lead": 0.01, "first": 1.0}
PACES |= {"loose": 0.3}
BACKBONE = ("frequency", "damping", "drive", "shapes", "direct")


class Size(NamedTuple):
    inputs: int
    orders: tuple[int, ...]  # of each channel: 0 displacement, 1 velocity, 2 acceleration
    modes: int
    springs: int
    units: int  # in each of the network's two hidden layers
    parameters: int = 0  # each from -1 to 1

    @property
    def states(self) -> int:
        return self.springs + self.modes * (3 if self.units else 2)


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
        self.size, m, k, width = size, size.modes, size.springs, size.states + size.inputs + 1
        channels, terms = len(size.orders), len(powers_of(size.parameters, DEGREE))
        shapes = {
            "frequency": (m,),
            "damping": (m,),
            "drive": (m, size.inputs),
            "shapes": (channels, m),
            "grip": (m, k),
            "stretch": (k, m),
            "reach": (k,),
            "lag": (channels, m),  # what each channel has of the modes' velocities, out of phase
            "direct": (channels, size.inputs + 1),  # and of modes too high to be kept
            "lead": (m, size.inputs),  # the input's clock may run a little ahead of the response's
            "loose": (channels, k + m * bool(size.units)),  # for channels of unknown order
            "first": (size.units, width),
        }
        self.weights = nn.ParameterDict(
            {name: torch.zeros(terms, *shape) for name, shape in shapes.items()}
        )
        self.hidden = nn.Parameter(torch.randn(size.units, size.units) / max(size.units, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(size.units))
        self.out = nn.Parameter(torch.zeros(m * bool(size.units), size.units))
        self.gains = nn.Buffer(torch.zeros(size.parameters))  # of the input's logarithm

    @torch.no_grad()
    def start_from(self, modes: list[Modes], at: Tensor, gains: Tensor) -> None:
        """Fit the backbone to these modes, each at its parameters. The rest starts nearly idle."""
        size, fit = self.size, torch.linalg.pinv(terms_at(at, DEGREE).double())
        for name in BACKBONE:
            values = torch.from_numpy(np.array([getattr(each, name) for each in modes]))
            values = values.log() if name in BACKBONE[:2] else values
            self.weights[name].copy_(torch.tensordot(fit, values, 1) / PACES[name])
        self.gains.copy_(gains)
        strength = torch.from_numpy(modes[0].strength ** 0.25)
        owner = torch.searchsorted(
            (strength / strength.sum()).cumsum(0), (torch.arange(size.springs) + 0.5) / size.springs
        )
        own = torch.eye(size.modes)[owner]
        self.weights["stretch"][0] = own + 0.3 * torch.randn_like(own) * strength / strength.max()
        self.weights["reach"][0] = torch.rand(size.springs) * 2.5 - 1
        self.weights["grip"][0] = 0.01 * own.T / PACES["grip"]
        self.weights["first"][0].normal_(0, 1 / size.states**0.5)[:, -1].normal_()

    def fix_backbone(self) -> None:
        for name in (*BACKBONE, "lag", "lead"):
            self.weights[name].requires_grad_(False)

    def matrices(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, p) parameters: the transition's matrix, and the readouts', both over s.

        The readouts are each channel's own order, then its displacement and its velocity, in the
        channel's scale and per sample, and then a.
        """
        size, terms = self.size, terms_at(parameters, DEGREE)
        w = {n: torch.tensordot(terms, each, 1) * PACES[n] for n, each in self.weights.items()}
        parts = [size.springs, size.modes, size.modes, len(self.out), size.inputs, 1]
        s = torch.eye(sum(parts), dtype=terms.dtype).expand(len(terms), -1, -1)
        h, a, b, f, u, one = s.split(parts, dim=1)
        u = u * (parameters @ self.gains).exp()[:, None, None]
        omega, zeta = w["frequency"].exp()[..., None], w["damping"].exp().clamp(max=0.9)[..., None]
        force = w["drive"] @ u - w["grip"] @ h + (f if size.units else 0)
        a_struck, b_struck = a + omega * (w["lead"] @ u), b + omega * force
        root, decay = (1 - zeta**2).sqrt(), (-zeta * omega).exp()
        cos, sin = decay * (omega * root).cos(), decay * (omega * root).sin() / root
        a_next = cos * a_struck + sin * (b_struck + zeta * a_struck)
        b_next = cos * b_struck - sin * (a_struck + zeta * b_struck)
        stretch = (w["reach"].exp()[..., None] * w["stretch"]) @ (a_next - a)
        seen = torch.cat([h, a_next, b_next, 0 * f, u, one], dim=1)
        moves = torch.cat([stretch, a_next, b_next, 0 * f, w["first"] @ seen], dim=1)

        # Blows at the sample times leave out the static give of what lies above half the rate.
        a, velocity = a + (1 - omega / 2 / (omega / 2).tan()) * force, b + omega * force / 2
        motions = torch.stack([a, velocity, force - a - 2 * zeta * velocity])
        orders = torch.tensor(size.orders)
        own = torch.einsum("bcm,cbms->bcs", w["shapes"], motions[orders])
        own = own + w["lag"] @ velocity + w["direct"] @ torch.cat([u, one], dim=1)
        own = own + (orders == UNKNOWN)[:, None] * w["loose"] @ torch.cat([h, f], dim=1)
        lower = [
            w["shapes"] * omega.mT ** (order - orders[:, None] % 3) @ motions[order]
            for order in (0, 1)
        ]
        return moves, torch.cat([own, *lower, a], dim=1)

    def roll_out(self, moves: Tensor, starts: Tensor, inputs: Tensor) -> Tensor:
        """From (B, S, n) states through (B, S, T, inputs), to the s of each of those T steps."""
        path: Tensor = _RollOut.apply(moves, starts, inputs, *self._network())
        return path

    def _network(self) -> tuple[Tensor, Tensor, Tensor, int]:
        return self.hidden, self.bias, self.out / max(self.size.units, 1), self.size.springs

    @torch.no_grad()
    def system(self, process: np.ndarray, sensors: np.ndarray, at: Tensor | None = None) -> System:
        """For the Kalman filter. With `at`, the parameters are known, and are not in its state."""
        free = self.size.parameters * (at is None)
        if at is None:
            axis = FARTHEST * torch.cos(torch.linspace(0, torch.pi, EXPORT_DEGREE + 2))
            at = torch.tensor([*itertools.product(axis.tolist(), repeat=free)]).reshape(
                len(axis) ** free, free
            )
        fit = torch.linalg.pinv(terms_at(at[:, :free].double(), EXPORT_DEGREE))
        moves, reads = (
            torch.tensordot(fit, m.double(), 1).numpy() for m in self.matrices(at.to(self.gains))
        )
        network = _compiled(*self._network(), np.float64)
        return System(moves, reads, powers_of(free, EXPORT_DEGREE), network, process, sensors)


def _compiled(hidden: Tensor, bias: Tensor, out: Tensor, springs: int, kind: Any) -> Network:
    arrays = [layer.detach().numpy().astype(kind) for layer in (hidden, bias, out)]
    return Network(arrays[0], arrays[1], arrays[2], springs)


class _RollOut(torch.autograd.Function):
    """The steps in order are compiled. The weights' gradients are then a few large products."""

    @staticmethod
    def forward(ctx: Any, moves: Tensor, starts: Tensor, inputs: Tensor, *rest: Any) -> Tensor:
        hidden, bias, out, springs = rest
        ctx.network = _compiled(hidden, bias, out, springs, moves.detach().numpy().dtype)
        ctx.moves, size = moves.detach().contiguous().numpy(), starts.shape[-1]
        path = inputs.new_ones(*inputs.shape[:3], moves.shape[-1])
        path[:, :, 0, :size], path[..., size:-1] = starts, inputs
        shape = *inputs.shape[:2], inputs.shape[2] - 1, 2 * (len(bias) + springs)
        ctx.traces = inputs.new_empty(shape)
        roll_out(ctx.network, ctx.moves, path.numpy(), ctx.traces.numpy())
        ctx.save_for_backward(path)
        return path

    @staticmethod
    def backward(ctx: Any, by_path: Tensor) -> tuple[Tensor | None, ...]:
        (path,), traces, units = ctx.saved_tensors, ctx.traces, len(ctx.network.bias)
        size = ctx.moves.shape[1] - units
        by_state = by_path[..., :size].clone(memory_format=torch.contiguous_format)
        by_y, by_second = (path.new_empty(*traces.shape[:3], n) for n in (size + units, units))
        arrays = (each.numpy() for each in (traces, by_state, by_y, by_second))
        roll_back(ctx.network, ctx.moves, *arrays)
        by_out = by_state[:, :, 1:, size - len(ctx.network.out) :].flatten(0, 2)
        by_second, traces = by_second.flatten(0, 2), traces.flatten(0, 2)
        return (
            by_y.flatten(1, 2).mT @ path[:, :, :-1].flatten(1, 2),
            *(by_state[:, :, 0], None),
            *(by_second.T @ traces[:, :units], by_second.sum(dim=0)),
            *(by_out.T @ traces[:, units : 2 * units], None),
        )
