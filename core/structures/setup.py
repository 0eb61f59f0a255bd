"""The simulated frame as an observer knows it: its joints, its sensors, and what may vary."""

import numpy as np

from .record import Channel, Parameter

PLAN = [(0, 0), (7.5, 0), (15, 0), (15, 5), (7.5, 5), (0, 5)]
STOREY = 3.2
JOINTS = np.array([(x, y, level * STOREY) for level in range(3) for x, y in PLAN])
BEAMS = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0), (1, 4)]  # of each floor, in the plan
MEMBERS = [(j, j + 6) for j in range(12)] + [(a + f, b + f) for f in (6, 12) for a, b in BEAMS]

SENSOR_JOINTS = [6, 8, 10, 13, 15]  # 7, 9, 11, 14 and 16, as the benchmark numbers them
RATE_HZ, NOISE = 100, 0.05  # the noise is a share of each channel's RMS
INPUTS = (Channel("ground", "m/s2"),)
RESPONSES = tuple(Channel(f"joint{j + 1}_{axis}", "m/s2") for j in SENSOR_JOINTS for axis in "xy")
PARAMETERS = (
    Parameter("modulus", "Young's modulus", 0.95, 1.25),  # times 210 GPa
    Parameter("stiffness", "Link stiffness", 0.25, 1.0),  # times 2e8
    Parameter("amplitude", "Shaking", 0.5, 1.5),  # times the record that the filter is given
)
USUAL = (1.2, 0.3, 1.0)  # the paper-like frame's
