"""Calibration trials among speakers that a band has not learned from, on cuts of many lengths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.features.listener import MIN_SECONDS
from voxprint.gmm.statistics import accumulate
from voxprint.scoring.band import EVIDENCE, PART_SECONDS, Band, BandPrint
from voxprint.training.extraction import Take
from voxprint.training.pieces import Piece, by_voice

ENROL_SECONDS, TEST_SECONDS = (2, 60), (1.2, 20)
MOST_COMPARED = 20
MOST_RIVALS = 40  # other speakers tried against each speaker
Pair: TypeAlias = tuple[list[Piece], list[Piece]]  # an enrolment, and its speaker's tests


@dataclass(frozen=True)
class Trials:
    evidence: Floats  # (trials, len(EVIDENCE))
    claimed: Ints  # (trials,): the person enrolled
    actual: Ints  # (trials,): the person speaking
    nearness: Ints  # (trials,): 1 where no other speaker's sounds are more like the claimed one's, and so on

    @property
    def labels(self) -> Bools:
        return np.asarray(self.claimed == self.actual)

    def __getitem__(self, rows: Bools | Ints) -> "Trials":
        return Trials(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Trials"]) -> "Trials":
        if not parts:
            return Trials(np.empty((0, len(EVIDENCE))), *np.empty((3, 0), np.int64))
        return Trials(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _sides(takes: Sequence[Take], rng: np.random.Generator) -> tuple[list[Piece], list[Piece]]:
    """Split one person's speech for enrolling and testing, as far apart as it allows."""
    for label in ("session", "recording"):
        values = sorted({getattr(take, label) for take in takes})
        if len(values) > 1:
            tested = set(rng.permutation(values)[: max(1, len(values) // 3)].tolist())
            one, other = (
                [Piece(t) for t in takes if (getattr(t, label) in tested) == side] for side in (False, True)
            )
            return one, other
    if takes[0].seconds < 3 * MIN_SECONDS:
        return [], []
    return [Piece(take, 0, 0.6) for take in takes], [Piece(take, 0.6, 1) for take in takes]


def _one_version(pieces: Sequence[Piece], rng: np.random.Generator) -> list[Piece]:
    """Mostly the originals, sometimes one augmented copy of each; shuffled."""
    copy = 0 if rng.random() < 0.5 else pieces[int(rng.integers(len(pieces)))].take.copy
    return [pieces[index] for index in rng.permutation(len(pieces)) if pieces[index].take.copy == copy]


def _alike_first(band: Band, pieces: Sequence[Piece]) -> list[Piece]:
    """Order short takes by their likeness to the first, so that enrolments repeat a phrase where they can."""
    if len(pieces) < 3 or pieces[0].seconds > 3 * PART_SECONDS:
        return list(pieces)
    pieces, first = pieces[:MOST_COMPARED], band.systems[0]
    frames = [piece.normalised(0, first.settings.features) for piece in pieces]
    vectors = first.comparable([accumulate(first.vectoriser.ubm, own) for own in frames])
    return [pieces[index] for index in np.argsort(-(vectors @ vectors[0]) / np.linalg.norm(vectors, axis=1))]


def _seconds(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def plan(band: Band, takes: Sequence[Take], enrolments: int, seed: int) -> list[Pair]:
    """About `enrolments` pairs of an enrolment and its speaker's tests. Richer speakers get more."""
    people, rng = by_voice(take for take in takes if take.speed == 1), np.random.default_rng(seed)
    shares = np.array([min(len({take.recording for take in own}), 20) for own in people], float)
    pairs = []
    for own, share in zip(people, shares / shares.sum(), strict=True):
        for _ in range(int(np.clip(round(enrolments * share), 1, 20))):
            enrol_side, test_side = _sides(own, rng)
            if not enrol_side:
                continue
            wanted, enrolment = _seconds(ENROL_SECONDS, rng), list[Piece]()
            for piece in _alike_first(band, _one_version(enrol_side, rng)):
                if wanted >= MIN_SECONDS:
                    enrolment.append(piece.cut(wanted, rng))
                    wanted -= enrolment[-1].seconds
            tests = [p.cut(_seconds(TEST_SECONDS, rng), rng) for p in (_one_version(test_side, rng) * 2)[:2]]
            pairs.append((enrolment, tests))
    return pairs


def enroll_pairs(band: Band, pairs: Sequence[Pair]) -> list[BandPrint]:
    return [band.enroll([p.utterance() for p in own], [p.take.damage for p in own]) for own, _ in pairs]


def try_pairs(
    band: Band, pairs: Sequence[Pair], prints: Sequence[BandPrint], chosen: slice, rivals: int = MOST_RIVALS
) -> Trials:
    """Score the `chosen` pairs' tests against their own speaker and the people who sound most alike."""
    people, owners = np.unique([enrolment[0].take.person for enrolment, _ in pairs], return_inverse=True)
    stack = band.stack(prints)

    # People of one sex, language and equipment use the same sounds. They are the impostors that matter.
    sounds = np.stack([stack.sounds[owners == person].mean(axis=0) for person in range(len(people))])
    sounds /= np.linalg.norm(sounds, axis=1, keepdims=True)
    nearness = np.argsort(np.argsort(-(sounds @ sounds.T + np.eye(len(people))), axis=1), axis=1)

    parts = []
    for pair, (_, tests) in list(enumerate(pairs))[chosen]:
        near = nearness[owners, owners[pair]]
        # The speaker's other enrolments may hold this very test.
        rows = np.flatnonzero(np.where(near == 0, np.arange(len(pairs)) == pair, near <= rivals))
        for test in tests:
            evidence = band.evidence(stack, band.probe(test.utterance(), test.take.damage), rows)
            parts.append(
                Trials(evidence, people[owners[rows]], np.full(len(rows), test.take.person), near[rows])
            )
    return Trials.join(parts)


def run_trials(
    band: Band, takes: Sequence[Take], enrolments: int, seed: int, rivals: int = MOST_RIVALS
) -> Trials:
    """All three steps in one process."""
    pairs = plan(band, takes, enrolments, seed)
    if not pairs:
        return Trials.join([])
    return try_pairs(band, pairs, enroll_pairs(band, pairs), slice(None), rivals)
