"""From labelled ECG recordings to a model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

import numpy as np
import torch

from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.beats.detector import WaveNetwork
from beliefscope.core.ecg.classes import AF, FLUTTER, MATCH_S, STATES
from beliefscope.core.ecg.evidence import with_hindsight
from beliefscope.core.ecg.frontend import EcgFrontEnd
from beliefscope.core.ecg.io import datasets
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.ecg.networks import SETTINGS, Networks
from beliefscope.core.ecg.resampling import resample
from beliefscope.core.ecg.rhythm.chain import smooth_rhythm
from beliefscope.core.ecg.tracks import Rhythms
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.device import cores_shared
from beliefscope.core.inference.gpu import choose_device, placed
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.tables import Observations
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import Examples, Recipe
from beliefscope.core.inference.train.validation import Recording, cross_validate
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.card import describe_training

from .augment import EXCERPT_S, Augmenter
from .cases import Case, case_of, public_cases
from .excerpts import Excerpt
from .reader_training import train_reader
from .rhythm_training import train_rhythm
from .sequences import Sequences, cut, group_of
from .wave_training import train_waves

# At an effort of one, for the shipped model. A fold's networks get FOLD_SHARE of the steps.
HOLTER_EXCERPTS = 5000
WAVE_STEPS = 24_000
READER_STEPS = 9000
RHYTHM_STEPS = 8000
CVAE_STEPS = 2500
FOLD_SHARE = 0.35
BLOCKED_SHARE = 0.3  # of the Holter excerpts
VENTRICULAR_SHARE = 0.14
BEATLESS_SHARE = 0.15
# For a user's recordings: excerpts for each EXCERPT_S of them, and steps for each excerpt.
TUNING_EXCERPTS = 30
TUNING_STEPS = 2.5
THREADS = 4  # at most, for drawing and cutting
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Material:
    """What the networks behind the wave network learn from."""

    waves: WaveNetwork
    sequences: Sequences
    examples: Examples
    example_counts: list[int]  # this and the rest are for each excerpt
    kinds: list[str]
    musts: list[Sequence[str]]
    groups: np.ndarray
    patients: list[tuple[int, ...]]


def train(
    sources: Sequence[Source], base: Model | None, plan: TrainingPlan, progress: Progress
) -> Model:
    """Tune `base`'s beats to these sources. With neither, build the shipped model."""
    if not base:
        return rebuild(plan, progress)[0]
    # A copy on the other side of a fold would make the held-out score a lie.
    unique = {fingerprint(source): source for source in sources}
    cases = [replace(case_of(each), patient=index) for index, each in enumerate(unique.values())]
    for case, source in zip(cases, unique.values(), strict=True):
        if not len(case.labels.state):
            raise BeliefscopeError(f"{source.info.address} has no beat labels.")
    wanted = TUNING_EXCERPTS * sum(case.duration_s for case in cases) / EXCERPT_S
    count = max(plan.scaled(min(wanted, HOLTER_EXCERPTS)), 4 * len(cases))
    noise = recorded_noise(required=False)
    excerpts = draw_excerpts(cases, noise, count, plan, progress)
    waves = placed(Networks.of(base).waves, choose_device(plan.device))
    model, _ = learn(cut_excerpts(excerpts, waves, progress), cases, unique, base, plan, progress)
    seen = sorted({*model.training["fingerprints"], *base.training["fingerprints"]})
    facts = {"fingerprints": seen, "recorded_noise": bool(noise)}
    return replace(model, training=model.training | facts)


def rebuild(plan: TrainingPlan, progress: Progress) -> tuple[Model, list[Model]]:
    """The model of all the public training data, and one without each fold of its patients."""
    progress("Reading the recordings", 0)
    noise = recorded_noise(required=True)
    cases = public_cases()
    excerpts = draw_excerpts(cases, noise, plan.scaled(HOLTER_EXCERPTS), plan, progress)
    scored = [case for case in cases if case.dataset in ("mitdb", "svdb")]
    facts = {"recorded_noise": True, "other_recordings": len(cases) - len(scored)}
    del cases
    device = choose_device(plan.device)
    waves = train_waves(excerpts, plan.scaled(WAVE_STEPS), plan.seed, device, progress)
    material = cut_excerpts(excerpts, waves, progress)
    model, folds = learn(material, scored, scored_sources(), None, plan, progress)
    return replace(model, training=model.training | facts), folds


def scored_sources() -> dict[str, Source]:
    paths = datasets.training_paths("mitdb") + datasets.training_paths("svdb")
    return {fingerprint(source): source for source in map(open_file, paths)}


def learn(
    material: Material,
    cases: Sequence[Case],
    sources: dict[str, Source],
    base: Model | None,
    plan: TrainingPlan,
    progress: Progress,
) -> tuple[Model, list[Model]]:
    """Cross-validated over those cases. A patient's fold is their number modulo the folds."""
    device = choose_device(plan.device)
    folds = min(plan.folds, len(cases))
    tuning_steps = int(min(TUNING_STEPS * len(material.kinds), plan.scaled(READER_STEPS)))
    known = Networks.of(base) if base else None

    def usable(fold: int | None) -> np.ndarray:
        return np.array([all(n % folds != fold for n in each) for each in material.patients])

    def front_end_without(fold: int | None, chain: Chain, task: str) -> dict[str, torch.Tensor]:
        share = 1 if fold is None else FOLD_SHARE
        how = plan.seed, device, task, progress
        sequences, rows = material.sequences, usable(fold)
        if known:
            reader = train_reader(
                sequences, material.groups, rows, chain, known.reader, tuning_steps, *how
            )
            return known._replace(reader=reader).weights()
        steps = plan.scaled(share * READER_STEPS)
        reader = train_reader(sequences, material.groups, rows, chain, None, steps, *how)
        steps = plan.scaled(share * RHYTHM_STEPS)
        rhythm = train_rhythm(sequences, material.kinds, material.musts, rows, steps, *how)
        return Networks(material.waves, reader, rhythm).weights()

    def observe(model: Model, index: int) -> Recording:
        case, networks = cases[index], Networks.of(model)
        front_end = EcgFrontEnd(case.rate_hz, networks, device=device)
        observations = Observations.join([front_end.feed(case.leads.T), front_end.finish()])
        state = truth_at(observations.time_s, case.labels, MATCH_S)
        if np.sum(state >= 0) < len(case.labels.state) / 2:
            address = list(sources.values())[index].info.address
            raise BeliefscopeError(f"Most labels of {address} are not on a beat.")
        rhythms = smooth_rhythm(cast(Rhythms, front_end.take_tracks()["rhythm"]))
        return Recording(observations, state, partial(with_hindsight, networks.reader, rhythms))

    recipe = Recipe(
        domain="ecg",
        states=STATES,
        settings=SETTINGS,
        examples=material.examples,
        labels=[case.labels.state for case in cases],
        fold_of=[case.patient % folds for case in cases],
        steps=tuning_steps if base else plan.scaled(CVAE_STEPS),
        rows_without=lambda fold: np.repeat(usable(fold), material.example_counts),
        front_end_without=front_end_without,
        base=base,
        chain=base.chain if base else None,
    )
    model, by_fold, held_out = cross_validate(recipe, plan, progress, observe)
    tallies = (Tally.of(e, case.labels, MATCH_S) for e, case in zip(held_out, cases, strict=False))
    scores = scoring.scores(sum(tallies, Tally.empty(len(STATES)))) if held_out else {}
    labels = np.concatenate(recipe.labels)
    facts = describe_training(sources, plan, STATES, labels, len(held_out), scores)
    return replace(model, training=facts), by_fold


def draw_excerpts(
    cases: Sequence[Case],
    noise: Sequence[np.ndarray],
    holters: int,
    plan: TrainingPlan,
    progress: Progress,
) -> list[Excerpt]:
    """So many of the cases with labelled beats, and some of each of the others."""
    augmenter = Augmenter(cases, noise)
    draws: list[Callable[[np.random.Generator], Excerpt]] = [augmenter.holter] * holters
    draws += [augmenter.blocked] * int(BLOCKED_SHARE * holters)
    if augmenter.with_ventricular:
        draws += [augmenter.ventricular] * int(VENTRICULAR_SHARE * holters)
    draws += [augmenter.beatless, augmenter.noise] * int(BEATLESS_SHARE * holters)
    for case in cases:
        if len(case.marks):
            draws += [partial(augmenter.marked, case=case)] * (24 if case.duration_s > 30 else 8)
        elif case.dataset in ("vfdb", "cudb"):
            draws += [partial(augmenter.rhythm, case=case)] * round(case.duration_s / 40)
        elif case.dataset == "challenge-2015":
            draws += [partial(augmenter.alarm, case=case)] * 4
        elif case.dataset in ("chapman", "challenge-2017"):
            copies = {"A": 3, "~": 2, AF: 4, FLUTTER: 10}.get(case.verdict, 1)
            draws += [partial(augmenter.strip, case=case)] * (copies + (len(case.leads) > 1))

    def draw(index: int) -> Excerpt:
        return draws[index](np.random.default_rng([plan.seed, index]))

    kept = np.random.default_rng(plan.seed).random(len(draws)) < plan.effort
    indices = [index for index in range(len(draws)) if index < holters or kept[index]]
    return list(_in_threads(draw, indices, "Varying the recordings", progress))


def cut_excerpts(excerpts: list[Excerpt], waves: WaveNetwork, progress: Progress) -> Material:
    """It empties the list as it goes, to give their memory back."""
    facts = (
        [excerpt.kind for excerpt in excerpts],
        [excerpt.must for excerpt in excerpts],
        np.array([group_of(excerpt) for excerpt in excerpts]),
        [excerpt.patients for excerpt in excerpts],
    )
    sequences, examples, counts = [], [], []
    total = len(excerpts)
    while excerpts:
        progress("Finding beats", 1 - len(excerpts) / total)
        some = excerpts[:512]
        del excerpts[:512]
        parts, rows = zip(*_in_threads(partial(cut, network=waves), some), strict=True)
        sequences.append(Sequences.join(parts))
        examples.append(Examples.join(list(rows)))
        counts += [len(each.state) for each in rows]
    return Material(waves, Sequences.join(sequences), Examples.join(examples), counts, *facts)


def recorded_noise(required: bool) -> list[np.ndarray]:
    """The first half of each nstdb record; the second half is kept for tests."""
    try:
        paths = datasets.record_paths("nstdb", datasets.NOISE_RECORDS)
    except BeliefscopeError:
        if required:
            raise
        return []
    records = (open_file(path) for path in paths)
    return [resample(r.read(0, r.info.samples // 2).T, r.info.rate_hz) for r in records]


def _in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    task: str = "",
    progress: Progress = silent,
) -> Iterator[Result]:
    threads = min(torch.get_num_threads(), THREADS)
    with cores_shared(threads), ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(items), 64):
            progress(task, start / len(items))
            yield from pool.map(work, items[start : start + 64])
