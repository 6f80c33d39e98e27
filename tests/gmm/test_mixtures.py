from dataclasses import replace

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture
from systems import adapted_means, as_sklearn, draw, random_mixture

from voxprint.gmm.adaptation import mean_offsets
from voxprint.gmm.em import maximise, split, train_mixture
from voxprint.gmm.mixture import Mixture, expand
from voxprint.gmm.selection import select_gaussians
from voxprint.gmm.statistics import accumulate, group_moments

UBM = random_mixture()
FRAMES = draw(UBM, 2000, shift=0.2)


def train(frames, components, *, history=None, iterations=5, **options):
    def expectation(mixture):
        stats = accumulate(mixture, frames, order=2)
        if history is not None and len(mixture.weights) == components:
            history.append(stats.log_likelihood / stats.frames)
        return stats

    return train_mixture(
        expectation, dimensions=frames.shape[1], components=components, iterations=iterations, **options
    )


@pytest.mark.parametrize("distance", [0, 30])
def test_likelihoods_and_posteriors_are_scikit_learns(distance):
    frames, reference = FRAMES + distance, as_sklearn(UBM)
    densities, totals, likelihoods = UBM.relative_densities(expand(frames))
    np.testing.assert_allclose(likelihoods, reference.score_samples(frames.astype(float)), rtol=1e-5)
    np.testing.assert_allclose(
        densities / totals[:, None],
        reference.predict_proba(frames.astype(float)),
        atol=2e-3 if distance else 2e-5,
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("count", [2000, 3 * UBM.block + 17])
def test_one_em_step_is_scikit_learns(count):
    frames, start = draw(UBM, count, shift=0.2), as_sklearn(UBM)
    reference = GaussianMixture(
        16,
        covariance_type="diag",
        max_iter=1,
        reg_covar=0,
        init_params="random",
        random_state=0,
        weights_init=start.weights_ / start.weights_.sum(),
        means_init=start.means_,
        precisions_init=1 / start.covariances_,
    ).fit(frames.astype(float))
    stats = accumulate(UBM, frames, order=2)
    stepped = maximise(stats, variance_floor=1e-6)
    assert stats.log_likelihood / count == pytest.approx(reference.lower_bound_, rel=1e-5)
    np.testing.assert_allclose(stepped.weights, reference.weights_, atol=1e-5)
    np.testing.assert_allclose(stepped.means, reference.means_, atol=1e-4)
    np.testing.assert_allclose(stepped.variances, reference.covariances_, atol=1e-4)


def test_statistics_of_parts_add_up_to_those_of_the_whole():
    whole = accumulate(UBM, FRAMES, order=2)
    summed = accumulate(UBM, FRAMES[:1], order=2) + accumulate(UBM, FRAMES[1:], order=2)
    np.testing.assert_allclose(summed.moments, whole.moments, atol=2e-3)
    assert (summed.frames, summed.log_likelihood) == (2000, pytest.approx(whole.log_likelihood))


def test_group_moments_are_those_of_each_subset(monkeypatch):
    groups = np.random.default_rng(0).integers(3, size=(2, len(FRAMES)))
    expected = [[accumulate(UBM, FRAMES[row == group]).moments for group in range(3)] for row in groups]
    # Posteriors under NEGLIGIBLE_POSTERIOR are skipped, which moves sums of up to 127 by up to 0.009.
    np.testing.assert_allclose(group_moments(UBM, FRAMES, groups), expected, atol=0.01)
    monkeypatch.setattr("voxprint.gmm.statistics.NEGLIGIBLE_POSTERIOR", 0)
    np.testing.assert_allclose(group_moments(UBM, FRAMES, groups), expected, atol=2e-3)


@pytest.mark.parametrize("components", [2, 6, 8])
def test_em_never_lowers_the_likelihood(components):
    history = []
    mixture = train(FRAMES, components, history=history, iterations=12)
    assert len(mixture.weights) == components
    assert len(history) == 12
    assert np.diff(history).min() > -1e-4
    assert history[-1] > history[0] + 0.01


def test_em_finds_well_separated_gaussians():
    means = np.array([[-9, -7], [-3, -3], [3, 2], [9, 8]], np.float32)
    truth = Mixture(np.array([0.2, 0.3, 0.25, 0.25], np.float32), means, np.full((4, 2), 0.8, np.float32))
    found = train(draw(truth, 8000), 4, iterations=60)
    order = np.argsort(found.means[:, 0])
    for name in ("weights", "means", "variances"):
        np.testing.assert_allclose(getattr(found, name)[order], getattr(truth, name), atol=0.08)


def test_the_seed_decides_the_mixture():
    first, again, other = (train(FRAMES, 8, seed=seed).means for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_repeated_frames_and_a_constant_dimension_stop_at_the_floor():
    frames = np.concatenate([FRAMES[:500], np.full((500, 26), 4, np.float32)])
    frames[:, 3] = 0
    mixture = train(frames, 4, variance_floor=0.05, iterations=15)
    shares = np.delete(mixture.variances, 3, axis=1) / np.delete(frames, 3, axis=1).var(axis=0)
    assert shares.min() == pytest.approx(0.05, rel=1e-3)
    assert np.isfinite(accumulate(mixture, frames).log_likelihood)


def test_a_starved_component_is_replaced_by_half_of_the_heaviest():
    means = UBM.means.copy()
    means[5] += 100
    fed = maximise(accumulate(replace(UBM, means=means), FRAMES, order=2), variance_floor=0.01)
    assert len(fed.weights) == 15
    mended = split(fed, 16, np.random.default_rng(0))
    assert mended.weights.sum() == pytest.approx(1)
    assert mended.weights[-1] == fed.weights.max() / 2
    assert accumulate(mended, FRAMES).counts.min() > 10


def test_too_few_frames_still_give_a_whole_mixture():
    mixture = train(FRAMES[:30], 16)
    assert mixture.means.shape == (16, 26)
    assert np.isfinite(mixture.coefficients).all()


@pytest.mark.parametrize("relevance", [0.5, 4, 16])
def test_map_is_the_textbook_formula(relevance):
    offsets = mean_offsets(UBM, accumulate(UBM, FRAMES[:100]).moments, relevance=relevance)
    np.testing.assert_allclose(
        UBM.means + offsets * UBM.deviations, adapted_means(UBM, FRAMES[:100], relevance), atol=1e-4
    )


@pytest.mark.parametrize(("components", "top"), [(16, 5), (16, 99), (300, 8), (21, 11), (2, 1)])
@pytest.mark.parametrize("scale", [1, 0.24], ids=["negative", "either sign"])
def test_gaussian_selection_has_each_frames_best_gaussians(components, top, scale):
    ubm = random_mixture(components)
    ubm = Mixture(ubm.weights, ubm.means * scale, ubm.variances * scale**2)
    frames = draw(ubm, 1000)
    densities = as_sklearn(ubm)._estimate_weighted_log_prob(frames.astype(float))
    found = select_gaussians(ubm, frames, top)
    components, margins = (np.hstack(pages)[:, : found.top] for pages in (found.components, found.margins))
    listed = np.take_along_axis(densities, components.astype(int), axis=1)
    assert np.array_equal(found.winners, densities.argmax(axis=1))
    np.testing.assert_allclose(np.sort(listed), np.sort(densities)[:, -top:], atol=5e-3)
    np.testing.assert_allclose(found.best[:, None] + margins, listed, atol=1e-3)
