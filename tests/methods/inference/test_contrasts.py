"""Functions of estimates, against statsmodels, closed forms and finite differences."""

import numpy as np
import pytest
import statsmodels.api as sm

from neyman.estimation import named
from neyman.methods.inference import Moment, infer, median
from neyman.methods.inference.contrasts import contrasts, logarithms, ratios
from neyman.methods.scores.partially_linear import regression
from neyman.sample import Column, Sample

N = 240
RNG = np.random.default_rng(0)
GROUP = RNG.integers(20, size=N)
VALUES = np.array([5.0, 3.0, 8.0]) + RNG.normal(size=(N, 3)) + RNG.normal(size=(N, 1)) + RNG.normal(size=(20, 3))[GROUP]
W = RNG.uniform(0.5, 2, N)
SAMPLE = Sample(
    np.arange(N), Column("y", VALUES[:, 0]), clusters=(Column("g", 1.0 * GROUP),), weights=Column("w", W / W.mean())
)
WEIGHTS = np.array([[1.0, -1.0, 0.0], [0.5, 0.5, -2.0]])
FUNCTIONS = {
    "contrasts": (lambda found: contrasts(found, named("u", "v"), WEIGHTS), lambda m: WEIGHTS @ m),
    "ratios": (lambda found: ratios(found, [2, 0], [1, 1]), lambda m: np.array([m[2] / m[1], m[0] / m[1]])),
    "logarithms": (logarithms, np.log),
    "log ratio": (lambda found: logarithms(ratios(found, range(1), range(2, 3))), lambda m: np.log([m[0] / m[2]])),
}
"""Each as a function of estimates, and of plain numbers."""


def means(small_sample=False):
    return infer(Moment(named(*"abc"), np.ones((N, 3)), VALUES), SAMPLE, small_sample=small_sample)


def test_contrasts_of_coefficients_match_statsmodels():
    y = VALUES @ [1.0, 0.5, 0.0] + np.sin(np.arange(N)) * VALUES[:, 0]
    found = infer(regression(named(*"abc"), y, VALUES, SAMPLE.w), SAMPLE, small_sample=False)
    ours = contrasts(found, named("u", "v"), WEIGHTS)
    peer = sm.WLS(y, VALUES, W).fit(cov_type="cluster", cov_kwds={"groups": GROUP, "use_correction": False})
    np.testing.assert_allclose(ours.estimate, peer.t_test(WEIGHTS).effect)
    np.testing.assert_allclose(ours.covariance, peer.cov_params(r_matrix=WEIGHTS))
    assert ours.index == named("u", "v")


def test_a_ratio_of_means_has_the_error_of_the_survey_ratio_estimator():
    ours, (_, below, above) = ratios(means(), [2], [1]), VALUES.T
    ratio = (W @ above) / (W @ below)
    se = np.linalg.norm(np.bincount(GROUP, W * (above - ratio * below))) / (W @ below)
    assert [ours.estimate[0], ours.se[0]] == pytest.approx([ratio, se])
    assert ours.index == named("c")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_influence_values_are_the_derivatives_in_each_rows_weight(name):
    derive, function = FUNCTIONS[name]

    def reweighted(change):
        return function(np.average(VALUES, axis=0, weights=W * (1 + change)))

    ours = derive(means())
    np.testing.assert_allclose(ours.estimate, reweighted(0))
    slopes = [(reweighted(step) - reweighted(-step)) / 2e-4 for step in 1e-4 * np.eye(N)]
    np.testing.assert_allclose(ours.influence, slopes, atol=1e-9)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_influence_values_reproduce_the_covariance(name):
    ours = FUNCTIONS[name][0](means())
    by_cluster = np.eye(20)[GROUP].T @ ours.influence
    np.testing.assert_allclose(ours.covariance, by_cluster.T @ by_cluster)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_median_over_splits_keeps_its_degrees_of_freedom_and_needs_no_influence_values(name):
    derive, one = FUNCTIONS[name][0], means(small_sample=True)
    ours = derive(median([one, one]))
    assert (ours.influence, ours.df) == (None, 19)
    np.testing.assert_allclose(ours.covariance, derive(one).covariance)
