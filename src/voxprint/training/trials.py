"""Calibration trials among speakers that a band has not learned from, on cuts of many lengths."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.calibration.trials import Trials
from voxprint.systems.band import Band, BandPrint, BandProbe
from voxprint.training.feature_set import LabelledEntry
from voxprint.training.segments import Segment, by_voice, one_version

ENROL_SECONDS = (2, 60)  # lengths are drawn log-uniformly between these
TEST_SECONDS = (1.2, 20)
SHORTEST_SECONDS = 1.0
PHRASE_SECONDS = 6.6  # a longer recording is not taken for one phrase
MOST_ENROLMENTS = 30  # of one speaker
TESTS_EACH = 2  # for each enrolment
DEGRADED = 0.55  # of the enrolments, where there are augmented copies
MOST_COMPARED = 20  # recordings, in the search for a repeated phrase
RECENT_PROBES = 64  # are kept, as a small corpus has the same whole recordings drawn as tests many times
HARD_IMPOSTORS = 40  # other speakers tried against each speaker
MOST_UNSHARED = 40  # of a test's impostor trials, those with no degradation in common


class Pair(NamedTuple):
    """An enrolment, and its speaker's tests."""

    enrolment: list[Segment]
    tests: list[Segment]


def _sides(entries: Sequence[LabelledEntry], rng: np.random.Generator) -> tuple[list[Segment], list[Segment]]:
    """Split one person's speech for enrolling and testing, as far apart as it allows."""
    for label in ("session", "recording"):
        values = sorted({getattr(entry, label) for entry in entries})
        if len(values) > 1:
            tested = set(rng.permutation(values)[: max(1, len(values) // 3)].tolist())
            enrol_side = [Segment(entry) for entry in entries if getattr(entry, label) not in tested]
            test_side = [Segment(entry) for entry in entries if getattr(entry, label) in tested]
            return enrol_side, test_side
    if entries[0].seconds < 3 * SHORTEST_SECONDS:
        return [], []
    return [Segment(entry, 0, 0.6) for entry in entries], [Segment(entry, 0.6, 1) for entry in entries]


def _version(side: Sequence[Segment], rng: np.random.Generator) -> list[Segment]:
    entries = one_version([segment.entry for segment in side], rng, degraded=DEGRADED)
    return [Segment(entry, side[0].start, side[0].end) for entry in entries]


def _alike_first(band: Band, segments: Sequence[Segment], known: dict[Segment, Floats]) -> list[Segment]:
    """Order short recordings by likeness to the first, so that enrolments repeat a phrase if they can.

    `known` collects the segments' directions, for the speaker's next enrolment.
    """
    if len(segments) < 3 or segments[0].seconds > PHRASE_SECONDS or band.content is None:
        return list(segments)
    segments = segments[:MOST_COMPARED]
    if new := [segment for segment in segments if segment not in known]:
        frames = [band.content_frames(segment.features(band.features)) for segment in new]
        known.update(zip(new, band.content.directions(frames), strict=True))
    directions = np.stack([known[segment] for segment in segments])
    return [segments[index] for index in np.argsort(-(directions @ directions[0]))]


def _seconds(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def _enrolment(
    band: Band, side: Sequence[Segment], directions: dict[Segment, Floats], rng: np.random.Generator
) -> list[Segment]:
    wanted = _seconds(ENROL_SECONDS, rng)
    segments = []
    for segment in _alike_first(band, _version(side, rng), directions):
        if wanted >= SHORTEST_SECONDS:
            segments.append(segment.cut(wanted, rng))
            wanted -= segments[-1].seconds
    return segments


def _test(side: Sequence[Segment], rng: np.random.Generator) -> Segment:
    return _version(side, rng)[0].cut(_seconds(TEST_SECONDS, rng), rng)


def plan(band: Band, entries: Sequence[LabelledEntry], enrolments: int, seed: int) -> list[Pair]:
    """About `enrolments` pairs of an enrolment and its speaker's tests. More sessions earn more pairs."""
    tried = (e for e in entries if e.version.speed == 1 and (e.version.for_trials or not e.version.condition))
    people = by_voice(tried)
    sessions = np.array([min(len({entry.session for entry in own}), 3) for own in people], float)
    rng = np.random.default_rng(seed)
    pairs = []
    for own, share in zip(people, sessions**2 / (sessions**2).sum(), strict=True):
        directions: dict[Segment, Floats] = {}
        for _ in range(int(np.clip(round(enrolments * share), 1, MOST_ENROLMENTS))):
            enrol_side, test_side = _sides(own, rng)
            if enrol_side:
                enrolment = _enrolment(band, enrol_side, directions, rng)
                pairs.append(Pair(enrolment, [_test(test_side, rng) for _ in range(TESTS_EACH)]))
    return pairs


def enroll_pairs(band: Band, pairs: Sequence[Pair]) -> list[BandPrint]:
    speech = ([segment.features(band.features) for segment in pair.enrolment] for pair in pairs)
    return [band.enroll(utterances, repetition=True)[0] for utterances in speech]


def _nearness(occupancy: Floats, owners: Ints) -> Ints:
    """Each person's ranking of all of them by UBM occupancy, with themselves at 0; (people, people).

    People of one sex, language and equipment occupy the same Gaussians. They are the impostors that matter.
    """
    people = owners.max() + 1
    means = np.stack([occupancy[owners == person].mean(axis=0) for person in range(people)])
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-9
    likeness = means @ means.T + 2 * np.eye(people)
    return np.argsort(np.argsort(-likeness, axis=1), axis=1)


def try_pairs(
    band: Band,
    pairs: Sequence[Pair],
    prints: Sequence[BandPrint],
    chosen: slice,
    hard_impostors: int = HARD_IMPOSTORS,
) -> Trials:
    """Score the `chosen` pairs' tests against their own speaker and the people who sound most alike."""
    firsts = [pair.enrolment[0].entry for pair in pairs]
    people, owners = np.unique([entry.person for entry in firsts], return_inverse=True)
    kinds, settings = np.array([(entry.version.condition, entry.version.setting) for entry in firsts]).T
    stack = band.stack(prints)

    nearness = _nearness(stack.occupancy, owners)

    @lru_cache(maxsize=RECENT_PROBES)
    def probe(test: Segment) -> BandProbe:
        return band.probe(test.features(band.features))

    parts = []
    for number, pair in list(enumerate(pairs))[chosen]:
        near = nearness[owners, owners[number]]
        rng = np.random.default_rng(number)
        # The speaker's other enrolments may hold this very test, so they are not tried.
        strangers = np.flatnonzero((near > 0) & (near <= hard_impostors))
        for test in pair.tests:
            entry = test.entry
            shared = kinds * ((kinds == entry.version.condition) & (settings == entry.version.setting))
            some = rng.permutation(strangers[shared[strangers] == 0])[:MOST_UNSHARED]
            rows = np.r_[number, strangers[shared[strangers] > 0], some]
            comparison = band.compare(stack, probe(test), band.systems, rows)
            apart = (rows != number) | all(each.entry.session != entry.session for each in pair.enrolment)
            parts.append(
                Trials.of(comparison, people[owners[rows]], entry.person, near[rows], shared[rows], apart)
            )
    return Trials.join(parts)
