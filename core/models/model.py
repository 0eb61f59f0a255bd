"""A trained model, and its file: safetensors with a JSON description, never a pickle."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ..errors import BeliefscopeError
from ..files import replacing
from ..filtering.recursion import Chain
from .baselines import Baselines
from .cvae import Cvae, CvaeShape
from .gaussian import GaussianCvae
from .student import StudentCvae

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Model:
    domain: str
    states: tuple[str, ...]
    cvae: Cvae  # on the CPU; a filter keeps its own copy on its device
    baselines: Baselines
    chain: Chain
    least_familiarity: float  # an observation whose log evidence is lower is flagged
    front_end: dict[str, Any]  # the domain's settings
    front_end_weights: dict[str, Tensor]
    training: dict[str, Any]  # what it was trained on, and how it scored on held-out recordings

    @cached_property
    def fingerprint(self) -> str:
        return _digest(*self._contents())

    def save(self, path: Path) -> None:
        description, tensors = self._contents()
        metadata = {"beliefscope_model": description, "fingerprint": self.fingerprint}
        with replacing(path) as draft:
            draft.write_bytes(safetensors.torch.save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Model":
        if not path.is_file():
            raise BeliefscopeError(f"The model file {path} does not exist.")
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
            text = metadata["beliefscope_model"]
            tensors = safetensors.torch.load(path.read_bytes())
            description = json.loads(text)
            if description["format"] > FORMAT:
                raise BeliefscopeError(f"{path} is from a later Beliefscope. Upgrade to open it.")
            if metadata["fingerprint"] != _digest(text, tensors):
                raise ValueError("its checksum is wrong")
        except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise BeliefscopeError(
                f"{path} is damaged or is not a Beliefscope model ({error}). "
                "Copy or train it again."
            ) from error

        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        shape = CvaeShape(**description["shape"])
        cvae = GaussianCvae(shape) if shape.bank else StudentCvae(shape)
        baselines = Baselines(cvae)
        for prefix, module in (("cvae.", cvae), ("baselines.", baselines)):
            module.eval().requires_grad_(False).load_state_dict(part(prefix))
        return cls(
            domain=description["domain"],
            states=tuple(description["states"]),
            cvae=cvae,
            baselines=baselines,
            chain=Chain(**{name: t.numpy().copy() for name, t in part("chain.").items()}),
            least_familiarity=description["least_familiarity"],
            front_end=description["front_end"],
            front_end_weights=part("front_end."),
            training=description["training"],
        )

    def _contents(self) -> tuple[str, dict[str, Tensor]]:
        description = {
            "format": FORMAT,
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
        tensors = {
            f"{prefix}.{name}": tensor.cpu().contiguous()
            for prefix, part in parts.items()
            for name, tensor in part.items()
        }
        return json.dumps(description), tensors


def check_model_path(path: Path) -> None:
    """Raise unless a model can be saved there without replacing anything but a model."""
    try:
        if path.exists():
            with safetensors.safe_open(path, "pt") as file:
                (file.metadata() or {})["beliefscope_model"]
    except (OSError, KeyError, safetensors.SafetensorError):
        raise BeliefscopeError(f"{path} exists and is not a model. Choose another name.") from None
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BeliefscopeError(f"Cannot write in {folder}. Choose another place.")


def _digest(description: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name in sorted(tensors):
        digest.update(f"{name} {tuple(tensors[name].shape)}".encode())
        digest.update(tensors[name].reshape(-1).numpy().tobytes())
    return digest.hexdigest()[:16]
