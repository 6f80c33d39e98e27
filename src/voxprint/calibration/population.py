"""How high a stranger would score in this trial, estimated from the other enrolled speakers.

They have the deployment's language, equipment and phrase, and need no labels. Most of the estimate comes from
how their voiceprints score against each other. That needs no traffic, which could be staged, and holds for a
stranger who is unlike them all, such as one of the other sex.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from voxprint.arrays import Floats
from voxprint.recipe.decisions import Population
from voxprint.systems.measures import Measures

_MAD_TO_DEVIATION = 1.4826


class Spread(NamedTuple):
    mean: float
    deviation: float


class Impostors(NamedTuple):
    """What a population says of one trial. Scores are standardised."""

    scores: Spread
    doubt: float  # how much more the claim shares with the test than the others do
    novelty: float  # from 0 for a trial like the population's to 1 for one that it cannot vouch for


def robust_spread(values: Floats) -> tuple[Floats, Floats]:
    """The median and the deviation that the MAD implies, along the first axis."""
    median = np.median(values, axis=0)
    return median, _MAD_TO_DEVIATION * np.median(np.abs(values - median), axis=0)


def same_person_score(pairs: Floats, settings: Population) -> float:
    """The score above which two voiceprints are one person's, from the (pairs,) scores of a population."""
    median, deviation = robust_spread(pairs)
    return float(np.clip(median + settings.outlier * deviation, *settings.same_person))


def pooled(pairs: Floats, speakers: int, prior_deviation: float, settings: Population) -> Spread:
    """Of the (pairs,) scores among so many speakers. Few speakers are drawn toward the prior."""
    prior = settings.prior_speakers
    variance = (float(pairs.var()) * speakers + prior * prior_deviation**2) / (speakers + prior)
    return Spread(float(pairs.mean()), math.sqrt(variance))


def expected_scores(of_test: Floats, among: Spread | None, settings: Population) -> Spread:
    """From the test's (others,) scores, and those `among` the others if their voiceprints can be compared."""
    known = among or Spread(0.0, settings.unknown_deviation)
    # An enrolled stranger scores far above the rest, and must not count for many.
    scores = np.minimum(of_test, known.mean + settings.outlier * known.deviation)
    count, own = len(scores), float(scores.sum()) / len(scores)
    squares = float((scores - own) @ (scores - own))
    variance = (squares + settings.pooled_count * known.deviation**2) / (count + settings.pooled_count)
    mean = settings.test_share * own + (1 - settings.test_share) * known.mean
    return Spread(max(mean, own - settings.test_slack if among else own, settings.floor), math.sqrt(variance))


def _ramp(distance: float, near: float, far: float) -> float:
    return min(1.0, max(0.0, (distance - near) / (far - near)))


class Conditions:
    """The quality measures that a population's enrolments have."""

    def __init__(self, measures: Floats, settings: Population, *, spreads: bool) -> None:
        """`measures` is (speakers, fields of Measures). With `spreads`, both sides of a trial have one."""
        least = asdict(settings.least_spreads)
        self._settings, self._names = settings, list(least)
        usual, deviations = robust_spread(measures[:, [Measures._fields.index(name) for name in least]])
        self._usual = usual.tolist()
        self._units = np.sqrt(deviations**2 / 2 + np.square(list(least.values()))).tolist()
        self._spread = float(np.mean(self._plain_spread(Measures(*measures.T)))) if spreads else None

    def _plain_spread(self, side: Measures) -> Any:
        return side.spread - self._settings.spread_per_length * side.length

    def _shared_distances(self, enrolment: Measures, test: Measures) -> dict[str, float]:
        """By quality measure: how far both sides depart from the usual in the same direction."""
        test = test._replace(repetition=enrolment.repetition)  # a test has no such measure
        distances = {}
        for name, usual, unit in zip(self._names, self._usual, self._units, strict=True):
            one, other = getattr(enrolment, name) - usual, getattr(test, name) - usual
            distances[name] = min(abs(one), abs(other)) / unit if one * other > 0 else 0.0
        return distances

    def novelty(self, enrolment: Measures, test: Measures, extra_doubt: float) -> float:
        """Only what both sides have and the population lacks can lift a stranger unseen.

        The signs of a room or a codec are added up, since each moves by little more than chance. Shared words
        have only one sign, which nothing may cancel.
        """
        settings, shared = self._settings, self._shared_distances(enrolment, test)
        distance = math.hypot(*shared.values()) + settings.doubt_distance * extra_doubt
        if self._spread is not None:  # sound that the cohort lacks scores alike against all of it
            shortfall = 2 * self._spread - self._plain_spread(enrolment) - self._plain_spread(test)
            distance += settings.spread_distance * shortfall
        return max(_ramp(distance, *settings.novel), _ramp(shared["repetition"], *settings.novel_words))
