"""Calibration and thresholds, on simulated trials whose true ratios are known."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import norm

from voxprint import TrainingError
from voxprint.calibration.calibration import Calibration
from voxprint.calibration.fitting import across_sessions, error_rates, fit_calibration, fit_line
from voxprint.calibration.thresholds import choose_threshold, min_llr_threshold, model_threshold
from voxprint.calibration.trials import Trials
from voxprint.systems.band import Comparison
from voxprint.systems.measures import Measures

START, ONE_PERCENT = Calibration({"main": 1.0}), 0.01


def simulate(speakers, seed, *, gap=3.0, lift=0.0, each=4):
    """Impostors score N(0, 1), partly by their pair, targets N(gap, 1). Overlap lifts both."""
    rng = np.random.default_rng(seed)
    claimed, actual = np.indices((speakers, speakers)).reshape(2, -1).repeat(each, axis=1)
    pairs = rng.standard_normal((speakers, speakers))
    shared = (np.triu(pairs) + np.triu(pairs, 1).T)[claimed, actual]
    overlap, zeros = rng.random(speakers)[claimed], np.zeros(len(claimed))
    scores = 0.6 * shared + 0.8 * rng.standard_normal(len(claimed)) + gap * (claimed == actual)
    measures = Measures(*[zeros] * len(Measures._fields))
    comparison = Comparison(
        {"main": scores + lift * overlap}, overlap, zeros.copy(), zeros, measures, measures
    )
    return Trials(comparison, claimed, actual, (actual - claimed) % speakers, zeros.astype(int), zeros == 0)


def test_calibration_recovers_the_true_ratio():
    trials = simulate(250, 0, lift=2.0)
    scores = simulate(250, 0).comparison.scores["main"]
    true = norm.logpdf(scores, 3) - norm.logpdf(scores)
    near_threshold = np.abs(true) < 4
    assert np.abs(fit_calibration(START, trials).llr(trials.comparison) - true)[near_threshold].mean() < 0.25


def test_a_higher_score_counts_for_the_speaker_even_if_a_quality_tells_the_labels():
    trials = simulate(30, 0, gap=0.0)
    overlap, scores = trials.comparison.overlap, trials.comparison.scores["main"]
    overlap[:] = np.random.default_rng(0).standard_normal(len(overlap)) + 2 * trials.labels
    scores[:] = 0.3 * scores + overlap - 1.2 * trials.labels
    two = replace(trials[np.zeros(2, int)].comparison, scores={"main": np.array([0.0, 1.0])})
    lower, higher = fit_calibration(START, trials).llr(two)
    assert higher > lower


def test_qualities_outside_the_fitted_range_never_help():
    trials = simulate(100, 1, lift=2.0)
    calibration = fit_calibration(START, trials)
    term = calibration.terms["overlap"]
    four = replace(trials[np.zeros(4, int)].comparison, overlap=np.array([-50, term.low, term.high, 50]))
    far_below, lowest, highest, far_above = calibration.llr(four)
    assert far_below == pytest.approx(lowest)
    assert far_above < highest < lowest


@pytest.mark.parametrize("speakers", [8, 15, 40])
def test_a_threshold_from_few_speakers_holds_for_new_ones(speakers):
    stretched, rates = replace(START, slope=10.0), []  # so that the least threshold plays no part
    for seed in range(30):
        rates.append(
            norm.sf(choose_threshold(stretched, simulate(speakers, seed), ONE_PERCENT).threshold / 10)
        )
    assert np.mean(np.array(rates) <= 0.01) >= 0.8
    assert max(rates) < 0.025
    assert np.median(rates) > 0.001  # strict, not useless


def test_the_least_threshold_holds_whatever_the_separation():
    gaps = np.linspace(0.2, 8, 400)
    false_accepts = norm.sf(min_llr_threshold(0.01), -(gaps**2) / 2, gaps)
    assert false_accepts.max() == pytest.approx(0.01, rel=1e-3)


def test_a_small_hard_population_sets_the_threshold():
    trials = simulate(300, 2)
    hard = trials.comparison.overlap > 0.93
    trials.comparison.scores["main"][hard] *= 2.5
    calibration = choose_threshold(fit_calibration(START, trials), trials, ONE_PERCENT)
    impostors = calibration.llr(trials[hard & ~trials.labels].comparison)
    assert np.mean(impostors >= calibration.threshold) < 0.025


@pytest.mark.parametrize("gap", [2.0, 5.0])
def test_a_lower_rate_raises_the_threshold_far_enough(gap):
    trials = simulate(200, 6, gap=gap)
    calibration = choose_threshold(fit_calibration(START, trials), trials, ONE_PERCENT)
    impostors = calibration.llr(trials[~trials.labels].comparison)
    assert np.mean(impostors >= model_threshold(calibration, 0.001)) <= 0.001
    assert model_threshold(calibration, 0.05) == calibration.threshold


def test_refitting_the_line_undoes_a_stretch():
    calibration, trials = fit_calibration(START, simulate(200, 3)), simulate(200, 4)
    expected = calibration.llr(trials.comparison)
    trials.comparison.scores["main"][:] = 2 * trials.comparison.scores["main"] + 1
    found = fit_line(calibration, trials).llr(trials.comparison)
    assert np.abs(found - expected)[np.abs(expected) < 4].mean() < 0.4


@pytest.mark.parametrize(("with_two_sessions", "left"), [(30, 30), (5, 60)])
def test_targets_within_a_session_count_only_when_others_are_too_few(with_two_sessions, left):
    trials = simulate(60, 7, each=1)
    trials.apart[trials.labels & (trials.claimed >= with_two_sessions)] = False
    assert across_sessions(trials).labels.sum() == left


def shared_fault(seed):
    """A tenth of the trials share a fault, which lifts and scatters their scores by its size."""
    trials, rng = simulate(200, seed), np.random.default_rng(seed)
    trials.condition[:] = rng.random(len(trials.claimed)) < 0.1
    size = rng.uniform(0, 4, len(trials.claimed)) * trials.condition
    trials.comparison.control[:] = size + rng.normal(0, 0.3, len(size))
    trials.comparison.scores["main"][:] += size * (1 + 0.2 * rng.standard_normal(len(size)))
    return trials, size


def test_a_shared_fault_lets_no_more_strangers_in_and_leaves_clean_ratios_alone():
    trials, _ = shared_fault(8)
    calibration = choose_threshold(fit_calibration(START, trials), trials, ONE_PERCENT)
    trials, size = shared_fault(9)
    accepted = calibration.guarded_llr(trials.comparison) >= calibration.threshold
    for low in range(4):
        assert accepted[~trials.labels & (size > low) & (size <= low + 1)].mean() <= 0.015
    unguarded = replace(calibration, faults=()).llr(trials.comparison)
    # Targets and the most lifted impostors both score about 3, and the threshold lies above that. So fewer
    # than half of either can pass: 12% and 29% do.
    assert (unguarded[~trials.labels & (size > 3)] >= calibration.threshold).mean() > 0.2
    assert np.mean(np.isclose(calibration.llr(trials.comparison), unguarded)[size == 0]) > 0.99
    assert accepted[trials.labels & (size == 0)].mean() > 0.05  # not by refusing everyone


@pytest.mark.parametrize("each", [1, 100])
def test_more_trials_of_the_same_speakers_do_not_narrow_the_interval_of_no_errors(each):
    rates = error_rates(replace(START, threshold=10.0), simulate(10, 0, gap=20.0, each=each))
    assert rates["false_accepts"]["interval"] == pytest.approx([0, 3 / 90])
    assert rates["false_rejects"]["interval"] == pytest.approx([0, 3 / 10])


def test_labels_that_mean_nothing_are_refused():
    with pytest.raises(TrainingError, match="speaker labels"):
        fit_calibration(START, simulate(100, 5, gap=-0.5))
