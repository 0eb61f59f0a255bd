"""Beat scores by the rules of ANSI/AAMI EC57."""

import numpy as np

from ..evaluation.metrics import FLAGGED, Tally, share
from ..filtering.tables import Estimates
from ..streams.source import Labels
from .classes import MATCH_S, STATES, F, Q, S, V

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
    }
    for state, name in enumerate(STATES):
        counted = np.delete(called[:, state], FORGIVEN.get(state, [])).sum()
        row[f"{name.lower()}_se"] = share(tally.correct[state], tally.labelled[state])
        row[f"{name.lower()}_ppv"] = share(tally.correct[state], counted)
    return tally.summary() | row
