"""Labels for frames as labels for windows."""

from collections.abc import Sequence

import numpy as np

from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels

LABELLED_SHARE = 0.75


def window_states(source: Source, window: int, states: Sequence[str]) -> np.ndarray:
    """Each whole window's commonest label as an index into `states`; ties go to the later state.

    It is -1 unless more than LABELLED_SHARE of the window's frames have a label among `states`.
    """
    count = source.info.samples // window
    labels = source.labels
    votes = np.zeros((count + 1, len(states) + 1), np.int16)
    if labels:
        known = np.array([states.index(name) if name in states else -1 for name in labels.states])
        frames = np.rint(labels.time_s * source.info.rate_hz).astype(int)
        np.add.at(votes, (frames // window, known[labels.state]), 1)
    votes = votes[:count, :-1]
    commonest = len(states) - 1 - votes[:, ::-1].argmax(axis=1)
    return np.where(votes.sum(axis=1) > LABELLED_SHARE * window, commonest, -1)


def window_labels(source: Source, window: int, states: Sequence[str]) -> Labels | None:
    """Stretches of windows without a label are left unscored."""
    state = window_states(source, window, states)
    rate_hz = source.info.rate_hz
    if not len(known := np.flatnonzero(state >= 0)):
        return None
    edges = np.flatnonzero(np.diff(np.append(state < 0, True), prepend=False, append=False))
    unscored = (edges.reshape(-1, 2) * window - 0.5) / rate_hz
    return Labels(
        (known * window + (window - 1) / 2) / rate_hz, state[known], unscored, tuple(states)
    )
