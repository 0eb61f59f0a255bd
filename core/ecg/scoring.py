"""Beat scores by the rules of ANSI/AAMI EC57."""

import numpy as np

from beliefscope.core.inference.metrics import FLAGGED, Tally, share
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.labels import Labels
from beliefscope.core.spans import within

from .classes import AF, FLUTTER, MATCH_S, SHORTEST_AF_S, STATES, F, Q, S, V
from .rhythm.episodes import Episodes

LEARNING_S = 300.0  # the first five minutes are not scored
FORGIVEN = {V: [F, Q], S: [Q]}  # true classes that do not count against an estimate's precision


def tally(estimates: Estimates, labels: Labels) -> Tally:
    return Tally.of(estimates, labels, MATCH_S, start_s=LEARNING_S)


def scores(tally: Tally) -> dict[str, float]:
    """Sensitivity (`se`) and positive predictivity (`ppv`), beside the general scores."""
    called = tally.confusion[:, :FLAGGED]
    row = {
        "beats": int(tally.labelled.sum()),
        "beat_se": share(tally.answered, tally.labelled.sum()),
        "beat_ppv": share(tally.answered, called.sum()),
        "v_found": share(called[V].sum(), tally.labelled[V]),
        "sure_and_wrong": share(tally.sure_and_wrong, tally.labelled.sum()),
    }
    for state, name in enumerate(STATES):
        counted = np.delete(called[:, state], FORGIVEN.get(state, [])).sum()
        row[f"{name.lower()}_se"] = share(tally.correct[state], tally.labelled[state])
        row[f"{name.lower()}_ppv"] = share(tally.correct[state], counted)
        row[f"{name.lower()}_coverage"] = share(tally.covered[state], tally.labelled[state])
    return tally.summary() | row


def af_seconds(episodes: Episodes, labels: Labels) -> np.ndarray:
    """[found and labelled, labelled, found, found in labelled atrial flutter], by the second."""
    spans = episodes.of(AF).spans
    spans = spans[spans[:, 1] - spans[:, 0] >= SHORTEST_AF_S]
    time_s = np.arange(LEARNING_S, labels.time_s[-1])
    found, true = within(spans, time_s), labels.during(AF, time_s)
    return np.sum([found & true, true, found, found & labels.during(FLUTTER, time_s)], axis=1)


def af_scores(seconds: np.ndarray) -> dict[str, float]:
    both, true, found, flutter = seconds.tolist()
    return {
        "af_se": share(both, true),
        "af_ppv": share(both, found),
        "af_ppv_without_flutter": share(both, found - flutter),
    }
