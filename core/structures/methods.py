"""What sets each of a structure's methods apart."""

from dataclasses import dataclass

from beliefscope.core.errors import BeliefscopeError


@dataclass(frozen=True)
class Method:
    markov: bool = False  # a Deep Markov Model, or else a Kalman filter
    modal: bool = True  # whether its latent states are modes, lowest first
    nonlinear: bool = False  # whether springs and a network are added to those
    physical: bool = False  # whether it takes them from a physical model, where there is one
    fixed_modes: bool = False  # whether training leaves them as they are
    steps: int = 5000  # of training
    joint_effort: float = 1.5  # the factor on those in the study with parameters


METHODS = {
    "neural-ekf": Method(nonlinear=True, joint_effort=4.0),
    "pgdmm": Method(markov=True, nonlinear=True, physical=True, fixed_modes=True),
    "dmm": Method(markov=True, modal=False),
    "kalman": Method(physical=True, steps=1000),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise BeliefscopeError(f"{name} is not for structures. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
