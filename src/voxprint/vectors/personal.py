"""The common part of the vectors that compare frames with the claimed speaker's own GMM."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.gmm.adaptation import mean_offsets
from voxprint.gmm.shortlist import Shortlist, shortlist, speaker_terms
from voxprint.gmm.statistics import Statistics, accumulate
from voxprint.vectors.base import Vectoriser


class PersonalVectoriser(Vectoriser[Shortlist]):
    @abstractmethod
    def totals(self, aligned: Shortlist, speakers: Floats, groups: Ints, count: int) -> Floats:
        """Sums over the frames of each of `count` groups; (speakers, count, cells)."""

    def finish(self, averages: Floats) -> Floats:
        return averages

    def grouped(self, aligned: Shortlist, speakers: Floats, groups: Ints, sizes: Ints) -> Floats:
        """Vectors of the groups (frames,), which have `sizes` frames; (speakers, groups, size)."""
        totals = self.totals(aligned, speakers, groups.astype(np.int32, copy=False), len(sizes))
        totals /= sizes.astype(np.float32)[:, None]
        return self.finish(totals)

    def align(self, frames: Floats) -> Shortlist:
        return shortlist(self.ubm, frames, self.settings.vectors.top)

    def whole(self, aligned: Shortlist, speakers: Floats | None) -> Floats:
        assert speakers is not None
        count = len(aligned.best)
        return self.grouped(aligned, speakers, np.zeros(count, np.int32), np.array([count]))[:, 0]

    def parts(self, frames: Floats, speaker: Floats | None, groups: Ints) -> Floats:
        assert speaker is not None
        aligned = self.align(frames)
        return np.concatenate([self.grouped(aligned, speaker, row, np.bincount(row))[0] for row in groups])

    def counts(self, aligned: Shortlist) -> Floats:
        return np.bincount(aligned.winners, minlength=len(self.ubm.weights)).astype(np.float32)

    def adapt(self, utterances: Sequence[Floats], known: Statistics | None = None) -> Floats:
        stats = known or reduce(add, (accumulate(self.ubm, frames) for frames in utterances))
        return mean_offsets(self.ubm, stats.moments, relevance=self.settings.vectors.relevance)

    def claim(self, adapted: Floats | None) -> Floats:
        assert adapted is not None
        return speaker_terms(self.ubm, adapted)
