"""A result in a few figures. Its `notes` are for a person, and the rest is a table's row."""

from typing import Any

import numpy as np

from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.tables import Flag

from .domains import Profile
from .run import Run


def common_facts(run: Run) -> dict[str, Any]:
    info, estimates = run.source, run.estimates
    return {
        "kind": info.kind,
        "channels": info.channel,
        "duration_s": info.duration_s,
        "simulated": info.simulated,
        "added_noise": bool(run.noise),
        "method": run.settings.method,
        "estimates": "smoothed" if estimates.smoothed else "causal",
        "rows": len(estimates),
        **{flag.word: int(np.sum(estimates.flag == flag)) for flag in Flag if flag},
    }


def belief_facts(run: Run, profile: Profile) -> dict[str, Any]:
    info, estimates = run.source, run.estimates
    counts = np.bincount(estimates.state + 1, minlength=len(estimates.states) + 1)[1:].tolist()
    in_doubt = int(np.sum((estimates.sets.sum(axis=1) > 1) & (estimates.flag == Flag.NONE)))
    waits = np.diff(estimates.time_s, prepend=0, append=info.duration_s)
    silences = int(np.sum(waits > profile.silence_s))
    row: dict[str, Any] = {"in_doubt": in_doubt}
    row |= {f"n_{state}": count for state, count in zip(estimates.states, counts, strict=True)}
    row |= {"missing_s": run.missing_s, "silences": silences}
    notes = [
        *filter(None, (info.note, run.caveat)),
        ", ".join(f"{title} {n:,}" for title, n in zip(profile.titles, counts, strict=True)),
        f"{in_doubt:,} others have several states in their set",
    ]
    if run.missing_s:
        places = 1 if profile.cell_s > 0.1 else 4
        notes.append(f"gaps in the signal: {run.missing_s:.{places}f} s in all")
    if silences:
        start_s = np.append(0, estimates.time_s)[waits.argmax()]
        notes.append(
            f"stretches without {profile.noun}s: {silences:,}; "
            f"the longest is {waits.max():.1f} s, from {start_s:,.0f} s on"
        )
    if run.labels and len(run.labels.state):
        tally = Tally.of(estimates, run.labels, profile.match_s)
        row |= {name: getattr(tally, name) for name in ("accuracy", "coverage", "set_size")}
        notes.append(
            f"against the labels: accuracy {tally.accuracy:.1%}, coverage {tally.coverage:.1%}, "
            f"mean set size {tally.set_size:.2f}"
        )
    return row | {"caveat": run.caveat, "noun": profile.noun, "notes": notes}
