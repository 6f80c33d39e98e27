"""Fitting a trained model to a deployment's own recordings."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from voxprint.calibration.calibration import Calibration
from voxprint.calibration.fitting import error_rates, fit_line
from voxprint.calibration.joining import join_system
from voxprint.calibration.thresholds import choose_threshold, model_threshold
from voxprint.calibration.trials import Trials
from voxprint.corpus import Recording
from voxprint.errors import TrainingError
from voxprint.features.pipeline import FeaturePipeline
from voxprint.files import PathLike
from voxprint.jobs.cache import Cache, digest, open_cache
from voxprint.jobs.feature_cache import HASHES
from voxprint.jobs.models import share_model, shared_model
from voxprint.jobs.workers import Progress, Workers
from voxprint.model import Model
from voxprint.model.file import Parameters
from voxprint.recipe.settings import Augment
from voxprint.training.feature_set import FeatureSet, LabelledEntry, extract
from voxprint.training.folds import fit_bands
from voxprint.training.network import S_NORM, supports_cohort, with_normalisation
from voxprint.training.pipeline import Corpus, describe, hashes, recordings_of
from voxprint.training.requirements import calibration_trials, check_listed_speakers
from voxprint.training.trials import enroll_pairs, plan, try_pairs

GROUP_ENROLMENTS = 300
FEWEST_SPEAKERS = 8
GROUP_SPEAKERS = 200  # all are tried against each other within a group
FEWEST_ERRORS = 10  # false accepts that the trials must be able to show


def _new_speakers(
    model: Model, corpus: Sequence[Recording], augment: Augment, cache: Cache, workers: Workers
) -> FeatureSet:
    """The corpus without the speakers that trained the model, who would pass for easy impostors."""
    pipeline = FeaturePipeline(replace(model.recipe, augment=augment), model.parameters.voice_check)
    feature_set = extract(corpus, pipeline, cache, workers)
    known = set(model.parameters.arrays[HASHES].tolist())
    trained = {entry.person for entry in feature_set.entries if feature_set.hashes[entry.recording] in known}
    entries = [entry for entry in feature_set.entries if entry.person not in trained]
    if (left := len({entry.person for entry in entries})) < FEWEST_SPEAKERS:
        reason = f"{len(trained)} trained this model already, and " if trained else ""
        raise TrainingError(
            f"Of the corpus's speakers, {reason}{left} are usable; {FEWEST_SPEAKERS} are needed. "
            "Add new speakers."
        )
    if trained:
        logging.getLogger("voxprint").warning("left out %d speakers who trained this model", len(trained))
    return FeatureSet(entries, feature_set.skipped, feature_set.hashes, feature_set.key)


def _bands_with_speakers(model: Model, feature_set: FeatureSet) -> list[str]:
    return [band for band in model.bands if feature_set.speakers(band) >= FEWEST_SPEAKERS]


def _check_support(rate: float, trials: Trials, recordings: int) -> None:
    """Many trials of one pair of speakers, or of one recording, are not as many independent ones."""
    speakers = len(np.unique(trials.claimed))
    impostors = min(int((~trials.labels).sum()), recordings * (speakers - 1))
    pairs = trials[~trials.labels].speaker_pairs
    if rate < (lowest := max(FEWEST_ERRORS / impostors, 0.5 / pairs)):
        raise TrainingError(
            f"{speakers} speakers and {recordings} recordings cannot show a false-accept rate of {rate:g}. "
            f"The lowest that they support is {lowest * 1.05:.2g}. Ask for that, or add speakers."
        )


def _try_speakers(path: Path, name: str, entries: Sequence[LabelledEntry]) -> Trials | None:
    """None if nobody has enough speech."""
    band = shared_model(path).bands[name]
    if not (pairs := plan(band, entries, GROUP_ENROLMENTS, seed=0)):
        return None
    return try_pairs(band, pairs, enroll_pairs(band, pairs), slice(None), GROUP_SPEAKERS)


def _for_rate(calibration: Calibration, rate: float) -> Calibration:
    """For a band with no data."""
    lowest = min(rate, calibration.false_accept_rate)
    return replace(calibration, threshold=model_threshold(calibration, rate), false_accept_rate=lowest)


def _refit(calibration: Calibration, trials: Trials, rate: float) -> Calibration:
    """The trials are the deployment's own, so the threshold needs no margin for unlike speech."""
    return choose_threshold(fit_line(calibration, trials), trials, rate)


def calibrate(
    model: Model,
    corpus: Corpus,
    *,
    false_accept_rate: float = 0.01,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """The same model with its calibration and threshold fitted to `corpus`. Voiceprints stay valid."""
    if not 0 < false_accept_rate < 0.5:
        raise TrainingError(
            f"A false-accept rate of {false_accept_rate} is no use. Give a fraction, such as 0.01."
        )
    recordings = recordings_of(corpus)
    check_listed_speakers(recordings, FEWEST_SPEAKERS, "calibration")
    calibrations = {band: _for_rate(old, false_accept_rate) for band, old in model.calibrations.items()}
    held_out = {}
    with open_cache(None, None) as cache, Workers(jobs, None, progress) as workers:
        feature_set = _new_speakers(model, recordings, Augment(), cache, workers)
        path = share_model(model, cache)
        for band in _bands_with_speakers(model, feature_set):
            entries = feature_set.of_band(band)
            people = np.random.default_rng(0).permutation(sorted({entry.person for entry in entries}))
            groups = [set(group) for group in np.array_split(people, math.ceil(len(people) / GROUP_SPEAKERS))]
            tasks = [(path, band, [entry for entry in entries if entry.person in group]) for group in groups]
            parts = workers.map(_try_speakers, tasks, "Trials")
            trials = calibration_trials([part for part in parts if part is not None])
            _check_support(false_accept_rate, trials, len(entries))
            calibrations[band] = _refit(model.calibrations[band], trials, false_accept_rate)
            held_out[band] = error_rates(calibrations[band], trials)
    report = {**model.report, "calibration_corpus": describe(feature_set), "held_out": held_out}
    return Model(model.parameters, calibrations, report)


def _adapted_calibration(old: Calibration, trials: Trials, network: str | None, band: str) -> Calibration:
    """Refitted, with the `network` fused in if there is a new one. The threshold never falls."""
    start = join_system(old, network, trials) if network else old
    new = _refit(start, trials, old.false_accept_rate)
    if network and not new.fusion[network]:
        logging.getLogger("voxprint").warning(
            "the network does not help in the %s band, and has no weight there. Check its front end.", band
        )
    return replace(new, threshold=max(new.threshold, old.threshold))


def add_corpus(
    model: Model,
    corpus: Corpus,
    *,
    jobs: int | None = None,
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> Model:
    """A new model with `corpus` added to the impostors, NAP and cohort. Speakers must enrol again."""
    recordings = recordings_of(corpus)
    check_listed_speakers(recordings, FEWEST_SPEAKERS, "adaptation")
    # The folds are halves, so that few speakers still leave many pairs to try.
    folds = replace(model.recipe.calibration, folds=2, enrolments=2 * GROUP_ENROLMENTS)
    # A network scores any two calls as alike until it has seen some, so they are simulated.
    networks = any(system.is_network for system in model.recipe.systems.values())
    augment = Augment(calls=1, min_rate=11025) if networks else Augment()
    job = digest("adapt", model.identity, [ascii(recording) for recording in recordings])
    with open_cache(cache, job) as store, Workers(jobs, None, progress) as workers:
        feature_set = _new_speakers(model, recordings, augment, store, workers)
        bands = _bands_with_speakers(model, feature_set)
        recipe = model.recipe
        new_networks = {}  # by band
        for name, system in model.recipe.systems.items():
            if system.band in bands and name not in model.calibrations[system.band].fusion:
                new_networks[system.band] = name
                if supports_cohort(feature_set.speakers(system.band)):
                    recipe = with_normalisation(recipe, name, S_NORM)
        halved = replace(recipe, calibration=folds)
        start = model.parameters.arrays
        arrays, trials = fit_bands(halved, start, feature_set, bands, store, workers, again=True)
    calibrations, held_out = dict(model.calibrations), {}
    for band, own in trials.items():
        calibrations[band] = _adapted_calibration(calibrations[band], own, new_networks.get(band), band)
        held_out[band] = error_rates(calibrations[band], own)
    arrays[HASHES] = np.union1d(arrays[HASHES], hashes(feature_set))
    report = {
        "corpus": model.report["corpus"],
        "adaptation_corpus": describe(feature_set),
        "held_out": held_out,
    }
    parameters = (
        Parameters.of(recipe, arrays) if new_networks else Parameters(model.parameters.recipe_json, arrays)
    )
    return Model(parameters, calibrations, report)
