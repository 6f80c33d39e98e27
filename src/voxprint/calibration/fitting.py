"""Fitting a calibration to held-out trials.

Logistic regression weighs the scores and the quality measures. Asymmetric least squares (Newey and Powell,
1987) then finds how far each shared fault lifts the highest impostors, which needs no targets.
"""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from voxprint.arrays import Floats
from voxprint.calibration.calibration import Calibration, Fault, Term, mean_spread
from voxprint.calibration.inputs import qualities
from voxprint.calibration.logistic import fit_logistic
from voxprint.calibration.roc import equal_error_rate
from voxprint.calibration.trials import Trials, resampled
from voxprint.errors import TrainingError


class Hinges(NamedTuple):
    """The piecewise-linear curve by which one measure lifts impostors' scores."""

    quantiles: tuple[float, float, float] = (0.7, 0.9, 0.99)  # the knots, in trials that share no degradation
    steepening: float = 1.0  # multiplies the fitted slope past the last knot


TERMS = ("overlap", "enrol_length", "test_length", "enrol_spread", "test_spread")
FAULTS = {
    # Real signal processing and music are more varied than any augmentation, so these two are steepened.
    "control": Hinges(steepening=3.0),
    "phrase": Hinges(quantiles=(0.7, 0.7, 0.7)),  # the measure levels off, so it has one knot
    "shared_noise": Hinges(),
    "shared_clipping": Hinges(),
    "shared_dynamics": Hinges(),
    "shared_music": Hinges(steepening=3.0),
    "shared_span": Hinges(),
    "shared_holes": Hinges(),
}
# The slope that `colouring` gains at each of these quantiles. Fitted with the others, it would take weight
# from `phrase`, since a corpus has few phrases and all of them colour the spectrum.
COLOURING = {0.7: 0.2, 0.9: 0.6}
SHARED_WEIGHT = 0.5  # the least share of the fit for trials with one degradation on both sides
EXPECTILE = 0.997  # near the 98th percentile of a normal distribution
EXPECTILE_ROUNDS = 12
TOLERANCE = 2.0  # standard deviations; see Calibration.tolerance
# A measure's best possible value, and one that is usable however clean the corpus was.
LIMITED = {"snr_db": (1e9, 18.0), "clipping": (0.0, 0.1), "span": (0.0, 5.5), "holes": (-1e9, 1.0)}
UNSEEN = 0.003  # the share of the worst tests that the limits leave out
SHRINKAGE = 1.5  # divided by the number of speakers, it is the L2 penalty on the quality measures
LEAST_SEPARATION = 0.3  # of targets from impostors, in deviations
FEWEST_APART = 20  # speakers with two sessions, for the targets within one session to be left out


def across_sessions(trials: Trials) -> Trials:
    """Without the targets from within one session, which score too well, if enough others are left."""
    enough = len(np.unique(trials.claimed[trials.labels & trials.apart])) >= FEWEST_APART
    return trials[trials.apart] if enough else trials


def _logistic(columns: Floats, trials: Trials, penalties: Floats | float = 1e-6) -> Floats:
    """The coefficient of each of (columns, trials), then the intercept.

    A speaker's weight grows as the square root of their number of trials.
    """
    _, owners, counts = np.unique(trials.claimed * 2 + trials.labels, return_inverse=True, return_counts=True)
    centre, unit = columns.mean(axis=1), columns.std(axis=1) + 1e-9
    inputs = np.column_stack([(columns.T - centre) / unit, np.ones(len(owners))])
    shrinking = np.append(np.broadcast_to(penalties, len(columns)), 0)
    fitted = fit_logistic(inputs, trials.labels, penalties=shrinking, weights=counts[owners] ** -0.5)
    return np.append(fitted[:-1] / unit, fitted[-1] - fitted[:-1] / unit @ centre)


def _comparable(trials: Trials) -> Trials:
    """The targets, and the impostors that claim the same speakers and share no degradation.

    Otherwise the fit could tell the two kinds apart by who is claimed.
    """
    has_targets = np.isin(trials.claimed, trials.claimed[trials.labels])
    return trials[trials.labels | (has_targets & (trials.condition == 0))]


def _weigh_systems(start: Calibration, trials: Trials) -> Calibration:
    """Halfway between the recipe's weights and the fitted ones, since few speakers fit those loosely."""
    if len(start.fusion) == 1:
        return start
    scores = np.array([trials.comparison.scores[name] for name in start.fusion], float)
    deviations = scores[:, ~trials.labels].std(axis=1) + 1e-9  # a network with no cohort has its own scale
    fitted = (_logistic(scores, trials)[:-1] * deviations).clip(1e-3)
    weights = (fitted / fitted.sum() + list(start.fusion.values())) / 2 * deviations[0] / deviations
    return replace(start, fusion=dict(zip(start.fusion, weights.tolist(), strict=True)))


def _weigh_qualities(start: Calibration, trials: Trials) -> Calibration:
    """The fused score with the terms, standardised by these trials' impostors."""
    values = qualities(trials.comparison, TERMS)
    spread = mean_spread(trials.comparison)
    usual = spread.mean()
    # Half of S-norm's division is undone. This is fixed, as few corpora have the mismatch needed to fit it.
    score = start.fuse(trials.comparison) * (1 + spread / usual) / 2
    _check_separation(score, trials)
    penalties = np.append(1e-6, np.full(len(TERMS), SHRINKAGE / len(np.unique(trials.claimed))))
    weight, *weights, _ = _logistic(np.vstack([score, values]), trials, penalties)
    if weight <= 0:  # the qualities happen to tell the labels, and an unlike voice would score higher
        weight, weights = 1.0, [0.0] * len(TERMS)
    impostors = (weight * score + weights @ values)[~trials.labels]
    mean, deviation = impostors.mean(), impostors.std()
    lows, highs = np.quantile(values, [0.001, 0.999], axis=1)
    rows = np.column_stack([weights / deviation, lows, highs]).tolist()
    return replace(
        start,
        terms={name: Term(*row) for name, row in zip(TERMS, rows, strict=True)},
        gains=(float(weight / 2 / deviation), float(weight / 2 / deviation / usual)),
        offset=float(-mean / deviation),
        standardised=True,
    )


def _fit_expectile(inputs: Floats, scores: Floats, weights: Floats, speakers: int) -> Floats:
    """Non-negative ridge regression to the EXPECTILE; (inputs,).

    `inputs` is (inputs, trials), and its last row is ones, for the intercept.
    """
    from scipy.optimize import nnls

    mean_squares = inputs[:-1] ** 2 @ weights / weights.sum()
    ridge = np.append(mean_squares + 1e-6, 1e-9) * SHRINKAGE / speakers
    fitted = np.append(np.zeros(len(inputs) - 1), 2.0)
    for _ in range(EXPECTILE_ROUNDS):
        asymmetric = weights * np.where(scores > fitted @ inputs, EXPECTILE, 1 - EXPECTILE)
        weighted = inputs * (asymmetric / asymmetric.sum())
        root = np.linalg.cholesky(weighted @ inputs.T + np.diag(ridge))
        fitted = nnls(root.T, np.linalg.solve(root, weighted @ scores))[0]
    return fitted


def _weigh_faults(calibration: Calibration, impostors: Trials) -> Calibration:
    """No fault may count in a speaker's favour, so no slope is negative."""
    scores = calibration.standardise(impostors.comparison)
    values = qualities(impostors.comparison, list(FAULTS))
    shared = impostors.condition > 0
    usual = values if shared.all() else values[:, ~shared]
    knots = np.array([np.quantile(row, h.quantiles) for row, h in zip(usual, FAULTS.values(), strict=True)])
    excesses = np.maximum(values[:, None] - knots[..., None], 0).reshape(knots.size, -1)

    share = shared.mean()
    boost = max(1.0, SHARED_WEIGHT / (1 - SHARED_WEIGHT) * (1 - share) / (share + 1e-9))
    inputs = np.vstack([excesses, np.ones(len(scores))])
    fitted = _fit_expectile(inputs, scores, np.where(shared, boost, 1.0), len(np.unique(impostors.claimed)))

    faults = []
    for name, own_knots, slopes in zip(FAULTS, knots, fitted[:-1].reshape(knots.shape), strict=True):
        slopes[-1] += (FAULTS[name].steepening - 1) * slopes.sum()
        for knot in np.unique(own_knots):
            if (slope := slopes[own_knots == knot].sum()) > 0:
                faults.append(Fault(name, float(knot), float(slope)))
    if (colouring := impostors.comparison.colouring[~shared | shared.all()]).any():
        faults += [
            Fault("colouring", float(np.quantile(colouring, q)), slope) for q, slope in COLOURING.items()
        ]
    return replace(calibration, faults=tuple(faults), tolerance=TOLERANCE)


def _as_term(calibration: Calibration, name: str) -> Calibration:
    """Make a fault lower the score, and not raise the threshold. It has one knot, and its values end at 1."""
    fault = next((each for each in calibration.faults if each.name == name), None)
    if fault is None:
        return calibration
    return replace(
        calibration,
        faults=tuple(each for each in calibration.faults if each is not fault),
        terms=calibration.terms | {name: Term(-fault.weight, fault.knot, 1.0)},
        offset=calibration.offset + fault.weight * fault.knot,
    )


def _check_separation(scores: Floats, trials: Trials) -> None:
    impostors = scores[~trials.labels]
    if not scores[trials.labels].mean() - impostors.mean() > LEAST_SEPARATION * impostors.std():
        raise TrainingError(
            "Held-out speakers score no higher against their own voiceprints than against others'. "
            "Check the corpus's speaker labels."
        )


def fit_line(calibration: Calibration, trials: Trials) -> Calibration:
    """Stretch and shift a calibration to fit `trials`: a few numbers, which little data can fix."""
    trials = _comparable(trials)
    scores = calibration.standardise(trials.comparison)
    _check_separation(scores, trials)
    slope, intercept = _logistic(scores[None], trials)
    return replace(calibration, slope=float(slope), intercept=float(intercept))


def fit_calibration(start: Calibration, trials: Trials) -> Calibration:
    """A calibration with no threshold yet. `start` names the systems, with the recipe's weights."""
    comparable = _comparable(trials)
    calibration = _weigh_systems(start, comparable)
    calibration = _weigh_qualities(calibration, comparable)
    calibration = _weigh_faults(calibration, trials[~trials.labels])
    # An enrolment that repeats a phrase lifts all its trials, targets too.
    calibration = _as_term(calibration, "phrase")
    return fit_line(calibration, trials)


def error_rates(calibration: Calibration, trials: Trials) -> dict[str, Any]:
    """Error rates at the threshold, with 95% intervals from resampling the speakers."""
    assessment, labels = calibration.assess(trials.comparison), trials.labels
    wrong = (calibration.to_llr(assessment.guarded) >= calibration.threshold) != labels
    rates: dict[str, Any] = {}
    for name, rows in (("false_accepts", ~labels), ("false_rejects", labels)):
        own, errors = trials[rows], wrong[rows]
        draws = resampled(own.claimed, own.actual)
        low, high = np.quantile([w[errors].sum() / w.sum() for w in draws], [0.025, 0.975])
        # With no error seen, resampling shows none either. The rule of three bounds the rate, but it
        # counts independent events, and the trials of one pair of speakers are not.
        interval = [float(low), float(max(high, min(1, 3 / own.speaker_pairs)))]
        rates[name] = {"rate": float(errors.mean()), "interval": interval, "trials": len(errors)}
    return {
        "speakers": len(np.unique(trials.claimed)),
        "eer": equal_error_rate(calibration.to_llr(assessment.score), labels),
        "threshold": calibration.threshold,
        "false_accept_rate": calibration.false_accept_rate,
        **rates,
    }


def fit_limits(calibration: Calibration, trials: Trials) -> Calibration:
    """Refuse tests that are noisier or more damaged than nearly all that were tried."""
    limits = {}
    for name, (best, usable) in LIMITED.items():
        values = getattr(trials.comparison.test, name)
        if best > usable:
            limits[name] = min(float(np.quantile(values, UNSEEN)), usable), best
        else:
            limits[name] = best, max(float(np.quantile(values, 1 - UNSEEN)), usable)
    return replace(calibration, limits=limits)
