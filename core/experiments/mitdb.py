"""The inter-patient tests on the MIT-BIH Arrhythmia Database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.classes import S, V
from beliefscope.core.ecg.io.datasets import DS2, PACED_TEST, record_paths
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.ecg.review.review import Review
from beliefscope.core.ecg.rhythm.episodes import episodes_of
from beliefscope.core.ecg.simulate.stress import with_noise
from beliefscope.core.inference.metrics import Tally, row_head, share
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.source import ArraySource
from beliefscope.core.labels import Labels
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.analysis import analyze
from beliefscope.core.session.run import Run

from . import review
from .paper import held_out_labels

# Record 232 alone holds three quarters of DS2's S beats.
GROUPS = {
    "DS2": DS2,
    "DS2 without 232": [record for record in DS2 if record != "232"],
    "paced": PACED_TEST,
    **{record: [record] for record in DS2 + PACED_TEST},
}
LEVELS_DB = (24, 12, 6, 0)
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    model: Model
    settings: FilterSettings
    noise: Mapping[str, float]
    causal: bool = False
    reference_times: bool = False
    progress: Progress = silent

    def beats(self) -> Rows:
        """One row of scores for each of GROUPS; the first is all of DS2."""
        tallies = {}
        af = {}
        for name, run, labels in self._runs(DS2 + PACED_TEST):
            tallies[name] = scoring.tally(run.estimates, labels)
            af[name] = scoring.af_seconds(episodes_of(run), labels)
        return [
            self._head(name)
            | scoring.scores(
                sum((tallies[r] for r in records), Tally.empty(len(self.model.states)))
            )
            | scoring.af_scores(np.sum([af[record] for record in records], axis=0))
            for name, records in GROUPS.items()
        ]

    def stress(self) -> Rows:
        """DS2 in real electrode-motion noise: one row for each level."""
        rows = []
        for snr_db in LEVELS_DB:
            tallies = (
                scoring.tally(run.estimates, labels) for _, run, labels in self._runs(DS2, snr_db)
            )
            scores = scoring.scores(sum(tallies, Tally.empty(len(self.model.states))))
            rows.append(self._head(f"DS2 at {snr_db} dB") | {"snr_db": snr_db} | scores)
        return rows

    def review(self) -> Rows:
        """Errors left by a scripted reviewer, and how often a burden's interval holds the truth."""
        counts = {}
        for name, run, labels in self._runs(DS2):
            prompts = None, review.from_queue, review.at_random(self.settings.seed)
            burdens = Review(run).findings.totals.burdens
            true = np.bincount(labels.state, minlength=3) / len(labels.state)
            held = [burdens[s].low - 1e-4 <= true[s] <= burdens[s].high + 1e-4 for s in (V, S)]
            counts[name] = [*(review.errors_left(run, labels, prompt) for prompt in prompts), *held]
        rows = []
        for name, records in GROUPS.items():
            if records[0] in counts:
                before, queue, random, v, s = np.sum([counts[r] for r in records], axis=0).tolist()
                errors = {
                    "errors": before,
                    "errors_after_queue": queue,
                    "errors_after_random": random,
                }
                covered = {
                    "v_burden_coverage": share(v, len(records)),
                    "s_burden_coverage": share(s, len(records)),
                }
                rows.append(self._head(name) | errors | covered)
        return rows

    def _head(self, records: str) -> dict[str, Any]:
        return row_head(records, self.settings.method, self.noise, self.causal)

    def _runs(
        self, records: list[str], snr_db: float | None = None
    ) -> Iterator[tuple[str, Run, Labels]]:
        if snr_db is not None:  # the half of it that is never trained on
            motion = open_file(record_paths("nstdb", ["em"])[0])
            noise = motion.read(motion.info.samples // 2, motion.info.samples)
        for done, path in enumerate(record_paths("mitdb", records)):
            self.progress("Evaluating mitdb", done / len(records))
            source = open_file(path)
            labels = held_out_labels(source, self.model)
            samples = source.read(0, source.info.samples)
            if snr_db is not None:
                samples = with_noise(samples, source.info.rate_hz, labels, noise, snr_db)
            run = analyze(
                ArraySource(source.info, samples, labels),
                self.model,
                self.settings,
                causal=self.causal,
                noise=self.noise,
                reference_times=self.reference_times,
            )
            yield path.stem, run, labels
