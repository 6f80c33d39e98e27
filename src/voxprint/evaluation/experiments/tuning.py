"""Choosing settings by cross-validation over speakers, so that no figure comes from trials that chose it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxprint.arrays import Bools, Floats
from voxprint.calibration.roc import equal_error_rate
from voxprint.corpus import Trials
from voxprint.evaluation.speakers import find_speakers


@dataclass(frozen=True, eq=False)
class Fold:
    """Settings are chosen on the `choosing` trials, and give the scores of the `reported` ones."""

    choosing: Bools  # (trials,)
    reported: Bools  # (trials,)
    labels: Bools  # (trials,)

    @property
    def can_choose(self) -> bool:
        return len(np.unique(self.labels[self.choosing])) == 2

    def best(self, candidates: Sequence[Floats]) -> int:
        """Which of the (trials,) scores have the lowest EER. The first wins a tie."""
        if len(candidates) == 1:
            return 0
        labels = self.labels[self.choosing]
        return int(np.argmin([equal_error_rate(scores[self.choosing], labels) for scores in candidates]))

    def means(self, scores: Floats) -> tuple[float, float]:
        """Of the decided non-targets and targets that choose."""
        own, labels = scores[self.choosing], self.labels[self.choosing]
        return decided_mean(own[~labels]), decided_mean(own[labels])


def decided_mean(scores: Floats) -> float:
    """NaN if no trial was decided."""
    decided = scores[np.isfinite(scores)]
    return float(decided.mean()) if len(decided) else math.nan


def make_folds(trials: Trials, count: int) -> list[Fold]:
    """First all the trials, which choose what to use on new speakers; then `count` folds, if that is over 1.

    A fold reports its speakers' models. The trials that choose for it have none of them on either side.
    """
    assert trials.labels is not None
    everything = np.ones(len(trials), bool)
    folds = [Fold(everything, everything, trials.labels)]
    if count > 1:
        speakers = find_speakers(trials)
        of_model, of_test = speakers.of_model % count, speakers.of_test % count
        for fold in np.unique(of_model):
            folds.append(Fold((of_model != fold) & (of_test != fold), of_model == fold, trials.labels))
    return folds


def pool(folds: Sequence[Fold], chosen: Sequence[Floats], *, rescale: bool) -> Floats:
    """Each fold's trials as its own choice scored them; (trials,).

    Raw scores have another scale for each setting. `rescale` maps them to that of the first choice, by
    the line that matches their target and non-target means on the trials that chose.
    """
    pooled = chosen[0].copy()
    for fold, scores in zip(folds[1:], chosen[1:], strict=True):
        if rescale and not np.array_equal(scores, chosen[0]):
            (low, high), (common_low, common_high) = fold.means(scores), fold.means(chosen[0])
            if high > low and common_high > common_low:
                scores = common_low + (scores - low) * (common_high - common_low) / (high - low)
        pooled[fold.reported] = scores[fold.reported]
    return pooled
