"""Beats of held-out training patients: clean, in noise, and without each term of the evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.signal import resample_poly

from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.classes import STATES
from beliefscope.core.ecg.io.datasets import record_paths
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.ecg.simulate.stress import with_noise
from beliefscope.core.ecg.train.cases import Case
from beliefscope.core.inference.metrics import Tally, row_head
from beliefscope.core.inference.records import terms_of
from beliefscope.core.inference.settings import for_comparison
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.session.run import Run

from .held_out import HeldOut
from .mitdb import LEVELS_DB
from .trials import Row

WHITE = {"white": 0.6}
SHOWN = (
    *("accuracy", "v_se", "v_ppv", "s_se", "s_ppv", "brier", "ece", "sure_and_wrong"),
    *("n_coverage", "s_coverage", "v_coverage", "set_size", "flagged"),
)
# A noise that no network was trained on: a swinging tone, as from a motor or a tremor.
TONE_HZ = 6, 14
TONE_MV = 0.25
SWING_S = 7.0


def evaluate(held_out: HeldOut) -> Iterator[Row]:
    holters = held_out.cases("mitdb", "svdb")
    svdb = held_out.cases("svdb")
    plain = replace(held_out, settings=for_comparison(held_out.settings, "hmmnn"))
    yield from _ablation(held_out, "clean", held_out.runs(holters))
    yield _row(plain, "clean", plain.runs(holters))
    yield from _ablation(held_out, "svdb in white noise", held_out.runs(svdb, WHITE))
    yield _row(plain, "svdb in white noise", plain.runs(svdb, WHITE))
    for each in (held_out, plain):
        yield _row(each, "svdb in a swinging tone", each.runs([*map(_with_tone, svdb)]))
    for snr_db in LEVELS_DB:
        noisy = [_with_motion(case, snr_db) for case in holters]
        yield _row(held_out, f"motion at {snr_db} dB", held_out.runs(noisy))


def _row(held_out: HeldOut, records: str, runs: Iterable[tuple[Case, Run]]) -> Row:
    tallies = (scoring.tally(run.estimates, case.labels) for case, run in runs)
    return _scored(records, held_out.settings.method, tallies)


def _ablation(held_out: HeldOut, records: str, runs: Iterable[tuple[Case, Run]]) -> Iterator[Row]:
    """Nothing is trained or calibrated again, and the beats and flags stay as they are."""
    tallies: dict[str, list[Tally]] = {}
    for case, run in runs:
        chain = held_out.model_for(case).chain
        whole = run.estimates
        variants = {held_out.settings.method: whole, "no chain": smooth(chain.memoryless(), whole)}
        for name, term in terms_of(whole.evidence).items():
            variants[f"no {name}"] = smooth(chain, whole.with_terms(**{name: 0 * term}))
        for name, estimates in variants.items():
            tallies.setdefault(name, []).append(scoring.tally(estimates, case.labels))
    return (_scored(records, name, own) for name, own in tallies.items())


def _scored(records: str, method: str, tallies: Iterable[Tally]) -> Row:
    scores = scoring.scores(sum(tallies, Tally.empty(len(STATES))))
    return row_head(records, method, {}, False) | {name: scores[name] for name in SHOWN}


def _with_tone(case: Case) -> Case:
    time_s = np.arange(case.leads.shape[1]) / case.rate_hz
    tone_hz = np.interp(np.sin(2 * np.pi * time_s / SWING_S), (-1, 1), TONE_HZ)
    phase = 2 * np.pi * tone_hz.cumsum() / case.rate_hz + np.arange(len(case.leads))[:, None]
    return replace(case, leads=(case.leads + TONE_MV * np.sin(phase)).astype(np.float32))


def _with_motion(case: Case, snr_db: float) -> Case:
    """The half of nstdb's electrode motion that is never trained on."""
    motion = open_file(record_paths("nstdb", ["em"])[0])
    noise = motion.read(motion.info.samples // 2, motion.info.samples)
    noise = resample_poly(noise, round(case.rate_hz), round(motion.info.rate_hz))
    return replace(case, leads=with_noise(case.leads.T, case.rate_hz, case.labels, noise, snr_db).T)
