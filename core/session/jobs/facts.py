"""A result in a few figures. Its `notes` are for a person, and the rest is a table's row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.session.domains import get_domain

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.io.runfile import Run
    from beliefscope.core.structures.model import StructureModel
    from beliefscope.core.structures.motion import Motion


def of_run(run: Run, source: Source, model: Model) -> dict[str, Any]:
    info, estimates, domain = run.source, run.estimates, get_domain(run.source.kind)
    profile, labels = domain.profile(model, info), domain.labels(source, model)
    row = _common(info, run.settings.method, estimates.smoothed, bool(run.noise), estimates.flag)
    counts = np.bincount(estimates.state + 1, minlength=len(estimates.states) + 1)[1:].tolist()
    row["in_doubt"] = int(np.sum((estimates.sets.sum(axis=1) > 1) & (estimates.flag == Flag.NONE)))
    row |= {f"n_{state}": count for state, count in zip(estimates.states, counts, strict=True)}
    waits = np.diff(estimates.time_s, prepend=0, append=info.duration_s)
    row |= {"missing_s": run.missing_s, "silences": int(np.sum(waits > profile.silence_s))}
    notes = [
        *filter(None, (info.note, run.caveat)),
        ", ".join(f"{title} {n:,}" for title, n in zip(profile.titles, counts, strict=True)),
        f"{row['in_doubt']:,} others have several states in their set",
    ]
    if run.missing_s:
        notes.append(
            f"gaps in the signal: {run.missing_s:.{1 if profile.cell_s > 0.1 else 4}f} s in all"
        )
    if row["silences"]:
        start_s = np.append(0, estimates.time_s)[waits.argmax()]
        notes.append(
            f"stretches without {profile.noun}s: {row['silences']:,}; "
            f"the longest is {waits.max():.1f} s, from {start_s:,.0f} s on"
        )
    if labels:
        tally = Tally.of(estimates, labels, profile.match_s)
        row |= {name: getattr(tally, name) for name in ("accuracy", "coverage", "set_size")}
        notes.append(
            f"against the labels: accuracy {tally.accuracy:.1%}, coverage {tally.coverage:.1%}, "
            f"mean set size {tally.set_size:.2f}"
        )
    return row | {"caveat": run.caveat, "noun": profile.noun, "notes": notes}


def of_motion(motion: Motion, source: Any, model: StructureModel) -> dict[str, Any]:
    made, sensors, trusted = motion.facts, model.sensors, motion.flag == Flag.NONE
    row, notes = (
        _common(source.info, made["method"], motion.smoothed, bool(made["noise"]), motion.flag),
        [],
    )
    dead = np.isnan(sensors.columns(source)).mean(axis=0)[len(sensors.inputs) :]
    if named := [
        f"{c.name} {x:.0%}" for c, x in zip(sensors.responses, dead, strict=True) if x > 0.01
    ]:
        notes.append(f"missing or stuck: {', '.join(named)}")
    swaying = [name for name in motion.names if name.endswith("_displacement") and trusted.any()]
    if peaks := {name: float(np.abs(motion[name][0][trusted]).max()) for name in swaying}:
        row["largest_displacement_m"] = peaks[largest := max(peaks, key=peaks.__getitem__)]
        notes.append(f"largest: {largest}, {1000 * peaks[largest]:.3g} mm")
    for each in model.parameters if trusted.any() else ():
        row[each.name] = float(np.median(motion[each.name][0][trusted]))
        notes.append(f"{each.title}: {row[each.name]:.3f}")
    return row | {"noun": "sample", "notes": notes}


def _common(
    info: SourceInfo, method: str, smoothed: bool, noisy: bool, flag: np.ndarray
) -> dict[str, Any]:
    return {
        "kind": info.kind,
        "channels": info.channel,
        "duration_s": info.duration_s,
        "simulated": info.simulated,
        "added_noise": noisy,
        "method": method,
        "estimates": "smoothed" if smoothed else "causal",
        "rows": len(flag),
        **{each.word: int(np.sum(flag == each)) for each in Flag if each},
    }
