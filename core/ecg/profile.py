"""The ECG's words, time scales and alarm limits."""

import numpy as np

from beliefscope.core.session.domains import Limit, Profile

from . import classes
from .simulate.noise import NOISE_KINDS

PAUSE = Limit("pause", "Pause", "s", 2.0, 1.5, 10, 0.1)
PROFILE = Profile(
    noun="beat",
    states=classes.STATES,
    titles=classes.TITLES,
    letters=classes.STATES,
    noise_kinds=NOISE_KINDS,
    match_s=classes.MATCH_S,
    latency_s=2.0,
    silence_s=2.4,  # a pause of 2 s, and the time that it takes to be sure of a beat
    cell_s=1.2,
    span_s=8.0,
    raw_s=np.inf,
    warm_up_s=150.0,
    conditions=classes.CONDITIONS,
    limits=(
        PAUSE,
        Limit("slow", "Low rate", "bpm", 40, 20, 100, 1),
        Limit("fast", "High rate", "bpm", 140, 80, 250, 1),
    ),
)
