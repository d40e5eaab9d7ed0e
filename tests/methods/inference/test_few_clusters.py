from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from neyman.estimation import named
from neyman.methods.inference import Estimates, Moment, infer, joint, median, pointwise, solve, with_errors
from neyman.methods.inference.contrasts import contrasts, ratios
from neyman.methods.inference.jackknife_law import JackknifeLaw
from neyman.methods.inference.reduced_form import ReducedForm
from neyman.methods.inference.variance import effective_clusters
from neyman.methods.scores.partially_linear import regression
from neyman.sample import Column, Sample


def trial(seed, sizes, treated):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    y, d = rng.normal(size=len(sizes))[site] + rng.normal(size=len(site)), 1.0 * (site < treated)
    return Sample(np.arange(len(y)), Column("y", y), (Column("d", d),), clusters=(Column("site", 1.0 * site),))


def difference(sample):
    y, d = (column.values - column.values.mean() for column in (sample.outcome, sample.treatments[0]))
    return infer(regression(named("d"), y, d[:, None], sample.w), sample, small_sample=True)


@pytest.mark.parametrize("count", [4, 12, 90])
def test_the_law_is_that_of_simulated_residuals(count):
    rng = np.random.default_rng(count)
    shares = rng.lognormal(0, 1, count)
    shares /= shares.sum()
    law = JackknifeLaw(shares**2, shares, (1 - shares) ** -2)
    errors = shares * rng.normal(size=(60_000, count))
    variances = (errors - shares * errors.sum(axis=1, keepdims=True)) ** 2 @ law.multipliers
    assert (law.mean, 2 * law.square) == pytest.approx((variances.mean(), variances.var()), rel=0.05)
    tails = 2 * stats.norm.sf(stats.t.ppf(0.975, law.df()) * np.sqrt(variances / law.mean))
    assert tails.mean() == pytest.approx(0.05, abs=0.002)


def test_equal_clusters_have_the_usual_degrees_of_freedom():
    assert JackknifeLaw(np.ones(7), np.full(7, 1 / 7), np.ones(7)).df() == pytest.approx(6)


def test_few_treated_clusters_among_many_get_a_one_sample_t_interval():
    sample = trial(0, [5] * 3000, treated=4)
    means = sample.outcome.values.reshape(-1, 5).mean(axis=1)
    (effect,) = pointwise(difference(sample), 0.95)
    expected = stats.ttest_ind(means[:4], means[4:], equal_var=False)
    assert (effect.ci_low, effect.ci_high) == pytest.approx(tuple(expected.confidence_interval()), rel=0.01)
    assert (effect.df, effect.p_value) == pytest.approx((3, expected.pvalue), rel=0.01)


def test_many_equal_clusters_keep_the_jackknife_to_the_bit():
    found = difference(trial(0, [5] * 60, treated=30))
    assert (found.df, found.effective_df, found.skew) == (59, None, None)
    assert "df" not in pointwise(found, 0.95)[0].to_dict()


@pytest.mark.parametrize(("clusters", "treated"), [(5, 2), (30, 3), (30, 4), (12, 6)])
def test_unequal_clusters_are_covered(clusters, treated):
    sizes = np.ceil(8 * np.random.default_rng(1).lognormal(0, 1, (300, clusters))).astype(int)
    effects = [pointwise(difference(trial(seed, one, treated)), 0.95)[0] for seed, one in enumerate(sizes)]
    assert sum(effect.p_value < 0.05 for effect in effects) <= 22
    assert all((effect.p_value < 0.05) != (effect.ci_low <= 0 <= effect.ci_high) for effect in effects)


def test_the_order_of_rows_and_the_labels_of_clusters_do_not_matter():
    sample = trial(0, np.arange(3, 15), treated=3)
    other = sample.take(np.random.default_rng(0).permutation(sample.n))
    other = replace(other, clusters=(Column("site", 40 - 3 * other.clusters[0].values),))
    first, second = difference(sample), difference(other)
    assert (second.df, second.se[0]) == pytest.approx((first.df, first.se[0]))


def test_a_score_without_treatments_shows_its_arms_or_names_them():
    sample = trial(0, [1] * 40, treated=3)
    y, d = sample.outcome.values, sample.treatments[0].values
    offset = d * (y - y[3:].mean()) - (1 - d) * (y - y[3:].mean()) * 3 / 37
    solution, bare = solve(Moment(named("d"), d[:, None], offset[:, None]), sample.w), replace(sample, treatments=())
    told = replace(solution, compared=(1 - d)[:, None])
    found = [with_errors(one, bare, small_sample=True).df for one in (solution, told)]
    assert 2 < found[0] == found[1] < 2.4


def test_pairs_of_clusters_get_the_paired_t_interval():
    sample = trial(0, [5] * 16, treated=8)
    pair, y, d = sample.clusters[0].codes % 8, sample.outcome.values, sample.treatments[0].values
    within = y - np.bincount(pair, y)[pair] / 10
    sample = replace(sample, fixed_effects=(Column("pair", 1.0 * pair),))
    found = infer(regression(named("d"), within, d[:, None] - 0.5, sample.w), sample, small_sample=True)
    expected = stats.ttest_rel(*y.reshape(2, 8, 5).mean(axis=2))
    assert pointwise(found, 0.95)[0].p_value == pytest.approx(expected.pvalue)


def test_the_effective_number_does_not_follow_the_first_stage():
    sample, rng = trial(0, [20] * 30, treated=15), np.random.default_rng(1)
    z, noise = rng.normal(size=(2, sample.n))
    sample, counts = replace(sample, instruments=(Column("z", z),)), []
    for strength in (0.01, 5.0):
        moment = Moment(named("d"), (z * (strength * z + noise))[:, None], (z * sample.outcome.values)[:, None])
        counts.append(effective_clusters(solve(moment, sample.w), sample.clusters[0], sample))
    assert 25 < counts[0] == counts[1]


@pytest.mark.parametrize("skew", [None, np.array([[0.05, 0.3], [0.0, 0.0]])])
@pytest.mark.parametrize("first_stage", [0.1, 2.0])
def test_the_anderson_rubin_set_holds_the_values_that_its_test_accepts(first_stage, skew):
    covariance = np.array([[0.04, 0.01], [0.01, 0.02]])
    form = ReducedForm(Estimates(named("y", "d"), np.array([1.0, first_stage]), covariance, 4.0, skew=skew))
    pieces = form.confidence_set(0.95)
    for theta in np.linspace(-30, 30, 301):
        assert any(low <= theta <= high for low, high in pieces) == (form.p_value(np.array([theta])) >= 0.05)


def several(df):
    return Estimates(named(*"abc"), np.array([9.0, 2.0, 1.0]), np.eye(3), min(df), effective_df=np.array(df))


def test_derived_estimates_and_medians_keep_their_degrees_of_freedom():
    found = several([3.0, 8.0, 20.0])
    assert contrasts(found, named("b - c"), np.array([[0.0, 1, -1]])).df == 8
    assert ratios(found, [2], [0]).df == 3
    assert median([found, several([4.0, 9, 20]), several([9.0, 9, 20])]).effective_df.tolist() == [4, 9, 20]


def test_the_joint_band_is_bonferronis_with_each_effects_own_degrees_of_freedom():
    effects = joint(several([3.0, 8.0, 20.0]), 0.95, seed=0)
    assert [one.joint_high - one.estimate for one in effects] == pytest.approx(stats.t.isf(0.025 / 3, [3, 8, 20]))
    assert effects[0].p_adjusted == pytest.approx(6 * stats.t.sf(9, 3))
