"""The inter-patient test on the MIT-BIH Arrhythmia Database."""

from collections.abc import Mapping
from typing import Any

from ..analysis import analyze
from ..ecg import scoring
from ..ecg.datasets import DS2, PACED_TEST, record_paths
from ..ecg.formats import open_file
from ..errors import BeliefscopeError
from ..filtering.settings import FilterSettings
from ..models.model import Model
from ..progress import Progress, silent
from .metrics import Tally, row_head

# Record 232 alone holds three quarters of DS2's S beats.
GROUPS = {
    "DS2": DS2,
    "DS2 without 232": [record for record in DS2 if record != "232"],
    "paced": PACED_TEST,
    **{record: [record] for record in DS2 + PACED_TEST},
}


def evaluate(
    model: Model,
    settings: FilterSettings,
    noise: Mapping[str, float],
    causal: bool = False,
    reference_times: bool = False,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """One row of scores for each of GROUPS; the first is all of DS2."""
    tallies = {}
    for done, path in enumerate(paths := record_paths("mitdb", DS2 + PACED_TEST)):
        progress("Evaluating mitdb", done / len(paths))
        source = open_file(path)
        if source.labels is None:
            raise BeliefscopeError(f"{path} has no labels beside it. Fetch mitdb again.")
        run = analyze(
            source, model, settings, causal=causal, noise=noise, reference_times=reference_times
        )
        if run.source_fingerprint in model.training["fingerprints"]:
            raise BeliefscopeError(f"This model was trained on test record {path.stem}.")
        tallies[path.stem] = scoring.tally(run.estimates, source.labels)
    return [
        row_head(name, settings.method, noise, causal)
        | scoring.scores(sum((tallies[r] for r in records), Tally.empty(len(model.states))))
        for name, records in GROUPS.items()
    ]
