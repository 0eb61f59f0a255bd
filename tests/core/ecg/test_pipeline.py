"""The shipped model on signals whose right answer is known."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from beliefscope.core import (
    BeliefscopeError,
    Estimates,
    FilterSettings,
    Flag,
    Pipeline,
    analyze,
    open_source,
)
from beliefscope.core.ecg.classes import FIBRILLATION, MATCH_S, N, S, V
from beliefscope.core.ecg.rhythm.episodes import conditions_of, episodes_of
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.io.source import ArraySource
from beliefscope.core.labels import Labels
from beliefscope.core.spans import within
from tests.support import causal, simulated, whole

SAMPLES, LABELS = simulated(120)


def score(estimates, labels=LABELS, start_s=5):
    return Tally.of(estimates, labels, MATCH_S, start_s, labels.time_s[-1] - 0.1)


@pytest.mark.parametrize("rate_hz", [100, 128, 250, 360, 1000, 2000])
def test_any_rate_gives_the_labelled_beats(model, rate_hz):
    samples = signal.resample_poly(SAMPLES, rate_hz, 360, padtype="edge")

    found = causal(model, samples, rate_hz)

    assert len(found) == len(LABELS.time_s)
    assert np.median(np.abs(found.time_s - LABELS.time_s)) < 0.003
    assert score(found).accuracy > 0.93


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (0.25, 0), (4, -300)])
def test_polarity_gain_and_offset_change_little(model, gain, offset):
    expected, found = causal(model, SAMPLES), causal(model, gain * SAMPLES + offset)
    assert score(found).accuracy > score(expected).accuracy - 0.02


@settings(max_examples=12)
@given(
    st.lists(st.integers(0, 21600), max_size=60),
    st.sampled_from([{}, {"dropout": 10, "motion": 0.2}]),
)
def test_chunk_size_does_not_change_the_causal_result(model, cuts, noise):
    options = {"noise": noise, "settings": FilterSettings(device="cpu")}
    expected = causal(model, SAMPLES[:21600], **options)

    found = causal(model, SAMPLES[:21600], cuts=sorted(cuts), **options)

    np.testing.assert_array_equal(found.time_s, expected.time_s)
    np.testing.assert_array_equal(found.flag, expected.flag)
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-4)


def test_an_estimate_comes_within_one_beat_and_half_a_second_and_within_two_seconds(model):
    samples, _ = simulated(40, [("ectopy", 14), ("pause", 4), ("vt", 4), ("af", 20)])
    pipeline, beats, arrivals = Pipeline(model, 360), [], []
    for stop in range(3, len(samples), 3):
        for time_s in pipeline.feed(samples[stop - 3 : stop]).time_s:
            beats.append(time_s)
            arrivals.append(stop / 360)

    beats, arrivals = np.array(beats), np.array(arrivals)
    assert np.diff(beats).max() > 3
    assert (arrivals[:-1] <= beats[1:] + 0.5).all()
    assert (arrivals <= beats + 2).all()


def test_noise_spreads_the_belief_and_widens_the_set(model):
    tallies = [
        score(causal(model, SAMPLES, noise={"motion": mv, "white": mv})) for mv in (0, 0.2, 0.5)
    ]
    clean, noisy, drowned = (tally.set_size for tally in tallies)
    assert clean + 0.05 < noisy < drowned - 0.3
    assert all(tally.covered.sum() > 0.95 * tally.confusion[:-1, :-1].sum() for tally in tallies)


@pytest.mark.parametrize("level", [0.1, 0.3])
def test_the_noise_estimate_is_the_white_noise_that_passes_the_filter(model, level):
    samples, _ = simulated(90, [("sinus", 90)])
    in_band = level * np.sqrt(38 / 180)

    found = causal(model, samples, noise={"white": level})

    assert np.nanmedian(found.noise[20:]) == pytest.approx(in_band, rel=0.2)


def test_a_gap_is_not_analysed_and_the_belief_restarts_after_it(model):
    samples = SAMPLES.copy()
    samples[30 * 360 : 40 * 360] = np.nan
    samples[35 * 360] = np.inf

    found = causal(model, samples)

    assert not len(found.between(30.1, 39.9))
    assert found.between(40, 50).restart[0]
    assert np.isfinite(found.log_belief).all()
    assert score(found, start_s=43).accuracy > 0.93


def test_a_flat_start_is_waited_out(model):
    found = causal(model, np.concatenate([np.zeros(60 * 360, np.float32), SAMPLES]))
    assert found.time_s[0] > 60
    assert score(found, Labels(LABELS.time_s + 60, LABELS.state), 65).accuracy > 0.93


TIME_S = np.arange(60 * 360) / 360
RNG = np.random.default_rng(5)
FOREIGN = {
    "flat": np.full(len(TIME_S), 0.7),
    "missing": np.full(len(TIME_S), np.nan),
    "hiss": 0.02 * RNG.normal(size=len(TIME_S)),
    "loud noise": RNG.normal(size=len(TIME_S)),
    "random walk": 0.05 * RNG.normal(size=len(TIME_S)).cumsum(),
    "sine": np.sin(2 * np.pi * 1.2 * TIME_S),
    "square": signal.square(2 * np.pi * TIME_S),
    "chirp": signal.chirp(TIME_S, 0.5, 60, 30),
    "fibrillation": 0.5
    * np.sin(2 * np.pi * (5 * TIME_S + 0.02 * RNG.normal(size=len(TIME_S)).cumsum())),
    "microvolts taken for millivolts": 1000 * SAMPLES,
}


@pytest.mark.parametrize("name", FOREIGN)
def test_what_is_not_an_ecg_is_never_normal(model, name):
    assert N not in causal(model, FOREIGN[name]).state


@pytest.mark.parametrize(
    ("script", "from_s"),
    [
        ([("bigeminy", 90)], 8),
        ([("vt", 90)], 8),
        ([("sinus", 30), ("vt", 600), ("sinus", 30)], 5),
    ],
    ids=["starts in bigeminy", "starts in VT", "ten minutes of VT"],
)
@pytest.mark.parametrize("seed", [3, 4])
def test_adapting_never_makes_ventricular_beats_normal(model, script, from_s, seed):
    samples, labels = simulated(sum(seconds for _, seconds in script), script, seed)

    tally = score(causal(model, samples), labels, from_s)

    assert tally.confusion[V, N] == 0
    assert tally.accuracy > 0.97


def test_a_change_of_lead_midway_is_got_over(model):
    (first, _), (second, labels) = (simulated(90, [("sinus", 90)], seed) for seed in (3, 4))
    other_lead = np.convolve(second, [-0.3, *[0] * 6, 0.8], mode="same")

    found = causal(model, np.concatenate([first, -other_lead]))

    assert (found.between(120, 179).state == N).all()
    assert len(found.between(90, 180)) == pytest.approx(len(labels.time_s), abs=1)


@pytest.mark.parametrize("record", ["119", "223"], ids=["one shape", "several shapes"])
def test_real_ventricular_beats_held_for_ten_minutes_do_not_become_normal(model, data, record):
    """Real beats of a training record, laid end to end at 150 a minute."""
    source = open_source(data / "mitdb" / record)
    samples, labels = whole(source)[:, 0], source.labels
    peaks = np.rint(labels.time_s[labels.state == V][1:-1] * 360).astype(int)
    beats = signal.detrend(samples[np.resize(peaks, 1500)[:, None] + np.arange(-44, 100)])
    run = (beats - np.linspace(beats[:, 0], beats[:, -1], 144, axis=1)).ravel()

    # With no normal beat ever seen, there is only their own shape and rate to go on.
    for lead_in, allowed in ((samples[: 60 * 360], 0.01 * (record == "223")), (samples[:1], 0.015)):
        found = causal(model, np.concatenate([lead_in, run + lead_in[-1]]))
        during = found.between(len(lead_in) / 360 + 5, np.inf)
        assert len(during) > 1450
        assert np.mean(during.state == N) <= allowed


TWO_LEADS = SimulatedEcg(3, 120)


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("instead", ["missing", "flat", "loud noise", "sine"])
def test_losing_either_lead_costs_a_beat_or_two_at_each_change(model, lead, instead):
    samples = whole(TWO_LEADS)
    samples[30 * 360 : 90 * 360, lead] = FOREIGN[instead]

    tally = score(causal(model, samples))

    assert tally.answered >= tally.labelled.sum() - 4
    assert tally.accuracy > 0.93


def test_the_order_polarity_and_number_of_the_leads_change_little(model):
    samples = whole(TWO_LEADS)
    twelve = samples @ np.random.default_rng(0).normal(size=(2, 12))
    for leads in (samples, -samples[:, ::-1], twelve):
        assert score(causal(model, leads)).accuracy > 0.95


def test_hours_of_noise_come_to_an_end_with_nothing_normal(model):
    noise = {"muscle": 0.3, "motion": 0.3}
    assert N not in causal(model, np.zeros((2 * 3600 * 128, 2)), 128, noise=noise).state


def test_a_long_recording_is_never_held_in_memory(model):
    """Beats are few here, so that what is measured is the samples."""
    half_minute = signal.resample_poly(whole(TWO_LEADS)[: 30 * 360], 50, 9).astype(np.float32)
    info = replace(TWO_LEADS.info, rate_hz=2000, samples=2000 * 4 * 3600)
    source = ArraySource(info, half_minute)
    source.read = lambda start, stop: half_minute.take(np.arange(start, stop), axis=0, mode="wrap")

    tracemalloc.start()
    analyze(source, model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 8 * info.samples / 4


def test_tall_t_waves_are_not_beats(model):
    samples, labels = simulated(60, [("sinus", 60)])
    for time_s in labels.time_s:
        samples += 1.3 * np.exp(-0.5 * ((TIME_S - time_s - 0.27) / 0.04) ** 2).astype(np.float32)
    assert score(causal(model, samples), labels).accuracy == 1


@pytest.mark.parametrize("leads", [[0], [1], [0, 1]])
def test_real_noise_alone_is_never_normal(model, data, leads):
    noise = open_source(data / "nstdb" / "em").read(0, 325_000)
    pipeline = Pipeline(model, 360)
    found = Estimates.join([pipeline.feed(noise[:, leads]), pipeline.finish()])
    assert np.sum(found.state == N) <= 4  # in a quarter of an hour, before the rhythm is known
    assert N not in pipeline.smooth(found).state


@pytest.mark.parametrize(
    ("record", "channel"), [("v102s", "PLETH"), ("v102s", "RESP"), ("a103l", "PLETH")]
)
def test_a_real_signal_that_is_not_ecg_is_never_normal(model, samples, record, channel):
    source = open_source(samples("ecg-formats") / "wfdb" / record, channel, unit="mV")
    assert N not in causal(model, whole(source), 250).state


def test_real_ventricular_flutter_is_never_normal(model, data):
    source = open_source(data / "mitdb" / "207")
    run = analyze(source, model)
    inside = ~source.labels.scored(run.estimates.time_s)
    well_inside = within(source.labels.unscored + np.array([1, -1]), run.estimates.time_s)
    assert N not in run.estimates.state[well_inside]
    assert run.estimates.belief[inside, N].max() < 0.9
    assert np.mean(conditions_of(run).at(np.arange(1545, 1635)) == FIBRILLATION) > 0.9


def test_fibrillation_is_one_episode_and_its_beats_are_not_supraventricular(model):
    source = SimulatedEcg(4, 240, [("ectopy", 60), ("af", 120), ("ectopy", 60)])

    run = analyze(source, model)

    np.testing.assert_allclose(
        episodes_of(run).of("af").spans, source.labels.episodes["af"], atol=8
    )
    assert S not in run.estimates.between(68, 172).state


def test_known_times_replace_the_detector(model):
    found = causal(model, SAMPLES, known_times=LABELS.time_s[::2])
    assert np.array_equal(truth_at(found.time_s, LABELS, 0.06), LABELS.state[::2])


def test_a_beat_cut_by_a_gap_is_flagged(model):
    samples = SAMPLES.copy()
    samples[int((LABELS.time_s[20] + 0.3) * 360)] = np.nan
    assert causal(model, samples).flag[[19, 20, 22]].tolist() == [0, Flag.ARTEFACT, 0]


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda model: Pipeline(model, 50), "sampled at 50 Hz"),
        (lambda model: Pipeline(model, float("nan")), "sampled at nan Hz"),
        (lambda model: Pipeline(model, 360).feed(np.zeros((2, 100))), r"as \(samples, leads\)"),
        (lambda model: Pipeline(model, 360, noise={"pink": 1}), "no noise pink"),
        (lambda model: Pipeline(model, 360, noise={"white": -1}), "from 0 to 1 mV"),
    ],
)
def test_misuse_is_named(model, work, message):
    with pytest.raises(BeliefscopeError, match=message):
        work(model)
