"""GMM-UBM scoring, as a vector of one cell: the mean log-likelihood ratio of a frame."""

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.gmm.shortlist import Shortlist
from voxprint.vectors.personal import PersonalVectoriser


class LikelihoodRatio(PersonalVectoriser):
    def totals(self, aligned: Shortlist, speakers: Floats, groups: Ints, count: int) -> Floats:
        """Groups are runs of frames here: without an SVM, nothing is resampled."""
        ratios = np.log(aligned.speaker_densities(speakers).sum(axis=1) / aligned.densities.sum(axis=0))
        return np.add.reduceat(ratios, np.searchsorted(groups, np.arange(count)), axis=1)[..., None]
