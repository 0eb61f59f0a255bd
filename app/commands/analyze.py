"""beliefscope analyze"""

import sys
from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from beliefscope.app.about import VERSION
from beliefscope.app.cli import complain, filter_settings, hints
from beliefscope.app.formats import clock, counted
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import remove_drafts
from beliefscope.core.machine import cores, memory_bytes
from beliefscope.core.session.jobs import pools
from beliefscope.core.session.jobs.job import Facts, Job, work
from beliefscope.core.session.jobs.plan import SUMMARY, plan
from beliefscope.core.session.jobs.summary import check_summary, write_summary

from .progress import progress_bar

BYTES_A_PROCESS = 2 * 2**30  # two weeks of ECG fit in it


def run(arguments: Namespace) -> int:
    """A bad input is reported and the rest still run."""
    out, names = arguments.out, plan(arguments.inputs, arguments.out)
    jobs, table = _jobs(arguments, names), out / f"{SUMMARY}.csv"
    if many := len(jobs) > 1 or any(
        Path(a).is_dir() and str(Path(a).resolve()) not in names.values() for a in arguments.inputs
    ):
        check_summary(table)
    rows: dict[str, Facts] = {name: {"input": address} for name, address in names.items()}
    order = list(names)
    with progress_bar() as progress:
        processes = min(
            arguments.jobs or max(min(cores(), memory_bytes() // BYTES_A_PROCESS), 1), len(jobs)
        )
        if arguments.scheduler:
            results = pools.on_cluster(jobs, arguments.scheduler)
        elif len(jobs) > 1:
            results = pools.locally(jobs, processes)
        else:
            results = ((0, work(job, progress)) for job in jobs)
        progress(f"0 of {counted(len(jobs), 'recording')}", 0)
        with closing(results):
            for done, (index, facts) in enumerate(results, 1):
                rows[order[index]] |= facts
                with tqdm.external_write_mode():
                    _tell(order[index], facts, out)
                progress(f"{done:,} of {counted(len(jobs), 'recording')}", done / len(jobs))
    failed = sum("problem" in row for row in rows.values())
    remove_drafts(
        out / f"{name}{suffix}" for name in names for suffix in (".csv", ".events.csv", ".h5")
    )
    if many:
        write_summary(table, rows)
        kept = sum("resumed" in row for row in rows.values())
        print(f"{len(rows) - failed - kept:,} analysed, {kept:,} already done, {failed:,} failed.")
        print(f"Wrote {table}")
    return min(failed, 1)


def _jobs(arguments: Namespace, names: dict[str, str]) -> list[Job]:
    """Paths are absolute, since other machines may read them."""
    if arguments.jobs is not None and arguments.jobs < 1:
        raise BeliefscopeError("There must be at least one job.")
    given, out = hints(arguments), arguments.out.resolve()
    outputs = {
        out / f"{name}{suffix}" for name in names for suffix in (".csv", ".events.csv", ".h5")
    }
    if clash := next((a for a in names.values() if Path(a) in outputs), None):
        raise BeliefscopeError(f"A result would replace {clash}. Choose another --out.")
    shared = Job(
        address="",
        out="",
        model=arguments.model and str(arguments.model.resolve()),
        hints=replace(given, labels=given.labels and given.labels.resolve()),
        settings=filter_settings(arguments),
        causal=arguments.causal,
        noise=arguments.noise,
        reference_times=arguments.beats == "reference",
        version=VERSION,
    )
    return [
        replace(shared, address=address, out=str(out / name)) for name, address in names.items()
    ]


def _tell(name: str, facts: Facts, out: Path) -> None:
    if "problem" in facts:
        complain(facts["problem"])
        return
    seconds = facts["duration_s"]
    length = clock(seconds) if seconds >= 10 else f"{seconds:.3g} s"
    about = [
        f"{counted(facts['rows'], facts['noun'])} in {length}",
        *(facts["channels"] * (facts["kind"] != "structure"), facts["method"], facts["estimates"]),
        *("SIMULATED" * facts["simulated"], "WITH ADDED NOISE" * facts["added_noise"]),
    ]
    flags = [
        f"{facts[word]:,} {word}"
        for word in ("artefact", "unfamiliar", "idle")
        if word != "idle" or facts[word]
    ]
    files = f"{'kept' if 'resumed' in facts else 'wrote'} {out / name}.csv and {out / name}.h5"
    lines = (
        f"{name}: {', '.join(filter(None, about))}",
        f"flagged: {', '.join(flags)}",
        *facts["notes"],
        files,
    )
    print(*lines, sep="\n  ")
    sys.stdout.flush()
