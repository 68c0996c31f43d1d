"""The Gaussian generator. Limits are five standard errors, unless they say otherwise."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from tinyde_hls.golden.noise import normal_codes
from tinyde_hls.ir.noise import layer_key

SHAPE = (8, 128, 16, 16, 16)


def noise(seed=0, layer="conv", first=0, shape=SHAPE):
    return normal_codes(layer_key(seed, layer), first, shape) / 16


@pytest.fixture(scope="module")
def values():
    return noise()


def assert_unrelated(one, other):
    for change in (np.positive, np.abs):
        correlation = np.corrcoef(change(one).ravel(), change(other).ravel())[0, 1]
        assert abs(correlation) < 5 / np.sqrt(one.size)


def test_moments(values):
    error = 5 / np.sqrt(values.size)
    assert abs(values.mean()) < error
    assert abs(values.var() - 1) < np.sqrt(2) * error
    assert abs(stats.skew(values, None)) < np.sqrt(6) * error
    assert abs(stats.kurtosis(values, None)) < np.sqrt(24) * error


@pytest.mark.parametrize("sigmas", [1, 2, 3, 4, 4.5])
@pytest.mark.parametrize("side", [1, -1])
def test_tails(values, sigmas, side):
    expected = values.size * stats.norm.sf(sigmas + 1 / 32)
    # The table's steps are a sixteenth of an octave of probability.
    limit = 5 * np.sqrt(expected) + expected / 32
    assert abs(np.count_nonzero(side * values > sigmas) - expected) < limit


def test_samples_are_independent(values):
    for one, other in combinations(values, 2):
        assert_unrelated(one, other)
    cells = np.histogram2d(*stats.norm.cdf(values[:2].reshape(2, -1)), bins=8)[0]
    assert stats.chi2_contingency(cells).pvalue > 1e-4


@pytest.mark.parametrize("axis", [1, 2, 3, 4], ids=["inputs", "rows", "columns", "channels"])
def test_neighbours_are_independent(values, axis):
    along = np.moveaxis(values, axis, 0)
    assert_unrelated(along[:-1], along[1:])


def test_one_place_is_gaussian_and_unrelated_over_the_inputs():
    series = noise(shape=(2, 100_000, 1, 1, 1)).reshape(2, -1)
    assert series[0].var() == pytest.approx(1, abs=5 * np.sqrt(2 / 100_000))
    assert_unrelated(series[0], series[1])
    for lag in (1, 2, 3, 64, 1024):
        assert_unrelated(series[0, lag:], series[0, :-lag])


def test_seeds_and_layers_are_independent(values):
    assert_unrelated(values, noise(seed=1))
    assert_unrelated(values, noise(layer="conv2"))


def test_the_count_of_inputs_decides_and_wraps_as_the_kernel_s_does(values):
    for first in (5, 2**32 + 5):
        assert np.array_equal(noise(first=first, shape=(8, 2, 16, 16, 16)), values[:, 5:7])
