"""From a record's columns to what the filters read. Every step here is causal."""

from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError

from .record import Channel, Record

WILDEST = 1e3  # times the RMS in training; a larger value is a placeholder for a missing one
STUCK = 8  # a response is dead once it has held one value for this many changes of other channels


class Signals(NamedTuple):
    """Standardised, and at the model's rate."""

    time_s: np.ndarray
    inputs: np.ndarray
    measured: np.ndarray
    truth: dict[str, np.ndarray]  # in its own units


class Sensors(NamedTuple):
    """The channels that a model was trained on, inputs first."""

    inputs: tuple[Channel, ...]
    responses: tuple[Channel, ...]
    rate_hz: float
    offsets: tuple[float, ...]
    scales: tuple[float, ...]
    drifting: bool  # whether offsets differ between records, as real accelerometers' do

    def columns(self, record: Record) -> np.ndarray:
        """The record's, in the model's order and at its rate. A response that it lacks is NaN."""
        given = [*record.inputs, *record.responses]
        names, info = [each.name for each in given], record.info
        columns = np.full((info.samples, len(self.scales)), np.nan)
        for index, channel in enumerate((*self.inputs, *self.responses)):
            if channel.name in names:
                own = names.index(channel.name)
                columns[:, index] = record.samples[:, own]
                if given[own].unit != channel.unit:
                    raise BeliefscopeError(
                        f"{info.address} has {channel.name} in {given[own].unit or 'no unit'}, and "
                        f"the model in {channel.unit or 'no unit'}. State it as in training."
                    )
        lacking = np.isnan(columns).all(axis=0)
        if lacking[: len(self.inputs)].any() or lacking[len(self.inputs) :].all():
            wanted = ", ".join(channel.name for channel in (*self.inputs, *self.responses))
            raise BeliefscopeError(
                f"{info.address} lacks the model's channels: {wanted}. "
                "For another structure, make a model with: beliefscope train structure"
            )
        _blank_stuck(columns, len(self.inputs))
        return block_means(columns, self.factor(record))

    def factor(self, record: Record) -> int:
        """How many of the record's samples make one of the model's."""
        factor = record.info.rate_hz / self.rate_hz
        if abs(factor / max(round(factor), 1) - 1) > 2e-3:
            raise BeliefscopeError(
                f"{record.info.address} is sampled at {record.info.rate_hz:g} Hz. "
                f"The model needs {self.rate_hz:g} Hz or a multiple of it."
            )
        return round(factor)

    def signals(self, record: Record, causal: bool = False) -> Signals:
        columns, factor = self.columns(record), self.factor(record)
        if self.drifting:
            present, sums = np.isfinite(columns), np.nancumsum(columns, axis=0)
            means = sums / np.maximum(present.cumsum(axis=0), 1)
            columns -= means if causal else means[-1:]
        columns = (columns - self.offsets) / self.scales
        columns[np.abs(columns) > WILDEST] = np.nan
        time_s = (np.arange(len(columns)) * factor + (factor - 1) / 2) / record.info.rate_hz
        truth = {name: block_means(x[:, None], factor)[:, 0] for name, x in record.truth.items()}
        inputs, measured = np.split(columns, [len(self.inputs)], axis=1)
        return Signals(time_s, inputs, measured, truth)


def block_means(columns: np.ndarray, factor: int) -> np.ndarray:
    """Of every `factor` rows. A block with half of its samples missing is missing."""
    if factor == 1:
        return columns
    blocks = columns[: len(columns) // factor * factor].reshape(-1, factor, columns.shape[1])
    counts = np.isfinite(blocks).sum(axis=1)
    return np.where(2 * counts > factor, np.nansum(blocks, axis=1) / np.maximum(counts, 1), np.nan)


def _blank_stuck(columns: np.ndarray, inputs: int) -> None:
    changes = np.abs(np.diff(columns, axis=0, prepend=np.nan))
    clock = (changes > 0).any(axis=1).cumsum()
    for column, change in zip(columns.T[inputs:], changes.T[inputs:], strict=True):
        column[clock - np.maximum.accumulate(np.where(change == 0, 0, clock)) >= STUCK] = np.nan
