"""The ECG's alarms, with the samples as the only clock."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from beliefscope.core import Pipeline
from beliefscope.core.ecg.simulate.foreign import quiver
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.session.alarms import EventLog, limits_from
from tests.support import whole


def raised(model, samples, step=18, **limits):
    """Each alarm's first word or two -> the sample time at which it first showed."""
    pipeline, log, seen, reported = Pipeline(model, 360), EventLog(), {}, 0
    alarm_detector, limits = (
        pipeline.domain.alarm_detector(pipeline.profile, log),
        limits_from(pipeline.profile.limits, limits),
    )
    for start in range(0, len(samples), step):
        estimates, front_end = pipeline.feed(samples[start : start + step]), pipeline.front_end
        conditions, reported = front_end.conditions[reported:], len(front_end.conditions)
        alarm_detector.update(estimates, conditions, front_end.latest_s, pipeline.fed / 360, limits)
        for event in log.recent:
            seen.setdefault(event.text.partition(":")[0].partition(" of ")[0], pipeline.fed / 360)
    return seen


def played(*script, seed=3):
    return SimulatedEcg(seed, sum(seconds for _, seconds in script), list(script))


def test_sinus_rhythm_with_single_ectopic_beats_raises_nothing(model):
    assert raised(model, whole(played(("sinus", 30), ("bigeminy", 30)))) == {}


def test_pause_and_asystole_fire_with_no_beat_to_end_them(model):
    source = played(("sinus", 20), ("pause", 10))

    found, last_s = raised(model, whole(source)), source.labels.time_s[-1]

    assert found.keys() == {"Pause", "Asystole"}
    assert 2 < found["Pause"] - last_s < 2.6
    assert 4 < found["Asystole"] - last_s < 4.6


def test_the_pause_limit_is_settable_and_a_pause_is_found_inside_one_large_chunk(model):
    samples = whole(played(("sinus", 20), ("pause", 2), ("sinus", 10)))
    assert raised(model, samples, step=len(samples)).keys() == {"Pause"}
    assert raised(model, samples, pause=3.5) == {}


@pytest.mark.parametrize(
    ("instead", "alarm", "within_s"),
    [
        (lambda count: np.full((count, 2), np.nan), "Signal lost", 1.6),
        (lambda count: np.full((count, 2), 0.3), "Flat line", 2.2),
        (
            lambda count: resample_poly(quiver(np.random.default_rng(1), 1920, 5, 6).T / 2, 45, 16),
            "Ventricular fibrillation or flutter",
            4,
        ),
    ],
)
def test_what_replaces_the_beats_is_named_and_is_not_a_pause(model, instead, alarm, within_s):
    samples = whole(played(("sinus", 50)))
    samples[20 * 360 : 35 * 360] = instead(15 * 360)

    found = raised(model, samples)

    assert 20 < found[alarm] < 20 + within_s
    assert "Asystole" not in found
    assert "Pause" not in found or alarm != "Signal lost"


def test_a_ventricular_run_and_the_rate_limits(model):
    source = played(("sinus", 20), ("vt", 10), ("sinus", 10))
    third_s = source.labels.time_s[source.labels.state == 2][2]

    found = raised(model, whole(source), fast=100)

    assert 0 < found["Ventricular tachycardia"] - third_s < 1.3
    assert found["High rate"] > third_s
    assert raised(model, whole(played(("sinus", 20))), slow=90).keys() == {"Low rate"}
