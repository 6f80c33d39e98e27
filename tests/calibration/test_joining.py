import numpy as np
import pytest

from voxprint.calibration.calibration import Calibration
from voxprint.calibration.joining import join_system
from voxprint.calibration.trials import Trials
from voxprint.systems.band import Comparison
from voxprint.systems.measures import Measures

OLD = Calibration({"gmm": 1.0}, offset=-0.3, gains=(0.8, 0.0))


def trials(separation, count=20_000):
    """The network's scores are cosines: far from zero, and close together."""
    rng, zeros = np.random.default_rng(0), np.zeros(count)
    actual = (np.arange(count) % 10 > 0).astype(int)
    gmm, network = rng.standard_normal((2, count)) + np.outer([3, separation], actual == 0)
    measures = Measures(*[zeros] * len(Measures._fields))
    comparison = Comparison(
        {"gmm": gmm, "network": 0.6 + 0.05 * network}, zeros, zeros, zeros, measures, measures
    )
    return Trials.of(comparison, zeros.astype(int), actual, 1, 0, True)


def test_a_good_system_lifts_targets_and_leaves_impostors_where_they_were():
    tried = trials(separation=5)
    before, after = (each.standardise(tried.comparison) for each in (OLD, join_system(OLD, "network", tried)))
    assert after[~tried.labels].mean() == pytest.approx(before[~tried.labels].mean(), abs=1e-6)
    assert after[~tried.labels].std() == pytest.approx(before[~tried.labels].std())
    assert after[tried.labels].mean() > before[tried.labels].mean() + 2


def test_a_useless_system_gets_no_weight():
    assert join_system(OLD, "network", trials(separation=0)).fusion == pytest.approx({"gmm": 1, "network": 0})
