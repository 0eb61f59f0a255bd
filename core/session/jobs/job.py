"""One recording's analysis, from its address to its files. It may run on another machine."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.runfile import read_head
from beliefscope.core.io.source import Hints, Source, fingerprint
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.domains import DISCRETE
from beliefscope.core.session.export import claim_outputs, export
from beliefscope.core.session.inputs import load_model, open_hinted

from . import facts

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
    source, out = open_hinted(job.address, job.hints), Path(job.out)
    table, run_file = claim_outputs(source, out.parent, out.name, job.address)
    stamp = job.model and Path(job.model).is_file() and Path(job.model).stat().st_mtime_ns
    model = _model(job.model, source.info.kind, source.info.dataset, stamp)
    recipe, earlier = _recipe(job, source, model.fingerprint), read_head(run_file)
    if earlier and table.is_file() and earlier.note.get("recipe") == recipe:
        return dict(earlier.note["facts"], resumed=True)
    if source.info.kind in DISCRETE:
        from beliefscope.core.session.analysis import analyze

        options = {"causal": job.causal, "reference_times": job.reference_times}
        run = analyze(source, model, job.settings, noise=job.noise, progress=progress, **options)  # type: ignore[arg-type]
        found = facts.of_run(run, source, model)
        export(run, table, run_file, {"recipe": recipe, "facts": found})
    else:
        from beliefscope.core.structures.estimation import estimate_structure

        method, seed = job.settings.structure_method, job.settings.seed
        motion = estimate_structure(
            source, model, method, causal=job.causal, noise=job.noise, seed=seed, progress=progress
        )
        found = facts.of_motion(motion, source, model)
        motion.export(table, run_file, {"recipe": recipe, "facts": found})
    return found


@lru_cache(4)
def _model(path: str | None, kind: str, dataset: str, stamp: object) -> Any:
    if kind in DISCRETE:
        return load_model(path, kind, dataset)
    from beliefscope.core.structures.model import StructureModel

    return StructureModel.load(path)


def _recipe(job: Job, source: Source, model: str) -> str:
    """All that the result depends on. A fingerprint reads only stretches, so the file's size and
    time count too."""
    path, labels = Path(source.info.address), source.labels
    state = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
    given = asdict(job) | {"out": "", "address": "", "model": model, "source": asdict(source.info)}
    digest = hashlib.sha256(json.dumps([given, state, fingerprint(source)], default=str).encode())
    for array in (source.position, *((labels.time_s, labels.state) if labels else ())):
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
