"""Corpus to model."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace

from voxprint.arrays import Arrays, prefixed
from voxprint.calibration.calibration import Calibration
from voxprint.calibration.fitting import error_rates, fit_calibration, fit_limits
from voxprint.calibration.thresholds import choose_threshold
from voxprint.calibration.trials import Trials
from voxprint.corpus import Recording, read_corpus
from voxprint.errors import TrainingError
from voxprint.features import voice
from voxprint.features.pipeline import FeaturePipeline
from voxprint.files import PathLike
from voxprint.jobs.cache import Cache, digest, open_cache
from voxprint.jobs.feature_cache import HASHES
from voxprint.jobs.workers import Progress, Workers
from voxprint.model import Model
from voxprint.model.file import Parameters
from voxprint.recipe import NARROW, WIDE, Recipe
from voxprint.recipe.kinds import extractor_class
from voxprint.recipe.reading import read_recipe
from voxprint.recipe.settings import Normalisation
from voxprint.training.feature_set import FeatureSet, extract, originals
from voxprint.training.folds import fit_bands
from voxprint.training.network import supports_cohort, with_network, with_normalisation
from voxprint.training.requirements import check_listed_speakers, shortfall, speakers_needed
from voxprint.training.ubm import train_ubm

Corpus: TypeAlias = PathLike | Iterable[Recording]


def recordings_of(corpus: Corpus) -> list[Recording]:
    if isinstance(corpus, str | OsPath):
        return read_corpus(corpus)
    recordings = list(corpus) if isinstance(corpus, Iterable) else [corpus]
    if strays := [each for each in recordings if not isinstance(each, Recording)]:
        raise TrainingError(
            f"The corpus has a {type(strays[0]).__name__} in place of a Recording. "
            "Give the path of one folder or list, or Recordings such as read_corpus returns."
        )
    return recordings


def describe(feature_set: FeatureSet) -> dict[str, Any]:
    recordings = {entry.recording: entry for entry in reversed(originals(feature_set.entries))}
    return {
        "speakers": len({entry.person for entry in recordings.values()}),
        "recordings": len(recordings),
        "speech_seconds": round(sum(entry.seconds for entry in recordings.values())),
        "skipped": len(feature_set.skipped),
    }


def hashes(feature_set: FeatureSet) -> np.ndarray:
    return np.unique(np.array(list(feature_set.hashes.values()), np.int64))


def _fit_extractors(recipe: Recipe, feature_set: FeatureSet, cache: Cache, workers: Workers) -> Arrays:
    arrays: Arrays = {}
    for band in recipe.bands:
        entries = feature_set.of_band(band)
        if lack := shortfall(recipe, band, entries):
            raise TrainingError(lack)
        for index, (name, system) in enumerate(recipe.of_band(band).items()):
            if extractor_class(system.vectors.kind).needs_ubm:
                ubm = train_ubm(entries, index, system, recipe.seed, feature_set.key, cache, workers)
                arrays |= prefixed(f"{name}/ubm", ubm)
    return arrays


def _background_only(feature_set: FeatureSet, recordings: set[int], recipe: Recipe) -> FeatureSet:
    entries = [entry for entry in feature_set.entries if entry.recording in recordings]
    for band in recipe.bands:
        found = len({entry.person for entry in entries if entry.band == band})
        if found < (needed := speakers_needed(recipe, band)):
            raise TrainingError(f"its background has {found} usable speakers of {needed}. Widen it.")
    return dataclasses.replace(feature_set, entries=entries, key=digest(feature_set.key, sorted(recordings)))


def _supported_recipe(recipe: Recipe, feature_set: FeatureSet) -> Recipe:
    """Without the optional parts that the corpus is too narrow-band or too small for."""
    if recipe.bands == [NARROW, WIDE] and shortfall(recipe, WIDE, feature_set.of_band(WIDE)):
        recipe = replace(recipe, systems=recipe.of_band(NARROW))
    for name, system in recipe.systems.items():
        if system.is_network and not supports_cohort(feature_set.speakers(system.band)):
            recipe = with_normalisation(recipe, name, Normalisation())
    return recipe


def _calibrate(start: Calibration, trials: Trials, recipe: Recipe, band: str) -> Calibration:
    settings = recipe.calibration
    margin = settings.wide_margin if band == WIDE else settings.narrow_margin
    fitted = fit_limits(fit_calibration(start, trials), trials)
    return choose_threshold(fitted, trials, settings.false_accept_rate, margin)


def fit_model(
    corpus: Sequence[Recording],
    recipe: Recipe,
    cache: Cache,
    workers: Workers,
    *,
    calibrated: bool = True,
    background: Collection[str] | None = None,
    network: Arrays | None = None,
) -> Model:
    """Train with an open cache and workers.

    A model that is not `calibrated` gives raw scores, and accepts nobody.
    With `background`, only those speakers make the back ends. All of them still make the UBMs.
    `network` is the array that the recipe's onnx systems need.
    """
    check_listed_speakers(corpus, speakers_needed(recipe, recipe.bands[0]), f"recipe {recipe.name}")
    voice_check = voice.bundled_weights()
    feature_set = extract(corpus, FeaturePipeline(recipe, voice_check), cache, workers)
    recipe = _supported_recipe(recipe, feature_set)
    arrays = _fit_extractors(recipe, feature_set, cache, workers) | (network or {})
    chosen = feature_set
    if background is not None:
        recordings = {number for number, each in enumerate(corpus) if each.speaker in background}
        chosen = _background_only(feature_set, recordings, recipe)
    arrays, trials = fit_bands(recipe, arrays, chosen, recipe.bands, cache, workers, hold_out=calibrated)

    calibrations = {band: Calibration.identity(recipe.of_band(band)) for band in recipe.bands}
    held_out = {}
    for band, own in trials.items():
        calibrations[band] = _calibrate(calibrations[band], own, recipe, band)
        held_out[band] = error_rates(calibrations[band], own)
    # The model names the noise folder, but not where it was on this machine.
    recipe = replace(recipe, augment=replace(recipe.augment, noises=Path(recipe.augment.noises).name))
    arrays |= {HASHES: hashes(feature_set), **prefixed(voice.SECTION, voice_check)}
    return Model(
        Parameters.of(recipe, arrays), calibrations, {"corpus": describe(feature_set), "held_out": held_out}
    )


def train(
    corpus: Corpus,
    recipe: PathLike | Recipe = "default",
    *,
    overrides: Mapping[str, Any] | None = None,
    extractor: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a model on a folder or list of labelled recordings. Its `report` has held-out error rates.

    `overrides` changes recipe keys, as in `{"ubm.components": 128}`. Recordings that cannot be used are
    skipped, and named in warnings of the `voxprint` logger. `extractor` adds a pretrained network: an ONNX
    file's path, or `hf://OWNER/REPO/FILE`.
    """
    if extractor is None:
        settings, network = read_recipe(recipe, overrides), None
        if any(system.is_network for system in settings.systems.values()):
            raise TrainingError(
                f"recipe {settings.name}: has a network. Use one without, and give the file as extractor."
            )
    else:
        settings, network = with_network(read_recipe(recipe), extractor, overrides)
    recordings = recordings_of(corpus)
    job = digest("train", [ascii(recording) for recording in recordings], settings)
    with open_cache(cache, job) as store, Workers(jobs, scheduler, progress) as workers:
        return fit_model(recordings, settings, store, workers, network=network)
