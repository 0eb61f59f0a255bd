"""The three networks of the ECG's front end, as a model file holds them."""

from functools import lru_cache
from typing import NamedTuple

import torch

from beliefscope.core.ecg.beats.detector import WaveNetwork
from beliefscope.core.ecg.beats.reader import BeatReader
from beliefscope.core.ecg.beats.windows import LEFT, LENGTH
from beliefscope.core.ecg.resampling import CUTOFF_HZ, RATE_HZ
from beliefscope.core.ecg.rhythm.network import RhythmNetwork
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.models.file import read_model, under
from beliefscope.core.inference.models.model import Model
from beliefscope.core.paths import ASSETS

# What a model file records of the front end that its networks were trained behind.
SETTINGS = {"version": 3, "rate_hz": RATE_HZ, "cutoff_hz": CUTOFF_HZ, "window": [LEFT, LENGTH]}
WITHOUT_RHYTHMS = SETTINGS | {"version": 2}


class Networks(NamedTuple):
    waves: WaveNetwork
    reader: BeatReader
    rhythm: RhythmNetwork

    @classmethod
    @lru_cache(8)
    def of(cls, model: Model) -> "Networks":
        """They are shared, so copy one before changing it."""
        if model.front_end not in (SETTINGS, WITHOUT_RHYTHMS):
            raise BeliefscopeError("This model needs another ECG front end. Upgrade Beliefscope.")
        weights = model.front_end_weights
        if model.front_end == WITHOUT_RHYTHMS:
            weights = _completed(weights)
        networks = cls(WaveNetwork(), BeatReader(), RhythmNetwork())
        together = torch.nn.ModuleDict(networks._asdict())
        together.load_state_dict(weights)
        together.eval()
        return networks

    def weights(self) -> dict[str, torch.Tensor]:
        return {k: v.cpu() for k, v in torch.nn.ModuleDict(self._asdict()).state_dict().items()}


def _completed(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """An earlier model keeps its reader, and takes the other networks from the shipped one."""
    shipped = under("front_end", read_model(ASSETS / "ecg.safetensors")[1])
    shipped["reader.from_waves.weight"][:] = 0
    return {name: weights.get(name, torch.from_numpy(array)) for name, array in shipped.items()}
