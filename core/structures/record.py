"""A structure's record: what drove it, and how it responded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.paths import ASSETS

KIND, UNKNOWN = "structure", -1
SHIPPED = ASSETS / "frame-joint.safetensors"  # the default model
QUANTITIES = ("displacement", "velocity", "acceleration")  # by order
UNITS = ("m", "m/s", "m/s2")


class Channel(NamedTuple):
    name: str
    unit: str  # one of UNITS, or else as the file has it

    @property
    def order(self) -> int:
        """How many times it differentiates displacement."""
        return UNITS.index(self.unit) if self.unit in UNITS else UNKNOWN


class Parameter(NamedTuple):
    """The filters take its logarithm, scaled to run from -1 to 1."""

    name: str
    title: str
    low: float
    high: float

    @property
    def reach(self) -> float:
        return float(np.log(self.high / self.low) / 2)

    def scaled(self, value: np.ndarray) -> np.ndarray:
        return np.log(value / self.low) / self.reach - 1

    def value(self, scaled: np.ndarray) -> np.ndarray:
        return self.low * np.exp((scaled + 1) * self.reach)


class Record(Source):
    """A Source whose samples are the inputs and then the responses, with NaN where missing.

    `truth` holds any estimated quantity that is known, by its name. No filter reads it.
    """

    def __init__(
        self,
        inputs: Sequence[Channel],
        responses: Sequence[Channel],
        samples: np.ndarray,
        rate_hz: float,
        truth: Mapping[str, np.ndarray] | None = None,
        name: str = "record",
        address: str = "",
        simulated: bool = False,
        given_unit: str = "",
    ) -> None:
        self.inputs, self.responses = tuple(inputs), tuple(responses)
        self.samples, self.truth = samples, truth or {}
        names = tuple(channel.name for channel in (*inputs, *responses))
        self.info = SourceInfo(
            *(KIND, name, address or name, float(rate_hz), len(samples), responses[0].unit),
            *(", ".join(names[: len(inputs)]), names, simulated),
            frame_shape=(len(names),),
            given_unit=given_unit,
            units=tuple(channel.unit for channel in (*inputs, *responses)),
        )

    @staticmethod
    def of(source: Source) -> "Record":
        if not isinstance(source, Record):
            raise BeliefscopeError(f"{source.info.address} is not the record of a structure.")
        return source

    @classmethod
    def copy_of(cls, source: Source, channels: Sequence[Channel]) -> "Record":
        """Of samples that were stored elsewhere."""
        info = source.info
        inputs = len(info.channel.split(", "))
        samples = source.read(0, info.samples)
        record = cls(channels[:inputs], channels[inputs:], samples, info.rate_hz)
        record.info = info
        record.identity = source.identity
        return record

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop].copy()

    def part(self, rows: slice) -> "Record":
        truth, info = {name: values[rows] for name, values in self.truth.items()}, self.info
        return Record(
            *(self.inputs, self.responses, self.samples[rows], info.rate_hz, truth),
            *(info.name, info.address, info.simulated),
        )
