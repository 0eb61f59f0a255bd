"""A model's file: safetensors with a JSON description and a checksum, and never a pickle."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing

FORMAT = 1
MARK = "beliefscope_model"
Arrays = Mapping[str, np.ndarray]


class Saveable(ABC):
    """A trained model of any domain."""

    @cached_property
    def fingerprint(self) -> str:
        description, arrays = self._contents()
        return _digest(json.dumps({"format": FORMAT, **description}), arrays)

    def to_bytes(self) -> bytes:
        description, arrays = self._contents()
        text = json.dumps({"format": FORMAT, **description})
        plain = {name: np.require(array, requirements="C") for name, array in arrays.items()}
        return safetensors.numpy.save(plain, {MARK: text, "fingerprint": self.fingerprint})

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.to_bytes())

    @abstractmethod
    def _contents(self) -> tuple[Mapping[str, Any], Arrays]: ...


def read_model(path: Path, domain: str | None = None) -> tuple[dict[str, Any], Arrays]:
    with _opened(path) as (metadata, description):
        if domain not in (None, description["domain"]):
            raise BeliefscopeError(
                f"{path} is a model for {description['domain']}, not for {domain}."
            )
        arrays = safetensors.numpy.load(path.read_bytes())
        if metadata["fingerprint"] != _digest(metadata[MARK], arrays):
            raise ValueError("its checksum is wrong")
        if _largest(description.get("shape") or description["sizes"]) > max(
            max(array.shape, default=0) for array in arrays.values()
        ):
            raise ValueError("it claims larger networks than it holds")
    return description, arrays


def domain_of_model(path: Path) -> str:
    with _opened(path) as (_, description):
        return str(description["domain"])


def fingerprint_of_model(path: Path) -> str:
    """As the file states it, which is quicker than loading it."""
    with _opened(path) as (metadata, _):
        return metadata["fingerprint"]


def under(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Copies of those named `prefix.something`, by the rest of their names."""
    start = f"{prefix}."
    return {k.removeprefix(start): v.copy() for k, v in arrays.items() if k.startswith(start)}


def check_model_path(path: Path) -> None:
    """Raise unless a model can be saved there without replacing anything but a model."""
    try:
        if path.exists():
            domain_of_model(path)
    except BeliefscopeError:
        raise BeliefscopeError(f"{path} exists and is not a model. Choose another name.") from None
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BeliefscopeError(f"Cannot write in {folder}. Choose another place.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    if not path.is_file():
        raise BeliefscopeError(f"The model file {path} does not exist.")
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
        description = json.loads(metadata[MARK])
        if description.pop("format") > FORMAT:
            raise BeliefscopeError(f"{path} is from a later Beliefscope. Upgrade to open it.")
        yield metadata, description
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise BeliefscopeError(
            f"{path} is damaged or is not a Beliefscope model ({error}). Copy or train it again."
        ) from error


def _largest(sizes: Any) -> int:
    """Of the numbers anywhere in them."""
    parts = sizes.values() if isinstance(sizes, dict) else sizes
    return sizes if isinstance(sizes, int) else max(map(_largest, parts), default=0)


def _digest(description: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(description.encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]
