"""A track against a plain dictionary of its rows."""

from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.spans import complement, within
from beliefscope.core.tracks import Table, Track

STRETCHES = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20)), max_size=12)


@dataclass(frozen=True)
class Rows(Table):
    value: np.ndarray


def rows(start, stop, value):
    return Rows(np.arange(start, stop) + 0.5, np.full(stop - start, value))


@given(STRETCHES, st.integers(0, 80), st.integers(0, 80))
def test_filling_replaces_rows_and_adds_to_what_is_covered(stretches, first, count):
    track, expected = Track.of(rows(0, 0, 0), 0, 0), {}
    for value, (start, length) in enumerate(stretches):
        track = track.filled(rows(start, start + length, value), start, start + length)
        expected |= dict.fromkeys(range(start, start + length), value)

    part = track.between(first, first + count)

    wanted = sorted(item for item in expected.items() if first <= item[0] < first + count)
    assert list(zip(part.time_s - 0.5, part.value, strict=True)) == wanted
    moments = np.arange(80) + 0.5
    assert np.flatnonzero(within(track.covered, moments)).tolist() == sorted(expected)
    assert np.diff(complement(track.covered, 80)).sum() == 80 - len(expected)


@given(st.integers(8, 40), st.integers(0, 100))
def test_a_trimmed_track_claims_only_the_rows_that_it_keeps(most, near):
    track = Track.of(rows(0, 100, 0), 0, 100).trimmed(most, near)

    assert most // 4 <= len(track.rows) <= most
    assert abs(track.covered_s - len(track.rows)) <= 1
    assert track.covered[0, 0] <= near <= track.covered[0, 1]
