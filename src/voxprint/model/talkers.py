"""Noticing a second voice within a recording, from the model's own vectors of short windows of speech.

An enrolment's windows are split in two by spectral clustering. A test's windows must agree on the claim.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.features.fingerprint import Span
from voxprint.features.pipeline import UtteranceFeatures
from voxprint.recipe.decisions import Talkers
from voxprint.systems import VectorSystem
from voxprint.systems.band import Band, BandProbe, BandStack

FEWEST = 3  # windows of each voice in an enrolment
FEWEST_IN_TEST = 4
ROUNDS = 3


class Windows(NamedTuple):
    """A recording's speech, cut into equal parts."""

    edges: Floats  # (windows + 1,) seconds
    frames: dict[str, Floats]  # by system
    rows: dict[str, Ints]  # by system: (windows + 1,) where the edges fall among its frames

    def vectors(self, name: str, system: VectorSystem) -> Floats:
        """As the back end scores them; (windows, size). A window with no frames borrows the nearest."""
        frames, bounds = self.frames[name], pairwise(self.rows[name].tolist())
        parts = (frames[min(start, len(frames) - 1) : max(end, start + 1)] for start, end in bounds)
        return system.backend.prepare(np.stack([system.vector(part) for part in parts]))

    def spans(self, chosen: Bools) -> list[Span]:
        """The times of the runs of `chosen` (windows,)."""
        times = self.edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))].tolist()
        return list(zip(times[::2], times[1::2], strict=True))


def _windows(band: Band, features: UtteranceFeatures, settings: Talkers) -> Windows:
    """The systems' VADs differ, so the strictest one's frames are shared out; the others follow in time."""
    systems = [(place, name) for place, name in enumerate(band.systems) if name in band.cosine_systems]
    strictest = min((features.times[place] for place, _ in systems), key=len)
    seconds = min(len(features.times[place]) * features.settings[place].hop_ms / 1000 for place, _ in systems)
    count = min(max(1, round(seconds / settings.window_seconds)), settings.most_windows)
    firsts = np.arange(1, count) * len(strictest) // count
    inner = (strictest[firsts - 1] + strictest[firsts]) / 2
    edges = np.concatenate([[0], inner, [np.inf]])
    frames = {name: features.frames[place] for place, name in systems}
    return Windows(
        edges, frames, {name: features.times[place].searchsorted(edges) for place, name in systems}
    )


class Split(NamedTuple):
    """The best division of some recordings' speech between two voices."""

    evidence: float  # that they are two, in deviations
    share: float  # of the speech, that the main voice has
    main: list[list[Span]]  # in each recording
    second: list[list[Span]]


def _smooth(values: Floats, weight: float) -> Floats:
    """Along the first axis, since a turn lasts several windows."""
    sums, totals = values.copy(), np.full(len(values), 1 + 2 * weight)
    sums[1:] += weight * values[:-1]
    sums[:-1] += weight * values[1:]
    totals[[0, -1]] -= weight
    return np.asarray((sums.T / totals).T)


def _similarities(band: Band, windows: Sequence[Windows], settings: Talkers) -> Floats:
    """Between all the windows; (windows, windows)."""
    each = []
    for name, system in band.cosine_systems.items():
        vectors = np.concatenate([own.vectors(name, system) for own in windows])
        each.append(vectors @ vectors.T)
        if system.settings.normalisation.kind != "none":
            scores = system.cohort_scores(vectors, settings.anchors)
            scores -= scores.mean(axis=0)
            scores /= np.linalg.norm(scores, axis=0) + 1e-9
            each[-1] += settings.anchor_weight * (scores.T @ scores)
    return np.asarray(np.mean(each, axis=0))


def _cluster(similarities: Floats, recordings: Ints, smoothing: float) -> Bools:
    """Start from the top eigenvector, then move each window to the nearer side, itself left out."""
    together = recordings[:, None] == recordings
    others = 1 - np.eye(len(recordings))
    alike = similarities * others
    # Centred within each recording, so that their channels are not what is found.
    centring = np.eye(len(recordings)) - together / together.sum(axis=0)
    usual = (alike * together).sum(axis=0) / np.maximum(together.sum(axis=0) - 1, 1)
    centred = centring @ (alike + np.diag(usual)) @ centring * others
    side = _smooth(np.linalg.eigh(_smooth(_smooth(centred, smoothing).T, smoothing))[1][:, -1], smoothing) > 0
    for _ in range(ROUNDS):
        if min(side.sum(), (~side).sum()) < 2:
            break
        members = np.column_stack([side, ~side]).astype(float)
        means = (alike @ members) / (others @ members)
        nearer = means[:, 0] - means[:, 1] - (means[side, 0].mean() - means[~side, 1].mean()) / 2
        side = _smooth(nearer, smoothing) > 0
    return np.asarray(side if side.mean() >= 0.5 else ~side)


def split_voices(band: Band, recordings: Sequence[UtteranceFeatures], settings: Talkers) -> Split | None:
    """None if nothing stands apart, or too little to tell.

    A voice's likeness to itself is taken only within recordings: between them, a repeated phrase lifts it.
    """
    if not band.cosine_systems:
        return None
    windows = [_windows(band, features, settings) for features in recordings]
    counts = [len(own.edges) - 1 for own in windows]
    if sum(counts) < 2 * FEWEST:
        return None
    similarities, numbers = _similarities(band, windows, settings), np.arange(len(counts)).repeat(counts)
    main = _cluster(similarities, numbers, settings.smoothing)
    pairs = np.triu(numbers[:, None] == numbers, 1)
    sides = main[:, None].astype(int) + main  # how many of a pair of windows are on the main side
    if np.bincount(sides[pairs], minlength=3).min() < FEWEST:
        return None
    first, second = similarities[pairs & (sides == 2)], similarities[pairs & (sides == 0)]
    between = similarities[np.triu(sides == 1)]
    within = np.sqrt(max(first.mean(), 0) * max(second.mean(), 0))
    deviation = np.concatenate([kind - kind.mean() for kind in (second, between, first)]).std() + 1e-9
    parts = np.split(main, np.cumsum(counts)[:-1])
    # As in a t-test, the evidence grows with the windows on both sides of each recording.
    size = sum(len(part) * part.mean() * (1 - part.mean()) for part in parts)
    unlikeness = (within - between.mean() / settings.unlike) / deviation * np.sqrt(size)
    if unlikeness < settings.screen:
        return None
    return Split(
        float(unlikeness - settings.allowance / (size * len(parts))),
        float(main.mean()),
        [own.spans(part) for own, part in zip(windows, parts, strict=True)],
        [own.spans(~part) for own, part in zip(windows, parts, strict=True)],
    )


def carrying_spans(band: Band, probe: BandProbe, stack: BandStack, row: int, settings: Talkers) -> list[Span]:
    """The lesser part of a test, if it alone resembles the stack's speaker in `row`."""
    if probe.features is None or not band.cosine_systems:
        return []
    windows = _windows(band, probe.features, settings)
    if (count := len(windows.edges) - 1) < FEWEST_IN_TEST:
        return []
    scores = np.zeros(count)
    for name, rows in windows.rows.items():
        each = band.frame_scores(stack, row, probe, name)
        scores += np.diff(np.append(0, each.cumsum())[rows]) / np.maximum(np.diff(rows), 1) * len(each)
    order, sizes = _smooth(scores, settings.smoothing).argsort(), np.arange(1, count)
    sums = scores[order].cumsum()
    low, high = sums[:-1] / sizes, (sums[-1] - sums[:-1]) / sizes[::-1]
    best = int(((high - low) * np.sqrt(sizes * sizes[::-1])).argmax())  # Otsu's threshold
    if 2 * sizes[best] < count or low[best] >= settings.agreement * high[best]:
        return []
    return windows.spans(order.argsort() > best)
