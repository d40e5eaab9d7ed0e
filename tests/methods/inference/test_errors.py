import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from neyman.estimation import named
from neyman.methods.inference.intervals import joint, pointwise
from neyman.methods.inference.moment import Moment, solve
from neyman.methods.inference.variance import Estimates, infer, median
from neyman.methods.scores.partially_linear import regression
from neyman.sample import Column, Sample


def regression_data(seed, n=240, k=3):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 20, (2, n))
    x = rng.normal(size=(n, k)) + rng.normal(size=(n, 1)) + rng.normal(size=(20, k))[groups[0]]
    y = x @ np.linspace(0, 0.3, k) + rng.normal(size=20)[groups[0]] + rng.normal(size=n) * (1 + abs(x[:, 0]))
    return x, y, rng.uniform(0.5, 2, n), groups


def estimates(x, y, w, groups=(), small_sample=False):
    clusters = tuple(Column(f"g{j}", group.astype(float)) for j, group in enumerate(groups))
    sample = Sample(np.arange(len(y)), Column("y", y), clusters=clusters, weights=Column("w", w / w.mean()))
    index = named(*(f"x{j}" for j in range(x.shape[1])))
    return infer(regression(index, y, x, sample.w), sample, small_sample=small_sample)


@given(st.integers(0, 10_000), st.integers(0, 2))
def test_textbook_covariances_match_statsmodels(seed, ways):
    x, y, w, groups = regression_data(seed)
    model = sm.WLS(y, x, w)
    clustered = [model.fit(cov_type="cluster", cov_kwds={"groups": g, "use_correction": False}) for g in groups[:ways]]
    peers = clustered or [model.fit(cov_type="HC0")]
    ours = estimates(x, y, w, groups[:ways])
    assert ours.estimate == pytest.approx(peers[0].params, rel=1e-8)
    assert ours.covariance == pytest.approx(sum(peer.cov_params() for peer in peers), rel=1e-7)


@given(st.integers(0, 10_000))
def test_the_small_sample_rule_is_the_leave_one_cluster_out_jackknife(seed):
    _, y, _, _ = regression_data(seed, k=1)
    x, w, group = (
        np.random.default_rng(seed).choice([-1.0, 1.0], (240, 1)),
        np.tile([1.0, 2.0], 120),
        np.arange(240) // 12,
    )
    ours = estimates(x, y, w, [group], small_sample=True)
    left_out = np.array([sm.WLS(y[group != g], x[group != g], w[group != g]).fit().params[0] for g in set(group)])
    count = len(left_out)
    se = np.sqrt((count - 1) / count * np.sum((left_out - ours.estimate) ** 2))
    (effect,) = pointwise(ours, 0.9)
    assert effect.se == pytest.approx(se)
    assert (effect.ci_low, effect.ci_high) == pytest.approx(stats.t.interval(0.9, count - 1, effect.estimate, se))
    assert effect.p_value == pytest.approx(2 * stats.t.sf(abs(effect.estimate) / se, count - 1))


def test_joint_bands_and_step_down_p_values_match_explicit_cluster_multipliers():
    x, y, w, (group, _) = regression_data(3, k=4)
    ours = joint(estimates(x, y, w, [group]), 0.95, seed=0)
    influence = solve(regression(named(*"abcd"), y, x, w), w).influence
    se = np.array([effect.se for effect in ours])
    draws = abs(np.random.default_rng(1).normal(size=(40_000, 20))[:, group] @ influence) / se
    assert (ours[0].joint_high - ours[0].estimate) / se[0] == pytest.approx(np.quantile(draws.max(1), 0.95), rel=0.02)
    statistics, so_far = np.array([abs(effect.estimate) for effect in ours]) / se, 0
    for j in np.argsort(-statistics):
        so_far = max(so_far, np.mean(draws[:, statistics <= statistics[j]].max(1) >= statistics[j]))
        assert ours[j].p_adjusted == pytest.approx(so_far, abs=0.012)


def test_the_joint_band_of_independent_effects_is_sidaks():
    (first, *_) = joint(Estimates(named(*"abcde"), np.zeros(5), np.eye(5)), 0.95, seed=0)
    assert first.joint_high == pytest.approx(stats.norm.ppf((1 + 0.95 ** (1 / 5)) / 2), rel=0.015)


def test_the_median_over_splits_allows_for_their_spread():
    splits = [Estimates(named("d"), np.array([value]), np.array([[se**2]])) for value, se in [(1, 3), (5, 3), (12, 3)]]
    combined = median(splits)
    assert (combined.estimate[0], combined.se[0]) == pytest.approx((5, 5))


def test_averaging_over_folds_weights_each_fold_equally():
    moment = Moment(named("d"), np.array([[1.0], [1.0], [8.0]]), np.array([[1.0], [3.0], [32.0]]))
    assert solve(moment, np.ones(3)).estimate[0] == pytest.approx(3.6)
    assert solve(moment, np.ones(3), folds=np.array([0, 0, 1])).estimate[0] == pytest.approx(3.0)
