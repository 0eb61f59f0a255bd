"""All the excerpts' beats and seconds, end to end, as the front end gives them to its networks."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import median_filter

from beliefscope.core.ecg.beats.cutter import BeatCutter
from beliefscope.core.ecg.beats.detector import WaveNetwork
from beliefscope.core.ecg.classes import AF, FLUTTER, MATCH_S, N, S
from beliefscope.core.ecg.frontend import in_clearest_lead
from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.inference.matching import match
from beliefscope.core.inference.records import no_terms
from beliefscope.core.inference.train.trainer import SYNTHETIC, Examples
from beliefscope.core.labels import Labels

from .cases import UNKNOWN
from .excerpts import Excerpt, is_one_of

SHAPE_STEP = 256
LEVELS = 24  # to the unit: what the reader sees is kept in bytes
PLAIN_CHANCE = 0.6  # a detection this plain is a beat, where no label says
CVAE_BEATS = 32  # of each excerpt; the CVAE needs far fewer than the reader


@dataclass(frozen=True)
class Sequences:
    # For each beat.
    seen: np.ndarray  # (T, 2, SEEN) times LEVELS
    described: np.ndarray
    state: np.ndarray  # -1 is no beat; or UNKNOWN
    restart: np.ndarray
    second: np.ndarray  # within its excerpt
    fibrillating: np.ndarray  # 1 in AF, 0 outside it, and NaN where it is not known
    # For each second.
    seconds: np.ndarray
    allowed: np.ndarray
    # For each excerpt.
    beat_counts: np.ndarray
    second_counts: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Sequences"]) -> "Sequences":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def beats_on(self, device: torch.device, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """(2, rows, SEEN) and (rows, BEAT_SIZE), padded."""
        rows = padded(rows)
        seen = torch.from_numpy(self.seen[rows]).to(device).transpose(0, 1) / LEVELS
        return seen, torch.from_numpy(self.described[rows]).to(device).float()


class Packed(NamedTuple):
    """Stretches of rows, laid along one line with a gap before each."""

    rows: np.ndarray
    places: np.ndarray  # of each along the line
    length: int

    @classmethod
    def of(cls, starts: np.ndarray, counts: np.ndarray, gap: int = 0) -> "Packed":
        stretch = np.repeat(np.arange(len(counts)), counts)
        index = np.arange(len(stretch))
        rows = index + (starts - counts.cumsum() + counts)[stretch]
        return cls(rows, index + gap * (stretch + 1), _round_up(len(index) + gap * len(counts)))


def padded(rows: np.ndarray) -> np.ndarray:
    """To one of a few lengths, since quick matrix products are compiled for each shape."""
    return np.resize(rows, _round_up(len(rows)))


def _round_up(count: int) -> int:
    return -(-count // SHAPE_STEP) * SHAPE_STEP


def cut(excerpt: Excerpt, network: WaveNetwork) -> tuple[Sequences, Examples]:
    """With some consecutive beats of it for the CVAE."""
    cutter = BeatCutter(RATE_HZ, network, device=network.last.weight.device)
    cuts = cutter.feed(excerpt.signal.T), cutter.finish()
    beats = [each.beats for each in cuts]
    observations = [in_clearest_lead(each) for each in beats]
    observed = observations[0].join(observations)
    seconds = np.concatenate([each.seconds for each in cuts])[: len(excerpt.allowed)]
    second = np.concatenate([each.second for each in beats]).clip(0, len(seconds) - 1)
    chance = np.concatenate([each.fits["chance"] for each in beats])
    state = _states(excerpt, observed.time_s, second, chance)
    seen = np.concatenate([each.rows.seen for each in beats], axis=1).swapaxes(0, 1)
    sequences = Sequences(
        seen=np.rint(LEVELS * np.nan_to_num(seen)).clip(-127, 127).astype(np.int8),
        described=np.concatenate([each.described for each in beats], dtype=np.float16),
        state=state.astype(np.int8),
        restart=observed.restart,
        second=second.astype(np.int16),
        fibrillating=is_one_of(excerpt.allowed, [AF])[second].astype(np.float32),
        seconds=seconds.astype(np.float16),
        allowed=excerpt.allowed[: len(seconds)],
        beat_counts=np.array([len(state)]),
        second_counts=np.array([len(seconds)]),
    )
    count = CVAE_BEATS if excerpt.kind in ("holter", "rhythm") else CVAE_BEATS // 8
    first = int(np.random.default_rng(len(state)).integers(max(len(state) - count, 0) + 1))
    rows = np.arange(first, min(first + count, len(state)))
    some = replace(observed[rows], details=no_terms(len(rows)), evidence=no_terms(len(rows)))
    some.restart[:1] = True
    return sequences, Examples(some, state[rows].clip(-1), np.full(len(rows), group_of(excerpt)))


def group_of(excerpt: Excerpt) -> int:
    """All the strips of a data set count as one patient, since each has few beats."""
    return excerpt.group if excerpt.kind in ("holter", "rhythm") else excerpt.group // 10**5 - 100


def _states(
    excerpt: Excerpt, time_s: np.ndarray, second: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    labels = excerpt.labels
    known = labels.state.copy()
    if excerpt.group != SYNTHETIC:
        known[_doubtful(labels)] = UNKNOWN
    labelled = np.append(known, -1)[match(time_s, labels.time_s, MATCH_S)]
    assumed = excerpt.assumed[second]
    assumed = np.where((chance > PLAIN_CHANCE) | (assumed == -1), assumed, UNKNOWN)
    return np.where(labels.scored(time_s), labelled, assumed)


def _doubtful(labels: Labels) -> np.ndarray:
    """Labels on which the databases disagree with themselves, so that they teach nothing.

    Some records call a plainly premature beat N, and some call the beats of atrial flutter S.
    """
    time_s, state = labels.time_s, labels.state
    if len(state) < 3:
        return np.zeros(len(state), bool)
    before = np.diff(time_s, prepend=np.nan)
    premature = (before < 0.82 * median_filter(np.nan_to_num(before), 9)) & (
        np.roll(before, -1) > 1.3 * before
    )
    premature &= (state == N) & (np.roll(state, 1) == N) & (np.roll(before, 1) > 1.15 * before)
    premature &= ~(labels.during(AF, time_s) | labels.during(FLUTTER, time_s))
    return premature | ((state == S) & labels.during(FLUTTER, time_s))
