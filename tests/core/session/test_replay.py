import numpy as np
import pytest

from beliefscope.core import FilterSettings, analyze
from beliefscope.core.ecg.classes import MATCH_S
from beliefscope.core.ecg.io.recording import SomeLeads
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.io.source import ArraySource
from beliefscope.core.labels import Labels
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.player.exhibits import Exhibits
from beliefscope.core.session.player.replay import Replay
from tests.support import whole

SETTINGS = FilterSettings(device="cpu")
SOURCE = SimulatedEcg(3, 600)


def at(replay, position_s):
    replay.seek(position_s)
    while replay.busy:
        replay.advance(0)
    return replay.snapshot()


@pytest.mark.parametrize("stride_s", [0.7, float("inf")])
def test_playing_at_any_speed_scores_as_the_causal_analysis_does(model, stride_s):
    replay = Replay(SOURCE, model, SETTINGS)
    while not replay.finished:
        replay.advance(stride_s)

    expected = analyze(SOURCE, model, SETTINGS, causal=True).estimates
    snapshot = replay.snapshot()
    assert np.array_equal(
        snapshot.tally.confusion, Tally.of(expected, SOURCE.labels, MATCH_S).confusion
    )
    np.testing.assert_allclose(snapshot.estimates.belief[-6:], expected.belief[-6:], atol=1e-4)


def test_after_a_seek_the_screen_is_close_to_that_of_playing_through(model):
    replay, differences = Replay(SOURCE, model, SETTINGS), []
    played = analyze(SOURCE, model, SETTINGS, causal=True).estimates
    for position_s in range(200, 600, 20):
        shown = at(replay, position_s).estimates
        expected = played[np.abs(played.time_s - shown.time_s[:, None]).argmin(axis=1)]
        differences += np.abs(shown.belief - expected.belief).max(axis=1).tolist()
    assert np.mean(differences) < 0.02


def test_noise_recomputes_the_screen_repeats_by_seed_and_leaves_no_trace(model):
    replay = Replay(SOURCE, model, SETTINGS)
    shots = []
    for noise in ({}, {"muscle": 0.3}, {}, {"muscle": 0.3}):
        replay.configure(SETTINGS, noise, 8)
        shots.append(at(replay, 100))

    assert np.std(shots[1].samples - shots[0].samples) > 0.15
    for first, second in (shots[::2], shots[1::2]):
        assert np.array_equal(first.samples, second.samples)
        assert np.array_equal(first.estimates.log_belief, second.estimates.log_belief)


def test_the_labels_never_reach_the_filter(model):
    wrong = Labels(SOURCE.labels.time_s + 0.3, SOURCE.labels.state[::-1])
    sources = (ArraySource(SOURCE.info, whole(SOURCE), labels) for labels in (wrong, None))
    first, second = (at(Replay(source, model, SETTINGS), 50).estimates for source in sources)
    assert np.array_equal(first.log_belief, second.log_belief)


def test_the_reconstruction_lies_on_the_signal(model):
    snapshot = at(Replay(SomeLeads(SOURCE, "II"), model, SETTINGS), 20)
    snapshot = Exhibits(model).add_to(snapshot, Controls(""))
    shown, states = snapshot.reconstructions[1:], snapshot.estimates.state[1:]
    time_s = (snapshot.first_sample + np.arange(len(snapshot.samples))) / 360
    signal = np.interp(shown.grid_s, time_s, snapshot.samples[:, 0])
    assert np.abs(shown.observed - signal).mean() < 0.015
    assert np.abs(shown.by_state[np.arange(len(states)), states] - signal).mean() < 0.06


def test_a_step_brings_one_more_estimate_and_a_step_back_takes_it_away(model):
    replay = Replay(SOURCE, model, SETTINGS)
    before = at(replay, 20).estimates.time_s[-1]
    for _ in range(8):
        replay.step(forward=True)
        after = replay.snapshot().estimates.time_s
        assert after[-2] == before
        replay.step(forward=False)
        replay.advance(0)
        assert replay.snapshot().estimates.time_s[-1] == before
        replay.step(forward=True)
        before = after[-1]


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (np.nan, "No signal"),
        (0.2, "Flat line"),
        (np.linspace(0, 0.1, 3600)[:, None], "No beats for 5 s"),
    ],
    ids=["gap", "flat", "asystole"],
)
def test_when_beats_stop_it_says_why(model, fill, message):
    samples = whole(SOURCE)
    start = int((SOURCE.labels.time_s[30] + 0.4) * 360)
    samples[start : start + 3600] = fill
    replay = Replay(ArraySource(SOURCE.info, samples), model, SETTINGS)

    assert at(replay, start / 360 - 1).silence == ""
    assert at(replay, start / 360 + 4.6).silence == message
    assert at(replay, start / 360 + 16).silence == ""
