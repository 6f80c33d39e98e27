"""Scoring a whole trial list. Each speaker is enrolled once, and each test processed once."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.calibration.calibration import Calibration
from voxprint.corpus import Protocol, Recording
from voxprint.corpus.problems import quoted
from voxprint.errors import MixedSpeakersError, NoSpeechError, ReplayError, VoxprintError
from voxprint.features.fingerprint import Fingerprint
from voxprint.files import PathLike
from voxprint.jobs.cache import Cache, open_cache
from voxprint.jobs.feature_cache import HASHES, CachedUtterance, Outcome, anchored, cache_features
from voxprint.jobs.models import share_model, shared_model
from voxprint.jobs.workers import Progress, Workers
from voxprint.model import Model, Voiceprint
from voxprint.model.enrolment import enroll
from voxprint.model.judge import Judge
from voxprint.model.scoring import Gallery, Test, alike
from voxprint.recipe.settings import System

Source: TypeAlias = tuple[Recording, Outcome | None]  # with its features, if the cache has them
MOST_CACHED = 10_000  # past this, decoding again costs less than the disk space
ENROLMENTS_PER_TASK = 16
TESTS_PER_TASK = 64
MOST_NAMED = 10  # reasons, in warnings
FIRST_SEARCHED = 8  # enrolments, for a sound that they share with a test


class _Notes(NamedTuple):
    """What a task reports besides its results."""

    reasons: list[str]  # why recordings or trials were left out
    trained: list[Recording]  # those that the model was trained on


def system_settings(model: Model, name: str) -> System:
    if name not in model.recipe.systems:
        raise VoxprintError(
            f"{quoted(name)}: no such system. This model has {', '.join(model.recipe.systems)}."
        )
    return model.recipe.systems[name]


def modules(model: Model) -> list[str]:
    """What a worker will import to score with `model`."""
    svm = any(system.classifier.svm for system in model.recipe.systems.values())
    return [__name__, "sklearn.svm"] if svm else [__name__]


def _trained(model: Model, utterances: Sequence[CachedUtterance]) -> list[Recording]:
    known = np.isin([each.samples_hash for each in utterances], model.parameters.arrays[HASHES])
    return [each.recording for each, found in zip(utterances, known, strict=True) if found]


def _enroll(path: Path, enrolments: Sequence[Sequence[Source]]) -> tuple[list[bytes | None], _Notes]:
    """Each enrolment's voiceprint, from those of its recordings that have speech."""
    model = shared_model(path)
    packed: list[bytes | None] = []
    notes = _Notes([], [])
    for sources in enrolments:
        utterances = [CachedUtterance(model.pipeline, *source) for source in sources]
        try:
            voiceprint = enroll(model.scorer, utterances, check_speaker=False, updatable=False)
            packed.append(voiceprint.to_bytes())
            notes.reasons.extend(voiceprint.notes)
        except (NoSpeechError, MixedSpeakersError) as error:
            packed.append(None)
            notes.reasons.append(str(error))
        notes.trained.extend(_trained(model, utterances))
    return packed, notes


def _raw_scores(model: Model, system: str | None, gallery: Gallery, test: Test, rows: Ints) -> Floats:
    """The systems' fused score before calibration, or the score of one `system`."""
    if system is None:
        band = test.band(gallery.offered)
        fusion = model.calibrations[band].fusion
    else:
        band, fusion = model.recipe.systems[system].band, {system: 1.0}
        if band not in gallery.offered or not test.utterance.features(band):
            raise NoSpeechError(
                f"{test.utterance.name}: a trial of it lacks the {band} band, which {system} needs."
            )
    trial = model.bands[band].compare(gallery.stack(band), test.probe(band), fusion, rows)
    return Calibration(fusion).fuse(trial)


def _scores_less_shared(
    scores: Callable[[Test, Ints], Floats],
    whole: Test,
    references: Sequence[Sequence[Fingerprint]],
    rows: Ints,
    reasons: list[str],
) -> Floats:
    """One test against the speakers in `rows`, each time less the sound in that speaker's `references`.

    A shared sound lifts a score, so if the best-scoring enrolments share none, the others are not searched.
    """
    with suppress(NoSpeechError):
        found = scores(whole, rows)
        suspects = (-found).argsort()[:FIRST_SEARCHED].tolist()
        if whole.without([each for place in suspects for each in references[place]]) is whole:
            return found
    found = np.full(len(rows), -np.inf)
    places: dict[Test, list[int]] = defaultdict(list)  # by what is left of the test
    for place, own in enumerate(references):
        places[whole.without(own)].append(place)
    for rest, own_places in places.items():
        try:
            found[own_places] = scores(rest, rows[own_places])
        except (NoSpeechError, ReplayError) as error:
            reasons.append(str(error))
    return found


def _score(
    path: Path,
    sources: Sequence[Source],
    packed: Sequence[bytes],
    print_of: Ints,
    test_of: Ints,
    *,
    raw: bool,
    system: str | None,
) -> tuple[Floats, _Notes]:
    """Score trials. `print_of` indexes `packed`, and the sorted `test_of` indexes `sources`."""
    model = shared_model(path)
    voiceprints = [Voiceprint.from_bytes(data) for data in packed]
    scores = partial(_raw_scores, model, system) if raw or system else Judge(model.scorer).llrs
    utterances = [CachedUtterance(model.pipeline, *source) for source in sources]
    tests = [Test(model.scorer, utterance) for utterance in utterances]
    llrs = np.full(len(test_of), -np.inf)
    reasons: list[str] = []
    offers = {tuple(voiceprint.bands) for voiceprint in voiceprints}
    for members in alike(voiceprints):
        gallery = Gallery([voiceprints[member] for member in members], model.bands)
        trials = np.flatnonzero(np.isin(print_of, members))
        for own in np.split(trials, np.flatnonzero(np.diff(test_of[trials])) + 1):
            whole = tests[test_of[own[0]]]
            references = [voiceprints[n].references for n in print_of[own]]
            rows = np.searchsorted(members, print_of[own])
            llrs[own] = _scores_less_shared(partial(scores, gallery), whole, references, rows, reasons)
            for offered in offers:  # A later gallery may need another band, so take it before the samples go.
                with suppress(NoSpeechError):
                    whole.band(offered)
            whole.release()
    return llrs, _Notes(reasons, _trained(model, utterances))


def _sources(
    model: Model, protocol: Protocol, cache: Cache, workers: Workers, least_uses: int
) -> Callable[[Recording], Source]:
    """Cache the features of recordings with `least_uses` or more. Returns how to find any one's source."""

    def key(recording: Recording) -> tuple[object, ...]:
        return recording.path, recording.part

    uses = protocol.recordings()
    counts = Counter(map(key, uses))
    distinct = {key(each): each for each in uses if counts[key(each)] >= least_uses}
    kept = list(distinct.values())[:MOST_CACHED]
    outcomes = dict(zip(map(key, kept), cache_features(kept, model.pipeline, cache, workers), strict=True))
    return lambda recording: (anchored(recording), outcomes.get(key(recording)))


def _warn(notes: Sequence[_Notes]) -> None:
    logger = logging.getLogger("voxprint")
    # A recording that fails both in an enrolment and as a test is named once.
    reasons = dict.fromkeys(reason.removeprefix("Left out ") for each in notes for reason in each.reasons)
    for reason in list(reasons)[:MOST_NAMED]:
        logger.warning("%s", reason)
    if trained := list(dict.fromkeys(recording.id for each in notes for recording in each.trained)):
        logger.warning(
            "%s of these recordings trained the model, such as %s, so the results will look too good. "
            "Test on speakers whom it has not heard.",
            f"{len(trained):,}",
            quoted(trained[0]),
        )


def _enroll_all(
    path: Path, enrolments: Sequence[Sequence[Source]], workers: Workers
) -> tuple[list[bytes | None], list[_Notes]]:
    starts = range(0, len(enrolments), ENROLMENTS_PER_TASK)
    tasks = [(path, enrolments[start : start + ENROLMENTS_PER_TASK]) for start in starts]
    results = list(workers.map(_enroll, tasks, "Enrolment"))
    return [data for packed, _ in results for data in packed], [notes for _, notes in results]


def _chunks(protocol: Protocol, enrolled: Bools) -> list[Ints]:
    """The trials of each task, sorted by test. Those of a model that is not `enrolled` are left out."""
    model_of, test_of = protocol.trials.model_index, protocol.trials.test_index
    order = np.argsort(test_of, kind="stable")
    order = order[enrolled[model_of[order]]]
    first_tests = range(TESTS_PER_TASK, len(protocol.tests), TESTS_PER_TASK)
    return [chunk for chunk in np.split(order, np.searchsorted(test_of[order], first_tests)) if len(chunk)]


def score_protocol(
    model: Model,
    protocol: Protocol,
    cache: Cache,
    workers: Workers,
    *,
    keep_features: bool = False,
    raw: bool = False,
    system: str | None = None,
) -> Floats:
    """With `keep_features`, other models of the same front end find every recording in the cache."""
    path = share_model(model, cache)
    source = _sources(model, protocol, cache, workers, least_uses=1 if keep_features else 2)

    enrolments = [[source(recording) for recording in own] for own in protocol.enrolments]
    voiceprints, notes = _enroll_all(path, enrolments, workers)

    chunks = _chunks(protocol, np.array([data is not None for data in voiceprints]))
    tasks = []
    for trials in chunks:
        models, print_of = np.unique(protocol.trials.model_index[trials], return_inverse=True)
        tests, test_of = np.unique(protocol.trials.test_index[trials], return_inverse=True)
        sources = [source(protocol.tests[test]) for test in tests]
        packed = [voiceprints[number] for number in models]
        tasks.append((path, sources, packed, print_of.astype(np.int32), test_of.astype(np.int32)))
    llrs = np.full(len(protocol.trials), -np.inf)
    results = workers.map(partial(_score, raw=raw, system=system), tasks, "Trials")
    for trials, (values, own_notes) in zip(chunks, results, strict=True):
        llrs[trials] = values
        notes.append(own_notes)
    _warn(notes)
    return llrs


def score(
    model: Model,
    protocol: Protocol,
    *,
    raw: bool = False,
    system: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The log-likelihood ratio of each trial, in order; -inf where either side has no usable speech.

    `raw` gives the systems' fused score before calibration, and `system` that system's own score.
    Recordings that trained the model are counted in a warning of the `voxprint` logger.
    """
    if system is not None:
        system_settings(model, system)
    with open_cache(cache, None) as store, Workers(jobs, scheduler, progress) as workers:
        return score_protocol(
            model, protocol, store, workers, keep_features=cache is not None, raw=raw, system=system
        )
