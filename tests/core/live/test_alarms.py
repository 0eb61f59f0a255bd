"""The ECG's alarms, with the samples as the only clock."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from beliefscope.core import Pipeline, open_source
from beliefscope.core.ecg.simulate.foreign import quiver
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.session.alarms import EventLog, limits_from
from tests.support import whole


def alarms(model, samples, step=18, rate_hz=360, **limits):
    """Each alarm's first word or two, and the sample time at which it first showed."""
    pipeline, log, seen, reported = Pipeline(model, rate_hz), EventLog(), [], 0
    detector = pipeline.domain.alarm_detector(pipeline.profile, log)
    limits = limits_from(pipeline.profile.limits, limits)
    front_end = pipeline.front_end
    for start in range(0, len(samples), step):
        tracks = {"estimates": pipeline.feed(samples[start : start + step])}
        tracks |= {"conditions": front_end.conditions[reported:], **front_end.take_tracks()}
        reported, now_s = len(front_end.conditions), pipeline.fed / rate_hz
        detector.update(tracks, front_end.latest_s, now_s, limits)
        for event in log.recent[len(seen) :]:
            seen.append((event.text.partition(":")[0].partition(" of ")[0], now_s))
    return seen


def raised(model, samples, **options):
    found = alarms(model, samples, **options)
    assert len(dict(found)) == len(found), "one episode has raised an alarm twice"
    return dict(found)


def played(*script, seed=3):
    return SimulatedEcg(seed, sum(seconds for _, seconds in script), list(script))


def test_sinus_rhythm_with_single_ectopic_beats_raises_nothing(model):
    assert raised(model, whole(played(("sinus", 30), ("bigeminy", 30)))) == {}


def test_asystole_is_one_alarm_with_no_beat_to_end_it(model):
    source = played(("sinus", 20), ("pause", 10))

    found, last_s = raised(model, whole(source)), source.labels.time_s[-1]

    assert found.keys() == {"Asystole"}
    assert 4 < found["Asystole"] - last_s < 5


@pytest.mark.parametrize("record", ["standstill_101", "standstill_112"])
def test_a_real_standstill_with_p_waves_is_one_alarm_within_five_seconds(model, samples, record):
    source = open_source(samples("cases") / record)
    last_s = source.labels.between(0, 71).time_s[-1] if source.labels else 70

    found = raised(model, whole(source), step=45, rate_hz=source.info.rate_hz)

    assert found.keys() == {"Asystole"}
    assert found["Asystole"] < last_s + 5.5


def test_real_fibrillation_is_one_alarm(model, data):
    source = open_source(data / "cudb" / "cu15")
    found = alarms(model, whole(source)[360 * 250 :], step=125, rate_hz=250)
    names = [name for name, _ in found]
    assert names.index("Ventricular fibrillation or flutter") == len(names) - 1


def test_the_pause_limit_is_settable_and_a_pause_is_found_inside_one_large_chunk(model):
    samples = whole(played(("sinus", 20), ("pause", 2), ("sinus", 10)))
    assert raised(model, samples, step=len(samples)).keys() == {"Pause"}
    assert raised(model, samples, pause=3.5) == {}


@pytest.mark.parametrize(
    ("instead", "alarm", "within_s"),
    [
        (lambda count: np.full((count, 2), np.nan), "Signal lost", 1.6),
        (lambda count: np.full((count, 2), 0.3), "Flat line", 2.6),
        (
            lambda count: resample_poly(quiver(np.random.default_rng(1), 1920, 5, 6).T / 2, 45, 16),
            "Ventricular fibrillation or flutter",
            7,
        ),
    ],
)
def test_what_replaces_the_beats_is_named_and_is_not_a_pause(model, instead, alarm, within_s):
    samples = whole(played(("sinus", 50)))
    samples[20 * 360 : 35 * 360] = instead(15 * 360)

    found = raised(model, samples)

    assert 20 < found[alarm] < 20 + within_s
    assert not found.keys() & {"Asystole", "Pause"}


def test_a_ventricular_run_and_the_rate_limits(model):
    source = played(("sinus", 20), ("vt", 10), ("sinus", 10))
    third_s = source.labels.time_s[source.labels.state == 2][2]

    found = raised(model, whole(source), fast=100)

    assert 0 < found["Ventricular tachycardia"] - third_s < 1.3
    assert "High rate" not in found
    assert raised(model, whole(played(("exertion", 60))), fast=90).keys() == {"High rate"}
    assert raised(model, whole(played(("sinus", 20))), slow=90).keys() == {"Low rate"}
