"""beliefscope analyze"""

from argparse import Namespace
from functools import cache, partial
from pathlib import Path

import numpy as np

from core.analysis import analyze
from core.domains import DISCRETE, get_domain
from core.errors import BeliefscopeError
from core.evaluation.metrics import Tally
from core.filtering.tables import Flag
from core.inputs import expand_folders, load_model, open_hinted
from core.models.model import Model
from core.streams.export import claim_outputs, export
from core.streams.runfile import Run, is_run_file
from core.streams.source import Source

from ..cli import complain, filter_settings, hints
from ..formats import clock, counted, moment, percent
from . import structures
from .progress import progress_bar


def run(arguments: Namespace) -> int:
    """A bad input is reported and the rest still run."""
    settings, failures = filter_settings(arguments), 0
    model_for = cache(partial(load_model, arguments.model))
    addresses = expand_folders(arguments.inputs)
    taken = {Path(address).resolve() for address in addresses}
    for address in addresses:
        try:
            source = open_hinted(address, hints(arguments))
            stem = Path(address).stem if is_run_file(Path(address)) else source.info.name
            outputs = claim_outputs(source, arguments.out, stem)
            if clash := taken & {path.resolve() for path in outputs}:
                raise BeliefscopeError(
                    f"The result for {address} would replace {clash.pop()}, which this command "
                    "reads or has written. Choose another --out."
                )
            with progress_bar() as progress:
                if source.info.kind in DISCRETE:
                    model = model_for(source.info.kind, source.info.dataset)
                    result = analyze(
                        source,
                        model,
                        settings,
                        causal=arguments.causal,
                        noise=arguments.noise,
                        reference_times=arguments.beats == "reference",
                        progress=progress,
                    )
                    export(result, *outputs)
                    lines = _summary(result, source, model)
                else:
                    lines = structures.analyze(arguments, source, outputs, progress)
            taken |= {path.resolve() for path in outputs}
            print(*lines, f"wrote {outputs[0]} and {outputs[1]}", sep="\n  ")
        except BeliefscopeError as error:
            complain(error)
            failures += 1
    return min(failures, 1)


def _summary(result: Run, source: Source, model: Model) -> list[str]:
    info, estimates = result.source, result.estimates
    domain = get_domain(info.kind)
    profile, labels = domain.profile(model, info), domain.labels(source, model)
    length = moment(info.duration_s, profile.cell_s)
    facts = [
        f"{counted(len(estimates), profile.noun)} in {length} of {info.channel}",
        "smoothed" if estimates.smoothed else "causal",
        *(["SIMULATED"] if info.simulated else []),
        *(["WITH ADDED NOISE"] if result.noise else []),
    ]
    counts = np.bincount(estimates.state + 1, minlength=len(estimates.states) + 1)[1:]
    named = [f"{title} {count:,}" for title, count in zip(profile.titles, counts, strict=True)]
    flags = [
        f"{np.sum(estimates.flag == flag):,} {flag.word}"
        for flag in Flag
        if flag and (flag != Flag.IDLE or profile.idle)
    ]
    doubtful = np.sum((estimates.sets.sum(axis=1) > 1) & (estimates.flag == Flag.NONE))
    lines = [
        f"{info.name}: {', '.join(facts)}",
        *filter(None, (info.note, result.caveat)),
        ", ".join(named),
        f"flagged: {', '.join(flags)}; {doubtful:,} more have several states in their set",
    ]
    if result.missing_s:
        lines.append(
            f"gaps in the signal: {result.missing_s:.{1 if profile.cell_s > 0.1 else 4}f} s in all"
        )
    waits = np.diff(estimates.time_s, prepend=0, append=info.duration_s)
    if (silences := waits[waits > profile.silence_s]).size:
        start_s = np.append(0, estimates.time_s)[waits.argmax()]
        lines.append(
            f"stretches without {profile.noun}s: {len(silences):,}; "
            f"the longest is {waits.max():.1f} s from {clock(start_s)}"
        )
    if labels:
        tally = Tally.of(estimates, labels, profile.match_s)
        lines.append(
            f"against the labels: accuracy {percent(tally.accuracy)}, "
            f"coverage {percent(tally.coverage)}, mean set size {tally.set_size:.2f}"
        )
    return lines
