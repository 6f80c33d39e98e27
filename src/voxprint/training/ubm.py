"""EM over a sample of the corpus's frames. Workers hold the frames and return statistics."""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import add

import numpy as np

from voxprint.arrays import Arrays, Floats
from voxprint.gmm.em import schedule, train_mixture
from voxprint.gmm.mixture import Mixture
from voxprint.gmm.statistics import Statistics, accumulate
from voxprint.jobs.cache import Cache, digest
from voxprint.jobs.workers import Workers
from voxprint.recipe.settings import Features, System
from voxprint.training.feature_set import LabelledEntry, originals
from voxprint.training.segments import Segment

TASK_FRAMES = 100_000
LONGEST_STEP = 16  # frames. Of a huge corpus, some entries are skipped, rather than read for a frame or two.


def _sample(
    entries: Sequence[LabelledEntry], system: int, features: Features, step: int, cache: Cache, key: str
) -> None:
    def every_step() -> Arrays:
        rows = [
            Segment(entry).frames(system, features)[entry.recording % step :: step].copy()
            for entry in entries
        ]
        return {"frames": np.concatenate(rows)}

    cache.remember(key, every_step)


@lru_cache(maxsize=8)
def _frames(cache: Cache, key: str) -> Floats:
    return cache.fetch(key)["frames"]


def _expect(ubm: Mixture, cache: Cache, key: str) -> Statistics:
    return accumulate(ubm, _frames(cache, key), order=2)


def train_ubm(
    entries: Sequence[LabelledEntry],
    system: int,
    settings: System,
    seed: int,
    key: str,
    cache: Cache,
    workers: Workers,
) -> Arrays:
    """Train on the original entries only: noisy copies blur the Gaussians. `key` names the entries."""
    entries = originals(entries)
    key = digest("ubm", key, entries[0].band, system, settings.ubm, seed)

    def run() -> Arrays:
        frames = sum(entry.spans[system][1] - entry.spans[system][0] for entry in entries)
        thinning = math.ceil(frames / settings.ubm.max_frames)
        entry_step = math.ceil(thinning / LONGEST_STEP)
        step = math.ceil(thinning / entry_step)
        chosen = entries[::entry_step]
        # An even number of tasks, so that two cores share them equally.
        count = min(len(chosen), 2 * math.ceil(min(frames, settings.ubm.max_frames) / (2 * TASK_FRAMES)))
        keys = [f"{key}-{index}" for index in range(count)]
        tasks = [(chosen[i::count], system, settings.features, step, cache, keys[i]) for i in range(count)]
        list(workers.map(_sample, tasks))
        passes = len(schedule(settings.ubm.components, settings.ubm.iterations))
        done = iter(range(1, passes + 1))

        def expectation(ubm: Mixture) -> Statistics:
            stats = reduce(add, workers.map(_expect, [(ubm, cache, part) for part in keys]))
            workers.progress("UBM", next(done), passes)
            return stats

        ubm = train_mixture(
            expectation,
            dimensions=settings.features.dimensions,
            components=settings.ubm.components,
            iterations=settings.ubm.iterations,
            variance_floor=settings.ubm.variance_floor,
            seed=seed,
        )
        return {"weights": ubm.weights, "means": ubm.means, "variances": ubm.variances}

    return cache.remember(key, run)
