"""Scored trials among labelled speakers, which is what a calibration is fitted on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.systems.band import Comparison
from voxprint.systems.measures import Measures

RESAMPLES = 200


@dataclass(frozen=True)
class Trials:
    """Every array, those of the comparison too, is (trials,)."""

    comparison: Comparison
    claimed: Ints  # the person enrolled
    actual: Ints  # the person speaking
    nearness: Ints  # the speaker's rank in likeness of UBM occupancy to the claimed one; 1 is nearest
    condition: Ints  # a number for the kind of degradation, if both sides have the very same; else 0
    apart: Bools  # whether the two sides are from different sessions

    @classmethod
    def of(cls, comparison: Comparison, claimed: Ints, *columns: Any) -> "Trials":
        """One test's trials. A single number, in `columns` or the test's measures, is repeated for each."""
        trials = cls(comparison, claimed, *columns)
        return _map_columns([trials], lambda parts: np.broadcast_to(parts[0], len(claimed)))

    @staticmethod
    def join(parts: Sequence["Trials"]) -> "Trials":
        return _map_columns(parts, np.concatenate)

    def __getitem__(self, rows: Bools | Ints) -> "Trials":
        return _map_columns([self], lambda parts: parts[0][rows])

    @property
    def labels(self) -> Bools:
        return np.asarray(self.claimed == self.actual)

    @property
    def speaker_pairs(self) -> int:
        """How many distinct pairs of claimed and actual speaker the trials have."""
        return len(np.unique(self.claimed * (self.actual.max() + 1) + self.actual))


def _map_columns(parts: Sequence[Trials], combine: Callable[[Sequence[Any]], Any]) -> Trials:
    """Make each array by calling `combine` with that array of every part."""
    comparisons = [part.comparison for part in parts]
    comparison = Comparison(
        {name: combine([each.scores[name] for each in comparisons]) for name in comparisons[0].scores},
        combine([each.overlap for each in comparisons]),
        combine([each.control for each in comparisons]),
        combine([each.colouring for each in comparisons]),
        Measures(*map(combine, zip(*(each.enrolment for each in comparisons), strict=True))),
        Measures(*map(combine, zip(*(each.test for each in comparisons), strict=True))),
    )
    return Trials(
        comparison,
        combine([part.claimed for part in parts]),
        combine([part.actual for part in parts]),
        combine([part.nearness for part in parts]),
        combine([part.condition for part in parts]),
        combine([part.apart for part in parts]),
    )


def resampled(claimed: Ints, actual: Ints) -> Iterator[Floats]:
    """A Bayesian bootstrap over speakers: trial weights for corpora drawn again from the same people."""
    people, index = np.unique([claimed, actual], return_inverse=True)
    claimed, actual = index.reshape(2, -1)
    for draw in np.random.default_rng(0).exponential(size=(RESAMPLES, len(people))):
        yield draw[claimed] * np.where(claimed == actual, 1, draw[actual])
