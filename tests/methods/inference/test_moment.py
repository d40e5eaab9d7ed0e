"""Scores that are not linear in θ, against statsmodels and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from neyman import InputError
from neyman.estimation import Index
from neyman.methods.inference import infer
from neyman.methods.inference.moment import at_root
from neyman.sample import Column, Sample

N = 600
GROUP = np.arange(N) // 12


def sample_of(y, weighted, clustered):
    w = np.random.default_rng(1).uniform(0.2, 3, N) if weighted else np.ones(N)
    clusters = (Column("g", 1.0 * GROUP),) if clustered else ()
    return Sample(np.arange(N), Column("y", y), clusters=clusters, weights=Column("w", w / w.mean()))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_smooth_score_gives_the_poisson_regression_and_its_sandwich(weighted, clustered):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N) + rng.normal(size=N)[GROUP]
    y = 1.0 * rng.poisson(np.exp(0.4 * x + 0.3 * rng.normal(size=N)[GROUP]))
    sample = sample_of(y, weighted, clustered)
    moment = at_root(Index("x"), lambda b: x * (y - np.exp(b * x)), lambda b: x**2 * np.exp(b * x), (-2, 2), sample.w)
    ours = infer(moment, sample, small_sample=False)
    errors = {"groups": GROUP if clustered else np.arange(N), "use_correction": False}
    model = sm.GLM(y, x, sm.families.Poisson(), var_weights=sample.w)
    peer = model.fit(cov_type="cluster", cov_kwds=errors, tol=1e-13)
    assert [ours.estimate[0], ours.se[0]] == pytest.approx([peer.params[0], peer.bse[0]], rel=1e-7)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_step_score_gives_the_weighted_quantile_and_woodruffs_error(weighted, clustered):
    """That error is the one of the share below the quantile, over the density there."""
    rng, share = np.random.default_rng(0), 0.3125
    y = (rng.normal(size=N) + rng.normal(size=N)[GROUP]) / np.sqrt(2)
    sample = sample_of(y, weighted, clustered)
    moment = at_root(Index("q"), lambda q: share - (y <= q), lambda q: np.full(N, stats.norm.pdf(q)), (-5, 5), sample.w)
    ours = infer(moment, sample, small_sample=False)
    quantile = np.quantile(y, share, weights=sample.w, method="inverted_cdf")
    assert ours.estimate[0] == pytest.approx(quantile, abs=1e-10)

    errors = {"groups": GROUP if clustered else np.arange(N), "use_correction": False}
    either_side = [
        sm.WLS(1.0 * below, np.ones(N), sample.w).fit(cov_type="cluster", cov_kwds=errors).bse[0]
        for below in (y < quantile, y <= quantile)
    ]
    assert ours.se[0] * stats.norm.pdf(quantile) in [pytest.approx(se, rel=1e-8) for se in either_side]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_root_does_not_depend_on_the_units(scale):
    y = scale * np.random.default_rng(0).lognormal(size=N)
    moment = at_root(Index("m"), lambda m: np.log(y / m), lambda m: np.full(N, 1 / m), (y.min(), y.max()), np.ones(N))
    ours = infer(moment, sample_of(y, False, False), small_sample=False)
    assert ours.estimate[0] / stats.gmean(y) == pytest.approx(1, rel=1e-10)
    assert ours.se[0] / stats.gmean(y) == pytest.approx(np.log(y).std() / np.sqrt(N))


@pytest.mark.parametrize("y", [np.array([3.0, 4.0]), np.array([-3.0, -4.0]), np.array([0.5, np.nan])])
def test_a_bracket_with_no_root_is_refused(y):
    with pytest.raises(InputError, match="'mean' has no root between -1 and 2"):
        at_root(Index("mean"), lambda mean: y - mean, lambda _: np.ones(2), (-1, 2), np.ones(2))


def test_a_bracket_with_no_root_is_refused_however_small_the_score():
    with pytest.raises(InputError, match="no root"):
        at_root(Index("mean"), lambda mean: 1e-200 * (np.array([3.0]) - mean), np.atleast_1d, (-1, 2), np.ones(1))
