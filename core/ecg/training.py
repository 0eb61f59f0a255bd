"""From labelled ECG recordings to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import BeliefscopeError
from ..evaluation.matching import truth_at
from ..evaluation.metrics import Tally
from ..filtering.device import choose_device
from ..filtering.recursion import Chain
from ..filtering.tables import Observations
from ..models.card import describe_training
from ..models.model import Model
from ..models.plan import TrainingPlan
from ..models.training import CHAIN_SHRINKAGE, Examples, train_cvae
from ..models.validation import Recording, cross_validate
from ..progress import Progress
from ..streams.source import Labels, Source, fingerprint
from . import datasets, frontend, scoring
from .augment import Augmenter, Patient
from .classes import MATCH_S, STATES
from .detector import BeatNetwork
from .detector_training import train_detector
from .records import WfdbSource
from .resampling import RATE_HZ, resample

# At an effort of one.
EXCERPTS, DETECTOR_STEPS, CVAE_STEPS = 4000, 6000, 5000
BEATLESS_SHARE = 0.15  # of the detector's excerpts


def train(
    sources: Sequence[Source], base: Model | None, plan: TrainingPlan, progress: Progress
) -> Model:
    """Keep `base`'s beat detector, or train one too. No sources means the standard training set."""
    device = choose_device(plan.device)
    recorded_noise = _recorded_noise(required=not sources)
    sources = sources or [WfdbSource(path) for path in datasets.training_paths()]
    fingerprints = [fingerprint(source) for source in sources]
    # A copy on the other side of a fold would make the held-out score a lie.
    sources = list(dict(zip(fingerprints, sources, strict=True)).values())
    patients = [_patient(source) for source in sources]
    augmenter = Augmenter(patients, recorded_noise)

    excerpts = []
    for index in range(count := max(plan.scaled(EXCERPTS), 4 * len(patients))):
        progress("Varying the recordings", index / count)
        excerpts.append(augmenter.excerpt([plan.seed, 0, index]))
    if base:
        detector = frontend.detector_of(base).to(device)
    else:
        beatless = [
            augmenter.beatless([plan.seed, 1, i]) for i in range(int(BEATLESS_SHARE * count))
        ]
        detector = train_detector(
            excerpts + beatless, plan.scaled(DETECTOR_STEPS), plan.seed, device, progress
        )

    parts: list[Examples] = []
    while excerpts:
        progress("Finding the beats", len(parts) / count)
        excerpt = excerpts.pop()
        seen = _observe(detector, excerpt.signal, RATE_HZ, excerpt.labels)
        parts.append(
            Examples(seen.observations, seen.state, np.full(len(seen.state), excerpt.patient))
        )
    examples = Examples.join(parts)
    del parts
    recordings = [_observe(detector, p.leads[0], p.rate_hz, p.labels) for p in patients]
    for source, patient, recording in zip(sources, patients, recordings, strict=True):
        if np.sum(recording.state >= 0) < len(patient.labels.state) / 2:
            raise BeliefscopeError(f"Most labels of {source.info.address} are not on a beat.")

    def train_without(held_out: list[int]) -> Model:
        kept = (r.state for index, r in enumerate(recordings) if index not in held_out)
        chain = Chain.estimate(kept, len(STATES), CHAIN_SHRINKAGE)
        task = f"Training for fold {held_out[0] + 1}" if held_out else "Training on all recordings"
        allowed = ~np.isin(examples.group, held_out)
        cvae = train_cvae(
            examples, allowed, chain, plan.scaled(CVAE_STEPS), plan.seed, device, task, progress
        )
        weights = {name: tensor.cpu() for name, tensor in detector.state_dict().items()}
        return Model("ecg", STATES, cvae, chain, -np.inf, frontend.SETTINGS, weights, {})

    model, held_out = cross_validate(recordings, plan.folds, train_without)
    tallies = (Tally.of(e, p.labels, MATCH_S) for e, p in zip(held_out, patients, strict=False))
    scores = scoring.scores(sum(tallies, Tally.empty(len(STATES)))) if held_out else {}
    labels = np.concatenate([patient.labels.state for patient in patients])
    facts = describe_training(sources, plan, STATES, labels, len(held_out), scores)
    if base:  # its detector has seen its recordings
        facts["fingerprints"] = sorted({*facts["fingerprints"], *base.training["fingerprints"]})
    return replace(model, training=facts | {"recorded_noise": bool(recorded_noise)})


def _patient(source: Source) -> Patient:
    """With every lead that was sampled at the chosen lead's rate."""
    info = source.info
    if source.labels is None:
        raise BeliefscopeError(f"{info.address} has no beat labels: no .atr file is beside it.")
    leads = [source]
    if isinstance(source, WfdbSource):
        leads += [source.other_lead(name) for name in info.channels if name != info.channel]
    signals = [lead.read(0, info.samples) for lead in leads if lead.info.rate_hz == info.rate_hz]
    return Patient(np.stack(signals), info.rate_hz, source.labels)


def _recorded_noise(required: bool) -> list[np.ndarray]:
    """The first half of each nstdb channel; the second half is kept for tests."""
    try:
        records = [
            WfdbSource(path) for path in datasets.record_paths("nstdb", datasets.NOISE_RECORDS)
        ]
    except BeliefscopeError:
        if required:
            raise
        return []
    channels = (record.other_lead(name) for record in records for name in record.info.channels)
    return [resample(c.read(0, c.info.samples // 2), c.info.rate_hz) for c in channels]


def _observe(
    detector: BeatNetwork, signal: np.ndarray, rate_hz: float, labels: Labels
) -> Recording:
    front_end = frontend.EcgFrontEnd(rate_hz, detector)
    observations = Observations.join([front_end.feed(signal), front_end.finish()])
    return Recording(observations, truth_at(observations.time_s, labels, MATCH_S))
