"""Choosing the GPU, and going on when it runs out of memory or fails.

Both are facts about the whole process: its threads share the card, and a CUDA context that has
failed never works again.
"""

import copy
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch

from beliefscope.core.errors import BeliefscopeError

CPU = torch.device("cpu")
SHRINK = 4  # batches are divided by this each time the GPU is full
MOST_SHRUNK = SHRINK**5
Thing = TypeVar("Thing")
Result = TypeVar("Result")
Module = TypeVar("Module", bound=torch.nn.Module)


@dataclass
class Health:
    shrunk: int = 1
    failure: str = ""


HEALTH = Health()


def find_gpu() -> torch.device | None:
    return torch.device("cuda") if torch.cuda.is_available() else None


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU when there is one."""
    gpu = None if name == "cpu" else find_gpu()
    if name == "cuda" and not gpu:
        raise BeliefscopeError("No CUDA GPU is available to PyTorch. Use --device cpu or auto.")
    return usable(gpu or CPU)


def usable(device: torch.device) -> torch.device:
    return CPU if HEALTH.failure else device


def device_title(device: torch.device) -> str:
    if HEALTH.failure:
        return f"CPU ({HEALTH.failure})"
    return f"GPU: {torch.cuda.get_device_name(device)}" if device.type == "cuda" else "CPU"


def fitting(batch: int, device: torch.device) -> int:
    return batch if device == CPU else max(batch // HEALTH.shrunk, 1)


def placed(module: Module, device: torch.device) -> Module:
    """Itself if it is there already. Otherwise a copy, so that the original outlives the device."""
    if next(module.parameters()).device.type == device.type:
        return module
    return copy.deepcopy(module).to(device)


class OnDevice(Generic[Thing]):
    """What `build` makes on a device, and makes again, smaller or on the CPU, if need be."""

    def __init__(self, build: Callable[[torch.device], Thing], device: torch.device) -> None:
        self._build = build
        self.device = device
        self._thing: Thing | None = None

    def run(self, work: Callable[[Thing], Result], can_shrink: bool = True) -> Result:
        """`work` may be begun several times, so it must change nothing until it cannot fail."""
        while True:
            if self.device != usable(self.device):
                self.device = CPU
                self._thing = None
            shrunk = HEALTH.shrunk
            try:
                if self._thing is None:
                    self._thing = self._build(self.device)
                return work(self._thing)
            except RuntimeError as error:  # CUDA, cuBLAS and cuDNN share no narrower type
                if self.device == CPU:
                    raise
                full = isinstance(error, torch.OutOfMemoryError)
                if full and can_shrink and shrunk < MOST_SHRUNK:
                    HEALTH.shrunk = SHRINK * shrunk
                else:
                    HEALTH.failure = "the GPU is full" if full else "the GPU failed"
                    cause = str(error).partition("\n")[0]
                    logging.getLogger("beliefscope").warning(
                        "Going on with the CPU, since %s: %s", HEALTH.failure, cause
                    )
                self._thing = None


def surviving(work: Callable[[], Result], name: str) -> Result:
    """For training, which chooses its own device by this `name`: begin again on the CPU."""
    return OnDevice(lambda device: device, choose_device(name)).run(lambda _: work(), False)
