"""A network's statistics of the corpus, computed once for all the folds that learn from them."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Arrays, Floats
from voxprint.extractors.base import NETWORK
from voxprint.extractors.onnx import Embedding
from voxprint.features.pipeline import rows_between
from voxprint.jobs.cache import Cache, digest
from voxprint.jobs.workers import Workers
from voxprint.recipe.settings import System
from voxprint.training.feature_set import FeatureSet, LabelledEntry, originals
from voxprint.training.segments import Segment, by_voice, split

TASK_ENTRIES = 50


class CorpusEmbeddings(NamedTuple):
    """For each entry that was embedded, the statistics of its segments; (segments, size)."""

    rows: dict[LabelledEntry, Floats]

    def of(self, segment: Segment) -> Floats:
        rows = self.rows[segment.entry]
        return rows[slice(*rows_between(len(rows), segment.start, segment.end))]


class Precomputed(Embedding):
    """Stands in for the network, and takes rows of `CorpusEmbeddings` in place of frames."""

    def statistics(self, frames: Floats) -> Floats:
        return np.asarray(frames.sum(axis=0))


def _sample(entries: Sequence[LabelledEntry], settings: System, seed: int) -> list[LabelledEntry]:
    """About `nap.max_vectors` segments' worth. Voices take turns, and each starts with an original."""
    rng = np.random.default_rng(seed)
    usable = entries if settings.augmented else originals(entries)
    voices = by_voice(entry for entry in usable if not entry.version.for_trials)
    turns = []  # each entry, after the number of segments that its voice had before it, and its own number
    # With too many voices, none would get the several segments that show how it varies.
    for index in rng.permutation(len(voices))[: max(1, settings.nap.max_vectors // 5)]:
        own = [voices[index][order] for order in rng.permutation(len(voices[index]))]
        first = min(own, key=lambda entry: bool(entry.version.copy))
        spent = 0
        for entry in [first, *(entry for entry in own if entry is not first)]:
            count = len(split(entry, settings.impostors.seconds))
            turns.append((spent, count, entry))
            spent += count
    turns.sort(key=lambda turn: turn[0])
    totals = np.cumsum([count for _, count, _ in turns])
    return [
        entry
        for (spent, _, entry), total in zip(turns, totals, strict=True)
        if not spent or total <= settings.nap.max_vectors
    ]


@lru_cache(maxsize=1)
def _extractor(settings: System, cache: Cache, key: str) -> Embedding:
    return Embedding(settings, cache.fetch(key))


def _embed(
    settings: System, index: int, entries: list[LabelledEntry], cache: Cache, network: str, key: str
) -> list[Floats]:
    def run() -> Arrays:
        extractor, arrays = _extractor(settings, cache, network), {}
        for number, entry in enumerate(entries):
            segments = split(entry, settings.impostors.seconds)
            rows = [extractor.statistics(each.frames(index, settings.features)) for each in segments]
            arrays[str(number)] = np.stack(rows)
        return arrays

    arrays = cache.remember(key, run)
    return [arrays[str(number)] for number in range(len(entries))]


def embed_corpus(
    settings: System,
    index: int,
    arrays: Arrays,
    feature_set: FeatureSet,
    seed: int,
    cache: Cache,
    workers: Workers,
) -> CorpusEmbeddings:
    """For a band's `index`th system. `arrays` has the network."""
    network = digest("network", hashlib.sha256(arrays[NETWORK].data).hexdigest())
    cache.remember(network, lambda: {NETWORK: arrays[NETWORK]})
    entries = _sample(feature_set.of_band(settings.band), settings, seed)
    tasks = []
    for start in range(0, len(entries), TASK_ENTRIES):
        own = entries[start : start + TASK_ENTRIES]
        places = [(entry.recording, entry.version) for entry in own]
        causes = settings.features, settings.vectors, settings.impostors.seconds, places
        tasks.append((settings, index, own, cache, network, digest(network, feature_set.key, causes)))
    rows = [each for part in workers.map(_embed, tasks, "Embeddings") for each in part]
    return CorpusEmbeddings(dict(zip(entries, rows, strict=True)))
