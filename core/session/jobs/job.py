"""One recording's analysis, from its address to its files. It may run on another machine."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.runfile import opened
from beliefscope.core.io.source import Hints, Source
from beliefscope.core.io.stamps import Stamp
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.domains import any_domain
from beliefscope.core.session.export import claim_outputs, export, other_tables
from beliefscope.core.session.facts import common_facts
from beliefscope.core.session.inputs import open_hinted

Facts = dict[str, Any]  # plain values, so that they cross between processes and into JSON


@dataclass(frozen=True)
class Job:
    address: str
    out: str  # the results' path, without a suffix
    model: str | None
    hints: Hints
    settings: FilterSettings
    causal: bool
    noise: dict[str, float]
    reference_times: bool
    version: str  # of the program: another may give another result


def work_alone(job: Job) -> Facts:
    """On one core, so that a result does not depend on the machine's number of them."""
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)
    threadpool_limits(1)
    return work(job)


def work(job: Job, progress: Progress = silent) -> Facts:
    """Whatever is wrong with the recording becomes its `problem`."""
    try:
        return _work(job, progress)
    except (BeliefscopeError, OSError) as error:
        return {"problem": str(error)}
    except Exception as error:  # one strange file must not end a night's work
        logging.getLogger("beliefscope").debug("The analysis failed", exc_info=error)
        return {"problem": f"{job.address} could not be analysed ({type(error).__name__})."}


def _work(job: Job, progress: Progress) -> Facts:
    source = open_hinted(job.address, job.hints)
    info, out = source.info, Path(job.out)
    domain = any_domain(info.kind)
    table, run_file = claim_outputs(source, out.parent, out.name, job.address)
    path = Path(job.model) if job.model else None
    model = _model(domain.name, path, info.dataset, path and Stamp.of(path))
    recipe = _recipe(job, source, model.fingerprint)
    tables = table, *other_tables(info.kind, table)
    if all(map(Path.is_file, tables)) and (
        facts := _facts_kept(run_file, recipe, source, progress)
    ):
        return dict(facts, resumed=True)
    run = domain.analyse(
        source,
        model,
        job.settings,
        causal=job.causal,
        noise=job.noise,
        reference_times=job.reference_times,
        progress=progress,
    )
    facts = common_facts(run) | domain.summarise(run, source, model)
    export(run, table, run_file, {"recipe": recipe, "facts": facts})
    return facts


@lru_cache(4)
def _model(kind: str, path: Path | None, dataset: str, stamp: object) -> Any:
    return any_domain(kind).load_model(path, dataset)


def _facts_kept(run_file: Path, recipe: str, source: Source, progress: Progress) -> Facts:
    """Those of an earlier result, if it was made in the same way from the same samples."""
    with opened(run_file) as stored:
        note, known = stored.json("note"), stored.source_fingerprint
    if note.get("recipe") == recipe and known == fingerprint(source, progress):
        return dict(note["facts"])
    return {}


def _recipe(job: Job, source: Source, model: str) -> str:
    """All that the result depends on, but for the samples."""
    given = asdict(job) | {"out": "", "address": "", "model": model, "source": asdict(source.info)}
    digest = hashlib.sha256(json.dumps([given, source.diary], default=str).encode())
    arrays = [source.position]
    if labels := source.labels:
        arrays += [labels.time_s, labels.state, labels.unscored, *labels.episodes.values()]
        digest.update(json.dumps(labels.states).encode())
    for array in arrays:
        digest.update(b"" if array is None else array.tobytes())
    return digest.hexdigest()[:16]
