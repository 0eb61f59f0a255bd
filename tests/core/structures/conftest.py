import numpy as np
import pytest

from beliefscope.core import StructureModel
from beliefscope.core.structures.simulate.rig import shake
from beliefscope.core.structures.simulate.shaking import synthetic

PARAMETERS = (1.05, 0.5, 0.8)


@pytest.fixture(scope="session")
def frame_model():
    return StructureModel.load()


@pytest.fixture(scope="session")
def shaken():
    """Ten seconds of a frame, and of an earthquake, that no model was trained on."""
    return shake(synthetic(500, 10), np.random.default_rng(0), PARAMETERS)
