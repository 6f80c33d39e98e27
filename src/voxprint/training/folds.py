"""Fitting each band on all speakers, and again without each fold of them to score that fold."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from voxprint.arrays import Arrays, prefixed, section
from voxprint.calibration.trials import Trials
from voxprint.extractors.base import NETWORK
from voxprint.jobs.cache import Cache, digest
from voxprint.jobs.workers import Workers
from voxprint.model.file import Parameters
from voxprint.recipe import Recipe
from voxprint.systems.band import Band, BandPrint
from voxprint.training.background import add_background
from voxprint.training.embeddings import CorpusEmbeddings, embed_corpus
from voxprint.training.feature_set import FeatureSet, LabelledEntry
from voxprint.training.requirements import calibration_trials
from voxprint.training.trials import Pair, enroll_pairs, plan, try_pairs

TASK_ENROLMENTS = 25
FEW_SPEAKERS = 60  # with fewer, cross-validation is repeated, so that more pairs of them meet
MOST_REPEATS = 4


def fold_speakers(entries: Sequence[LabelledEntry], recipe: Recipe) -> list[frozenset[int]]:
    """Groups of people to hold out together."""
    recordings: dict[int, set[int]] = {}
    for entry in entries:
        recordings.setdefault(entry.person, set()).add(entry.recording)
    rng = np.random.default_rng(recipe.seed)
    folds = recipe.calibration.folds
    repeats = int(np.clip(FEW_SPEAKERS // len(recordings), 1, MOST_REPEATS))
    groups = []
    for _ in range(repeats):
        chosen = rng.permutation(list(recordings))[: recipe.calibration.max_speakers].tolist()
        # People from one source have like numbers of recordings, so this stratifies the folds by source.
        chosen.sort(key=lambda person: len(recordings[person]))
        groups += [frozenset(chosen[fold::folds]) for fold in range(folds)]
    return groups


class _Fold(NamedTuple):
    """A band that is fitted without some people, or with all. Its arrays are in the cache."""

    band: str
    recipe_json: bytes  # a Recipe cannot be hashed
    cache: Cache
    key: str
    number: int
    held: frozenset[int]  # the people who are held out

    @property
    def recipe(self) -> Recipe:
        return msgspec.json.decode(self.recipe_json, type=Recipe)


@lru_cache(maxsize=1)
def _band(fold: _Fold) -> Band:
    return Band(fold.recipe, fold.band, fold.cache.fetch(fold.key))


def _training_entries(fold: _Fold, entries: list[LabelledEntry]) -> list[LabelledEntry]:
    """A fold also holds out some kinds of degradation, so that its trials meet unseen ones."""
    if not fold.held:
        return entries
    folds = fold.recipe.calibration.folds

    def held_out(entry: LabelledEntry) -> bool:
        kind = entry.version.condition
        return entry.person in fold.held or (kind > 0 and kind % folds == fold.number % folds)

    return [entry for entry in entries if not held_out(entry)]


def _fit(
    fold: _Fold,
    start: Arrays,
    entries: list[LabelledEntry],
    again: bool,
    embeddings: dict[str, CorpusEmbeddings],
) -> list[Pair]:
    """Put the fold's arrays in the cache, and plan the trials of the people who are held out."""
    recipe = fold.recipe

    def run() -> Arrays:
        arrays = dict(start)
        training = _training_entries(fold, entries)
        for index, (name, settings) in enumerate(recipe.of_band(fold.band).items()):
            old = section(start, name)  # empty for a network that has just been added
            extend = again and bool(old)
            own = add_background(
                settings, index, old, training, recipe.seed, again=extend, embeddings=embeddings.get(name)
            )
            arrays |= prefixed(name, own)
        return arrays

    arrays = fold.cache.remember(fold.key, run)
    if not fold.held:
        return []
    tried = [entry for entry in entries if entry.person in fold.held]
    enrolments = recipe.calibration.enrolments // recipe.calibration.folds
    return plan(Band(recipe, fold.band, arrays), tried, enrolments, seed=min(fold.held))


def _enroll(fold: _Fold, pairs: Sequence[Pair], start: int) -> bytes:
    def run() -> Arrays:
        return {"prints": np.frombuffer(msgspec.msgpack.encode(enroll_pairs(_band(fold), pairs)), np.uint8)}

    return fold.cache.remember(digest(fold.key, fold.recipe_json, start), run)["prints"].tobytes()


def _try(fold: _Fold, pairs: Sequence[Pair], packed: Sequence[bytes], chosen: slice) -> Trials:
    prints = [each for part in packed for each in msgspec.msgpack.decode(part, type=list[BandPrint])]
    return try_pairs(_band(fold), pairs, prints, chosen)


def _held_out_trials(plans: dict[_Fold, list[Pair]], workers: Workers) -> list[tuple[str, Trials]]:
    """Folds are few, so each is cut into tasks: of enrolments first, then of tests."""
    enrolments = [
        (fold, pairs[start : start + TASK_ENROLMENTS], start)
        for fold, pairs in plans.items()
        for start in range(0, len(pairs), TASK_ENROLMENTS)
    ]
    packed: dict[_Fold, list[bytes]] = {}
    for (fold, *_), part in zip(enrolments, workers.map(_enroll, enrolments, "Enrolment"), strict=True):
        packed.setdefault(fold, []).append(part)
    tests = [
        (fold, plans[fold], packed[fold], half)
        for fold in packed
        if len(plans[fold]) > 1
        for half in (slice(len(plans[fold]) // 2), slice(len(plans[fold]) // 2, None))
    ]
    return list(zip([task[0].band for task in tests], workers.map(_try, tests, "Trials"), strict=True))


def fit_bands(
    recipe: Recipe,
    start: Arrays,
    feature_set: FeatureSet,
    bands: Sequence[str],
    cache: Cache,
    workers: Workers,
    *,
    hold_out: bool = True,
    again: bool = False,
) -> tuple[Arrays, dict[str, Trials]]:
    """Add the features to the `start` arrays. Returns the new arrays and each band's held-out trials.

    `again` says that `start` is a finished model's.
    """
    key = digest(feature_set.key, Parameters("", start).identity, recipe.seed)
    tasks = []
    for band in bands:
        entries, systems = feature_set.of_band(band), recipe.of_band(band)
        own = {name: array for name, array in start.items() if name.split("/")[0] in (*systems, NETWORK)}
        embeddings = {
            name: embed_corpus(system, index, start, feature_set, recipe.seed, cache, workers)
            for index, (name, system) in enumerate(systems.items())
            if system.is_network
        }
        groups = fold_speakers(entries, recipe) if hold_out else []
        for number, held in enumerate([frozenset[int](), *groups]):
            held_kinds = (number, recipe.calibration.folds) if held else None
            fold_key = digest("fold", key, systems, sorted(held), held_kinds)
            fold = _Fold(band, msgspec.json.encode(recipe), cache, fold_key, number, held)
            tasks.append((fold, own, entries, again, embeddings))
    arrays, plans = dict(start), {}
    for (fold, *_), pairs in zip(tasks, workers.map(_fit, tasks, "Classifiers"), strict=True):
        if fold.held:
            plans[fold] = pairs
        else:
            arrays |= cache.fetch(fold.key)
    if not hold_out:
        return arrays, {}
    parts = _held_out_trials(plans, workers)
    return arrays, {band: calibration_trials([part for own, part in parts if own == band]) for band in bands}
