"""EER, DCF, Cllr and error rates, from trials counted in bands of score.

The bands are cut at every threshold that a figure depends on, so the figures are exact.
The bootstrap reweights the same bands and calls the same function.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri, rel_entr

from voxprint.arrays import Floats, Ints
from voxprint.calibration.roc import Roc, Tally
from voxprint.evaluation.criteria import Criteria


class Meter:
    """Measures one system's trials, or any reweighting of them."""

    def __init__(self, roc: Roc, criteria: Criteria) -> None:
        self.criteria = criteria
        exact = [criteria.bayes_threshold, roc.threshold_at(criteria.false_accept_rate)]
        exact += [] if criteria.threshold is None else [criteria.threshold]
        # A reweighted hull has other corners, which the landmarks catch.
        spread = landmarks(roc.targets, 1024), landmarks(roc.nontargets, 256)
        self.tally = roc.tally(np.concatenate([exact, roc.hull.thresholds, *spread]))
        targets, nontargets = roc.decided
        self._target_bits = _mean_bits(-targets, self.tally.targets[1:])
        self._nontarget_bits = _mean_bits(nontargets, self.tally.nontargets[1:])

    def measure(self, tally: Tally) -> dict[str, float]:
        """Every figure, as a fraction. `tally` has the bands of `self.tally`."""
        criteria = self.criteria
        miss, false_accept = tally.rates
        dcf = criteria.dcf(miss, false_accept)
        allowed = false_accept <= criteria.false_accept_rate * (1 + 1e-12)
        bits = _mean(self._target_bits, tally.targets[1:]) + _mean(self._nontarget_bits, tally.nontargets[1:])
        figures = {
            "eer": tally.eer,
            "min_dcf": dcf.min(),
            "act_dcf": dcf[np.searchsorted(tally.thresholds, criteria.bayes_threshold)],
            "cllr": bits / 2,
            "min_cllr": math.nan if math.isnan(bits) else _min_cllr(tally.hull),
            "frr_at_far": miss[allowed.argmax()],
        }
        if criteria.threshold is not None:
            band = np.searchsorted(tally.thresholds, criteria.threshold)
            figures |= {"frr_at_threshold": miss[band], "far_at_threshold": false_accept[band]}
        return {name: float(value) for name, value in figures.items()}


def landmarks(scores: Floats, count: int) -> Floats:
    """At most `count` of the sorted scores, evenly spaced on a DET axis, so the tails are kept whole."""
    if len(scores) <= count:
        return scores
    reach = ndtri(0.5 / len(scores))
    ranks: Ints = (ndtr(np.linspace(reach, -reach, count)) * len(scores)).astype(int)
    return scores[ranks]


def _mean_bits(log_odds: Floats, counts: Floats) -> Floats:
    """Each band's mean Cllr cost, from its trials' log odds of the wrong answer, in band order; (bands,)."""
    used = counts > 0
    starts = (np.cumsum(counts) - counts)[used].astype(int)
    means = np.zeros(len(counts))
    with np.errstate(over="ignore"):
        means[used] = np.add.reduceat(np.logaddexp(0, log_odds), starts) / counts[used] / math.log(2)
    return means


def _mean(values: Floats, weights: Floats) -> float:
    used = weights > 0  # An infinite cost in an empty band must not count.
    return float(values[used] @ (weights[used] / weights.sum())) if used.any() else math.nan


def _min_cllr(hull: Tally) -> float:
    """Cllr after the best monotonic calibration, which gives each hull segment its own slope as LLR."""
    shares = np.stack([hull.targets[1:], hull.nontargets[1:]])
    shares /= shares.sum(axis=1, keepdims=True)
    return abs(float(rel_entr(shares, shares.sum(axis=0)).sum())) / (2 * math.log(2))
