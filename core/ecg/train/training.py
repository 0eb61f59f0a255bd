"""From labelled ECG recordings to a model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from scipy.ndimage import median_filter

from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.beats import frontend
from beliefscope.core.ecg.beats.cutter import BeatCutter
from beliefscope.core.ecg.beats.detector import BeatNetwork
from beliefscope.core.ecg.classes import AF, FLUTTER, MATCH_S, STATES, N, S
from beliefscope.core.ecg.io import datasets
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.ecg.resampling import RATE_HZ, resample
from beliefscope.core.ecg.simulate.splicing import Patient
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.matching import match, truth_at
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.records import no_terms
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.tables import Observations
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import SYNTHETIC, Examples, Recipe
from beliefscope.core.inference.train.validation import Recording, cross_validate
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.progress import Progress
from beliefscope.core.session.card import describe_training
from beliefscope.core.session.domains import get_domain

from .augment import Augmenter, Excerpt
from .detector_training import train_detector
from .reader_training import Sequences, train_reader

# At an effort of one.
EXCERPTS, DETECTOR_STEPS, READER_STEPS, CVAE_STEPS = 6000, 9000, 12000, 4000
FOLD_READER_STEPS = 4500  # a fold's model only scores and calibrates
BEATLESS_SHARE = 0.12  # of the excerpts
Item = TypeVar("Item")
Result = TypeVar("Result")


def train(
    sources: Sequence[Source], base: Model | None, plan: TrainingPlan, progress: Progress
) -> Model:
    """Keep `base`'s beat detector, or train one too. No sources means the standard training set."""
    device = choose_device(plan.device)
    noise = recorded_noise(required=not sources)
    sources = sources or standard_sources()
    # A copy on the other side of a fold would make the held-out score a lie.
    unique = {fingerprint(source): source for source in sources}
    patients = [_patient(source) for source in unique.values()]
    excerpts = draw_excerpts(patients, noise, plan, progress)
    if base:
        detector = frontend.Networks.of(base).detector.to(device)
    else:
        steps = plan.scaled(DETECTOR_STEPS)
        detector = train_detector(excerpts, steps, plan.seed, device, progress)
    sequences, lengths = cut_excerpts(excerpts, detector, progress)
    patients_in = [set(excerpt.patients) for excerpt in excerpts]
    del excerpts

    def rows_without(held_out: list[int]) -> np.ndarray:
        return np.repeat([each.isdisjoint(held_out) for each in patients_in], lengths)

    def front_end_without(held_out: list[int], chain: Chain, task: str) -> dict[str, torch.Tensor]:
        steps = plan.scaled(FOLD_READER_STEPS if held_out else READER_STEPS)
        rows = rows_without(held_out)
        reader = train_reader(sequences, rows, chain, steps, plan.seed, task, progress)
        return frontend.Networks(detector, reader).weights()

    def observe(model: Model, index: int) -> Recording:
        patient = patients[index]
        front_end = frontend.EcgFrontEnd(
            patient.rate_hz, frontend.Networks.of(model), device=device
        )
        observations = Observations.join([front_end.feed(patient.leads.T), front_end.finish()])
        state = truth_at(observations.time_s, patient.labels, MATCH_S)
        if np.sum(state >= 0) < len(patient.labels.state) / 2:
            address = list(unique.values())[index].info.address
            raise BeliefscopeError(f"Most labels of {address} are not on a beat.")
        return Recording(observations, state)

    recipe = Recipe(
        domain="ecg",
        states=STATES,
        settings=frontend.SETTINGS,
        examples=sequences.examples,
        labels=[patient.labels.state for patient in patients],
        steps=plan.scaled(CVAE_STEPS),
        rows_without=lambda held_out: rows_without(held_out) & sequences.trusted,
        front_end_without=front_end_without,
    )
    hindsight = get_domain("ecg").with_hindsight
    model, held_out = cross_validate(recipe, plan, progress, observe, with_hindsight=hindsight)
    tallies = (Tally.of(e, p.labels, MATCH_S) for e, p in zip(held_out, patients, strict=False))
    scores = scoring.scores(sum(tallies, Tally.empty(len(STATES)))) if held_out else {}
    labels = np.concatenate(recipe.labels)
    facts = describe_training(unique, plan, STATES, labels, len(held_out), scores)
    if base:  # its detector has seen its recordings
        facts["fingerprints"] = sorted({*facts["fingerprints"], *base.training["fingerprints"]})
    return replace(model, training=facts | {"recorded_noise": bool(noise)})


def standard_sources() -> list[Source]:
    sources: list[Source] = [open_file(path) for path in datasets.training_paths()]
    for source in sources:
        if source.labels and (rhythms := datasets.SVDB_RHYTHMS.get(source.info.name)):
            episodes = {name: np.array(spans, float) for name, spans in rhythms.items()}
            source.labels = replace(source.labels, episodes=episodes)
    return sources


def draw_excerpts(
    patients: Sequence[Patient], noise: Sequence[np.ndarray], plan: TrainingPlan, progress: Progress
) -> list[Excerpt]:
    augmenter = Augmenter(patients, noise)
    count = max(plan.scaled(EXCERPTS), 4 * len(patients))

    def draw(index: int) -> Excerpt:
        make = augmenter.excerpt if index < count else augmenter.beatless
        return make([plan.seed, index])

    indices = range(count + int(BEATLESS_SHARE * count))
    return list(_in_threads(draw, indices, "Varying the recordings", progress))


def cut_excerpts(
    excerpts: Sequence[Excerpt], detector: BeatNetwork, progress: Progress
) -> tuple[Sequences, list[int]]:
    """The beats of all excerpts, and how many each gave."""
    device = detector.last.weight.device

    def cut(excerpt: Excerpt) -> Sequences:
        beats, labels = (
            BeatCutter(RATE_HZ, detector, device=device).feed(excerpt.signal.T),
            excerpt.labels,
        )
        observations = frontend.in_clearest_lead(beats)
        nothing = no_terms(len(observations))  # training reads neither, and they take much memory
        observations = replace(observations, details=nothing, evidence=nothing)
        time_s = observations.time_s
        state = truth_at(time_s, labels, MATCH_S)
        af, flutter = labels.during(AF, time_s), labels.during(FLUTTER, time_s)
        doubtful = np.append(_doubtful(labels) & (excerpt.group != SYNTHETIC), False)
        return Sequences(
            Examples(observations, state, np.full(len(state), excerpt.group)),
            torch.from_numpy(beats.rows.seen).half(),
            np.where(flutter | (state < 0), np.nan, af).astype(np.float32),
            ~doubtful[match(time_s, labels.time_s, MATCH_S)],
        )

    examples, seen, rhythms, trusted = zip(
        *_in_threads(cut, excerpts, "Finding beats", progress), strict=True
    )
    all_seen = torch.cat(seen, dim=1).to(device)
    joined = Sequences(
        Examples.join(list(examples)), all_seen, np.concatenate(rhythms), np.concatenate(trusted)
    )
    return joined, [len(rhythm) for rhythm in rhythms]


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


def _doubtful(labels: Labels) -> np.ndarray:
    """Labels on which the databases disagree with themselves, so that they teach nothing.

    Some records call a plainly premature beat N, and some call the beats of atrial flutter S.
    """
    time_s, state = labels.time_s, labels.state
    if len(state) < 3:
        return np.zeros(len(state), bool)
    before = np.diff(time_s, prepend=np.nan)
    premature = (before < 0.82 * median_filter(np.nan_to_num(before), 9)) & (
        np.roll(before, -1) > 1.3 * before
    )
    premature &= (state == N) & (np.roll(state, 1) == N) & (np.roll(before, 1) > 1.15 * before)
    premature &= ~(labels.during(AF, time_s) | labels.during(FLUTTER, time_s))
    return premature | ((state == S) & labels.during(FLUTTER, time_s))


def _patient(source: Source) -> Patient:
    info = source.info
    if source.labels is None:
        raise BeliefscopeError(f"{info.address} has no beat labels: no .atr file is beside it.")
    return Patient(source.read(0, info.samples).T.copy(), info.rate_hz, source.labels)


def _in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], task: str, progress: Progress
) -> Iterator[Result]:
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        for start in range(0, len(items), 64):
            progress(task, start / len(items))
            yield from pool.map(work, items[start : start + 64])
