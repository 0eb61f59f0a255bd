"""A trained model of discrete states."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from beliefscope.core.inference.recursion import Chain

from .baselines import Baselines
from .cvae import Cvae, CvaeShape
from .file import Arrays, Saveable, read_model, under
from .gaussian import GaussianCvae
from .student import StudentCvae


@dataclass(frozen=True, eq=False)
class Model(Saveable):
    domain: str
    states: tuple[str, ...]
    cvae: Cvae  # on the CPU; a filter keeps its own copy on its device
    baselines: Baselines
    chain: Chain
    least_familiarity: float  # an observation whose log evidence is lower is flagged
    front_end: dict[str, Any]  # the domain's settings
    front_end_weights: dict[str, Tensor]
    training: dict[str, Any]  # what it was trained on, and how it scored on held-out recordings

    @classmethod
    def load(cls, path: Path, domain: str | None = None) -> "Model":
        description, arrays = read_model(path, domain)

        def part(prefix: str) -> dict[str, Tensor]:
            return {name: torch.from_numpy(each) for name, each in under(prefix, arrays).items()}

        shape = CvaeShape(**description["shape"])
        cvae = GaussianCvae(shape) if shape.bank else StudentCvae(shape)
        baselines = Baselines(cvae)
        for prefix, module in (("cvae", cvae), ("baselines", baselines)):
            module.eval().requires_grad_(False).load_state_dict(part(prefix))
        return cls(
            domain=description["domain"],
            states=tuple(description["states"]),
            cvae=cvae,
            baselines=baselines,
            chain=Chain(**under("chain", arrays)),
            least_familiarity=description["least_familiarity"],
            front_end=description["front_end"],
            front_end_weights=part("front_end"),
            training=description["training"],
        )

    def _contents(self) -> tuple[dict[str, Any], Arrays]:
        description = {
            "domain": self.domain,
            "states": self.states,
            "shape": asdict(self.cvae.shape),
            "least_familiarity": self.least_familiarity,
            "front_end": self.front_end,
            "training": self.training,
        }
        parts = {
            "cvae": self.cvae.state_dict(),
            "baselines": self.baselines.state_dict(),
            "chain": {
                name: torch.from_numpy(array) for name, array in self.chain._asdict().items()
            },
            "front_end": self.front_end_weights,
        }
        return description, {
            f"{prefix}.{name}": tensor.cpu().numpy()
            for prefix, part in parts.items()
            for name, tensor in part.items()
        }
