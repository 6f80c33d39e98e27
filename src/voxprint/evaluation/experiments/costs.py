"""What systems cost: CPU time on one thread, and a speaker's footprint."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_args

import numpy as np

from voxprint.arrays import Floats
from voxprint.backends.packing import unpack
from voxprint.corpus import Protocol, Recording
from voxprint.errors import NoSpeechError, VoxprintError
from voxprint.evaluation import bootstrap
from voxprint.evaluation.experiments.outcomes import Outcome
from voxprint.evaluation.experiments.settings import Cost
from voxprint.evaluation.results import Difference
from voxprint.features.utterance import Utterance
from voxprint.machine import one_core
from voxprint.model import Model, Voiceprint
from voxprint.model.enrolment import enroll
from voxprint.model.judge import Judge
from voxprint.model.scoring import Test
from voxprint.recipe.kinds import extractor_class

SAMPLES = 24  # trials
ROUNDS = 5
COSTS = get_args(Cost)
Costs = dict[str, Floats]  # each of COSTS, for each sampled trial
T = TypeVar("T")


def extracted(model: Model, recording: Recording) -> Utterance:
    utterance = Utterance.of(model.pipeline, recording.read(model.rate))
    utterance.every_band()
    return utterance


def _support_bytes(model: Model, voiceprint: Voiceprint) -> float:
    """The SVMs as support vectors, each with its coefficient, in 32-bit numbers. NaN without an SVM."""
    sizes = [
        4 * float(unpack([template["svm"]])[0, 2]) * (system.settings.size + 1)
        for band, own in voiceprint.bands.items()
        for system, template in zip(model.bands[band].systems.values(), own.templates, strict=True)
        if "svm" in template
    ]
    return sum(sizes) if sizes else math.nan


def _mixture_bytes(model: Model, voiceprint: Voiceprint) -> float:
    """Each system's UBM, and a speaker's GMM as its adapted means, in 32-bit numbers."""
    systems = [system.settings for band in voiceprint.bands for system in model.bands[band].systems.values()]
    gaussians = [each for each in systems if extractor_class(each.vectors.kind).needs_ubm]
    return sum(4 * each.ubm.components * (3 * each.features.dimensions + 1) for each in gaussians)


def _timed(call: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    start = time.thread_time()  # under a CPU limit, Linux moves the process clock only at each tick
    return call(*arguments), 1000 * (time.thread_time() - start)


def _trial_costs(model: Model, enrolment: Sequence[Recording], test: Recording) -> dict[str, float]:
    utterances, enrol_features_ms = _timed(lambda: [extracted(model, recording) for recording in enrolment])
    voiceprint, enrol_ms = _timed(
        lambda: enroll(model.scorer, utterances, check_speaker=False, updatable=False)
    )
    tested, test_features_ms = _timed(extracted, model, test)
    judge = Judge(model.scorer)

    def verify() -> None:
        judge.llrs(model.scorer.gallery(voiceprint), Test(model.scorer, tested))

    verify()  # unpacks the voiceprint
    _, test_ms = _timed(verify)
    return {
        "enrol_ms": enrol_ms,
        "test_ms": test_ms,
        "enrol_audio_ms": enrol_ms + enrol_features_ms,
        "test_audio_ms": test_ms + test_features_ms,
        "support_bytes": _support_bytes(model, voiceprint),
        "model_bytes": _support_bytes(model, voiceprint) + _mixture_bytes(model, voiceprint),
        "stored_bytes": len(voiceprint.to_bytes(compact=True)),
    }


def measure_costs(outcomes: Sequence[Outcome], protocol: Protocol) -> dict[str, Costs]:
    """The systems take turns on the same trials, and each figure is a best round, so load matters little."""
    models = [outcome.model() for outcome in outcomes]
    trials = protocol.trials
    rows = np.random.default_rng(0).choice(len(trials), min(SAMPLES, len(trials)), replace=False)
    # By trial: for each round, each system's costs.
    seen: dict[int, list[list[list[float]]]] = {row: [] for row in rows.tolist()}
    with one_core():
        for _ in range(ROUNDS):
            for row in list(seen):
                sides = protocol.enrolments[trials.model_index[row]], protocol.tests[trials.test_index[row]]
                try:
                    measured = [_trial_costs(model, *sides) for model in models]
                except NoSpeechError:
                    del seen[row]
                else:
                    seen[row].append([[own[cost] for cost in COSTS] for own in measured])
    if not seen:
        raise VoxprintError("None of the trials sampled for timing has usable speech. Mend the protocol.")
    best = np.array(list(seen.values())).min(axis=1).transpose(1, 2, 0)  # (systems, costs, trials)
    return {each.name: dict(zip(COSTS, own, strict=True)) for each, own in zip(outcomes, best, strict=True)}


def compare_costs(costs: dict[str, Costs], system: str, baseline: str, metric: str) -> Difference:
    """The relative difference of the means, with a paired bootstrap over the sampled trials."""
    ours, theirs = costs[system][metric], costs[baseline][metric]
    draws = np.random.default_rng(0).integers(len(ours), size=(1000, len(ours)))
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = ours[draws].mean(axis=1) / theirs[draws].mean(axis=1) - 1
        relative = float(ours.mean() / theirs.mean() - 1)
    return Difference(system, baseline, metric, relative, bootstrap.interval(changes))
