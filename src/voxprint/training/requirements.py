"""The least corpus that each job can be trusted with."""

import math
from collections.abc import Sequence

import numpy as np

from voxprint.calibration.fitting import across_sessions
from voxprint.calibration.trials import Trials
from voxprint.corpus import Recording
from voxprint.errors import TrainingError
from voxprint.recipe import WIDE, Recipe
from voxprint.recipe.kinds import extractor_class
from voxprint.recipe.settings import System
from voxprint.training.feature_set import LabelledEntry, originals

FRAMES_PER_GAUSSIAN = 40
FEWEST_WITH_TARGETS = 5  # speakers


def _background_needed(system: System) -> int:
    """Speakers for the impostors and the cohort."""
    if system.normalisation.kind == "none":
        return 6
    if system.normalisation.kind in ("z", "s") and system.classifier.svm:
        return 24  # a third of them are kept from the SVM, for Z-norm
    return 10


def speakers_needed(recipe: Recipe, band: str) -> int:
    """Three held out in each fold, and enough left over for the background."""
    background = max(map(_background_needed, recipe.of_band(band).values()))
    folds = recipe.calibration.folds
    return max(3 * folds, math.ceil(background * folds / (folds - 1)))


def check_listed_speakers(corpus: Sequence[Recording], needed: int, purpose: str) -> None:
    """Refuse before any audio is read."""
    if (found := len({recording.speaker for recording in corpus})) < needed:
        raise TrainingError(
            f"The corpus has {found} speakers, and {purpose} needs at least {needed}. Add speakers."
        )


def shortfall(recipe: Recipe, band: str, entries: Sequence[LabelledEntry]) -> str | None:
    """What the band's entries lack for training, if anything."""
    entries = originals(entries)
    kind = "wide-band speech" if band == WIDE else "usable speech"
    found, needed = len({entry.person for entry in entries}), speakers_needed(recipe, band)
    if found < needed:
        return (
            f"{found} speakers have {kind}, and recipe {recipe.name} needs at least {needed}. Add speakers."
        )
    seconds = sum(entry.seconds for entry in entries)
    for system in recipe.of_band(band).values():
        wanted = FRAMES_PER_GAUSSIAN * system.ubm.components * system.features.hop_ms / 1000
        if seconds < wanted and extractor_class(system.vectors.kind).needs_ubm:
            return (
                f"The corpus has {seconds:.0f} s of {kind}, and {system.ubm.components} Gaussians need "
                f"at least {wanted:.0f} s. Add recordings, or lower ubm.components."
            )
    return None


def calibration_trials(parts: Sequence[Trials]) -> Trials:
    """Those of all the parts that a calibration should be fitted on."""
    if parts:
        trials = Trials.join(parts)
        with_targets = len(np.unique(trials.claimed[trials.labels]))
        if with_targets >= FEWEST_WITH_TARGETS and not trials.labels.all():
            return across_sessions(trials)
    raise TrainingError(
        "Too few speakers have both something to enrol and something to test. "
        "Give each at least two recordings, or one with over 3 s of speech."
    )
