"""Events and totals, on sequences of beats whose answers can be counted by eye."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.ecg.classes import FIBRILLATION, GAP, V
from beliefscope.core.ecg.review.beats import Beats
from beliefscope.core.ecg.review.events import find_events
from beliefscope.core.ecg.review.totals import burden, total
from beliefscope.core.ecg.rhythm.episodes import Episodes
from beliefscope.core.inference.tables import Conditions


def beats_of(letters, intervals=None):
    state = np.array(["XNSVFQ".index(letter) - 1 for letter in letters], np.int8)
    intervals = np.full(len(state), 0.8) if intervals is None else np.array(intervals, float)
    known = np.where(
        (state < 0) | (np.roll(state, 1) < 0) | (np.arange(len(state)) == 0), np.nan, intervals
    )
    no = np.zeros(len(state), bool)
    return Beats(intervals.cumsum(), state, np.eye(5)[state], no, no, known, ~no)


def events_of(beats, conditions=None, tail_s=0.5):
    limits, none = {"pause": 2.0, "af": 30.0}, np.empty((0, 2))
    episodes = Episodes(*np.empty((6, 0)))
    return find_events(
        beats,
        none,
        episodes,
        conditions or Conditions.empty(),
        [],
        beats.time_s[-1] + tail_s,
        [],
        limits,
    )


@given(st.text("NNVVSX", min_size=1, max_size=60))
def test_couplets_runs_and_bigeminy_are_those_that_a_regular_expression_finds(letters):
    events = events_of(beats_of(letters))

    for kind, pattern in {
        "v_couplet": "(?<!V)VV(?!V)",
        "v_run": "V{3,}",
        "s_run": "S{3,}",
        "bigeminy": "V([NS]V){2,}",
        "trigeminy": "V([NS]{2}V){2,}",
    }.items():
        expected = [(found.start(), len(found[0])) for found in re.finditer(pattern, letters)]
        found = events.of(kind)
        assert list(zip(np.rint(found.time_s / 0.8 - 1), found.beats, strict=True)) == expected


def test_a_pause_is_never_across_artefact_and_needs_no_beat_to_end_it():
    beats = beats_of("NNNXNN", [1, 2.5, 1, 3, 3, 1.99])

    events = events_of(beats, tail_s=6)

    assert events.of("pause").length_s.tolist() == pytest.approx([2.5, 6])
    assert events.of("unread").length_s.tolist() == pytest.approx([6])


@pytest.mark.parametrize(("code", "kind"), [(GAP, "unread"), (FIBRILLATION, "vf")])
def test_an_end_without_signal_is_no_pause(code, kind):
    events = events_of(beats_of("NNN"), Conditions(np.array([3.0]), np.array([code])), tail_s=9)
    assert (len(events.of("pause")), len(events.of(kind))) == (0, 1)


def test_rates_and_variability_match_their_definitions():
    rng = np.random.default_rng(0)
    letters = "".join(rng.choice(list("NNNNNNNNV"), 1200))
    intervals = 0.8 + 0.04 * rng.normal(size=1200) + 0.1 * np.sin(np.arange(1200) / 200)
    beats = beats_of(letters, intervals)

    events = events_of(beats)
    totals = total(beats, events)

    normal = [i for i in range(1, 1200) if letters[i - 1 : i + 1] == "NN"]
    steps = np.array(
        [intervals[b] - intervals[a] for a, b in itertools.pairwise(normal) if b == a + 1]
    )
    fives = [[intervals[i] for i in normal if beats.time_s[i] // 300 == part] for part in range(3)]
    expected = [
        1000 * np.std(intervals[normal], ddof=1),
        1000 * np.std([np.mean(f) for f in fives], ddof=1),
        1000 * np.sqrt(np.mean(steps**2)),
        np.mean(np.abs(steps) > 0.05),
    ]
    assert list(totals.variability) == pytest.approx(expected)
    rates = [480 / intervals[i : i + 8].sum() for i in range(1, 1193)]
    assert [events.of(kind).bpm[0] for kind in ("slowest", "fastest")] == pytest.approx(
        [min(rates), max(rates)]
    )
    assert totals.mean_bpm == pytest.approx(60 / intervals[1:].mean())


def test_a_burdens_interval_widens_with_doubt_and_closes_on_the_reviewers_labels():
    sure = beats_of("NNNV" * 250)
    unsure = Beats(**sure.columns() | {"belief": 0.7 * sure.belief + 0.06})
    decided = Beats(**unsure.columns() | {"decided": ~sure.decided})

    assert burden(sure, V) == burden(decided, V) == (0.25, 0.25, 0.25)
    assert burden(unsure, V).low < 0.2 < 0.3 < burden(unsure, V).high


def test_an_events_rate_is_that_of_the_measured_intervals_when_the_lead_changes():
    beats = beats_of("N" * 20, [0.8] * 10 + [0.5] * 10)
    beats.time_s[15:] += 0.02  # the peak lies later in the other lead
    beats.interval_s[15] = 0.49

    assert events_of(beats).of("fastest").bpm[0] == pytest.approx(np.nanmax(beats.rates()))
