"""Other people's voiceprints, prepared to stand in for the strangers of a deployment."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from voxprint.arrays import Bools
from voxprint.calibration.calibration import Assessment
from voxprint.calibration.population import (
    Conditions,
    Impostors,
    Spread,
    expected_scores,
    pooled,
    same_person_score,
)
from voxprint.features.fingerprint import Fingerprint
from voxprint.model.scoring import Scorer
from voxprint.model.voiceprint import Voiceprint, read_fingerprints
from voxprint.systems.band import BandPrint, BandProbe, BandStack, Comparison
from voxprint.systems.measures import Measures

POPULATION_SIZE = 40


class _Network(NamedTuple):
    """A system that no corpus has calibrated, and the members' scores without it and by it."""

    name: str
    scores: Spread
    cosines: Spread


class BandPopulation:
    def __init__(self, scorer: Scorer, band: str, prints: Sequence[BandPrint]) -> None:
        self._band, self._calibration = scorer.bands[band], scorer.calibrations[band]
        self._settings, self._prints = scorer.recipe.population, prints
        self._stack = self._band.stack(prints)
        self._conditions = Conditions(self._stack.measures, self._settings, spreads=self._band.has_spreads)
        self._distinct: Bools = np.array([each not in prints[:index] for index, each in enumerate(prints)])
        self.systems = list(self._calibration.fusion)
        self._others_of: WeakKeyDictionary[BandStack, Bools] = WeakKeyDictionary()  # by claimed speaker
        self._among: Spread | None = None  # of the members' scores against each other
        self._network: _Network | None = None
        if self._band.symmetric:
            self._compare_members()

    def _compare_members(self) -> None:
        """Each voiceprint is the others' test. Of one person's several, only the first counts."""
        count, settings, systems = len(self._prints), self._settings, self._band.systems
        probes = (self._band.as_probe(self._stack, row) for row in range(count))
        trials = [self._band.compare(self._stack, probe, systems) for probe in probes]
        scores = np.stack([self._calibration.standardise(trial) for trial in trials])
        apart = ~np.eye(count, dtype=bool)
        self._too_like_the_claim = same_person = same_person_score(scores[apart], settings)
        self._distinct &= ~np.tril(scores > same_person, -1).any(axis=1)
        pairs = apart & self._distinct & self._distinct[:, None]
        people = int(self._distinct.sum())
        if people < settings.fewest:
            return
        self._among = pooled(scores[pairs], people, 1.0, settings)
        # Leaving out a stranger by mistake costs little here, and keeping the owner locks them out.
        self._too_like_the_claim = min(
            same_person, self._among.mean + settings.outlier * self._among.deviation
        )
        if name := next((name for name in systems if name not in self.systems), None):
            cosines = np.stack([trial.scores[name] for trial in trials])[pairs]
            spread = pooled(cosines, people, settings.cosine_deviation, settings)
            self._network = _Network(name, self._among, spread)
            self.systems.append(name)
            fused = np.stack([self.assess(trial).score for trial in trials])
            self._among = pooled(fused[pairs], people, 1.0, settings)

    @property
    def margin(self) -> float:
        return self._settings.network_margin if self._network else self._settings.margin

    def assess(self, trial: Comparison) -> Assessment:
        """A network that no corpus has calibrated joins here, on the scale of the population's scores."""
        own = self._calibration.assess(trial)
        if self._network is None:
            return own
        (name, scores, cosines), settings = self._network, self._settings
        shares = settings.network_share, settings.phrase_network_share
        share = np.interp(trial.enrolment.repetition, settings.phrase, shares)
        network = (trial.scores[name] - cosines.mean) * (scores.deviation / cosines.deviation)
        fused = (1 - share) * (own.score - scores.mean) + share * network
        deviation = np.sqrt(1 - 2 * share * (1 - share) * (1 - settings.network_correlation))
        return own._replace(score=scores.mean + fused / deviation)

    def _others(self, claimed: BandPrint, stack: BandStack) -> Bools:
        """Those who are not the claimed speaker, under any name."""
        if not self._band.symmetric:
            return self._distinct & [each != claimed for each in self._prints]
        trial = self._band.compare(self._stack, self._band.as_probe(stack, 0), self._calibration.fusion)
        return self._distinct & (self._calibration.standardise(trial) <= self._too_like_the_claim)

    def impostors(
        self, claimed: BandPrint, stack: BandStack, probe: BandProbe, doubt: float
    ) -> Impostors | None:
        """How strangers would fare with this test and this claim, or None if too few others can tell."""
        if (others := self._others_of.get(stack)) is None:
            others = self._others_of[stack] = self._others(claimed, stack)
        if np.count_nonzero(others) < self._settings.fewest:
            return None
        scores, doubts = self.assess(self._band.compare(self._stack, probe, self.systems))
        extra_doubt = doubt - float(doubts[others].mean())
        return Impostors(
            expected_scores(scores[others], self._among, self._settings),
            max(0.0, extra_doubt - self._settings.doubt_slack),
            self._conditions.novelty(Measures(*stack.measures[0].tolist()), probe.measures, extra_doubt),
        )


class Population:
    """Made by `Model.population`. It never changes, and threads can share it."""

    def __init__(self, scorer: Scorer, voiceprints: Sequence[Voiceprint]) -> None:
        self.model_identity, self._scorer = scorer.identity, scorer
        self._members = [voiceprint.bands for voiceprint in voiceprints]
        self._fingerprints = [voiceprint.compact_fingerprint for voiceprint in voiceprints]
        self._bands: dict[str, BandPopulation | None] = {}

    def __len__(self) -> int:
        return len(self._members)

    @cached_property
    def references(self) -> list[Fingerprint]:
        """The openings and endings of the members' enrolments, where prompts lie."""
        return read_fingerprints(self._fingerprints)

    def of_band(self, band: str) -> BandPopulation | None:
        if band not in self._bands:
            prints = [member[band] for member in self._members if band in member]
            enough = len(prints) >= self._scorer.recipe.population.fewest
            usable = enough and self._scorer.calibrations[band].standardised
            self._bands[band] = BandPopulation(self._scorer, band, prints) if usable else None
        return self._bands[band]
