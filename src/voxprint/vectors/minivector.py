"""Kharroubi's vectors and Minivectors: a cell for each Gaussian of the speaker's GMM, then of the UBM."""

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.gmm.shortlist import Shortlist
from voxprint.vectors.personal import PersonalVectoriser


class Kharroubi(PersonalVectoriser):
    """Each frame adds its best log-likelihood, mixture weight included, to that Gaussian's cell."""

    def add(self, aligned: Shortlist, speakers: Floats, groups: Ints, totals: Floats) -> None:
        _add_winners(aligned, speakers, groups, totals, aligned.best)

    def totals(self, aligned: Shortlist, speakers: Floats, groups: Ints, count: int) -> Floats:
        totals = np.zeros((len(speakers), count, 2 * len(self.ubm.weights)), np.float32)
        self.add(aligned, speakers, groups, totals)
        return totals[..., : self.settings.size]


class Minivector(Kharroubi):
    """Each frame adds 1, or with soft counts shares it among the Gaussians by their posteriors."""

    def add(self, aligned: Shortlist, speakers: Floats, groups: Ints, totals: Floats) -> None:
        if self.settings.vectors.soft:
            from voxprint.gmm.kernels import add_shares

            add_shares(
                aligned.components, aligned.speaker_densities(speakers), aligned.densities, groups, totals
            )
        else:
            _add_winners(aligned, speakers, groups, totals, None)

    def finish(self, averages: Floats) -> Floats:
        return np.sqrt(averages) if self.settings.vectors.root else averages


def _add_winners(of: Shortlist, speakers: Floats, groups: Ints, totals: Floats, best: Floats | None) -> None:
    from voxprint.gmm.kernels import add_winners

    add_winners(*of.operands, of.winners, speakers, groups, totals, best)
