"""The bounds for trends that are not parallel, against linear programs, closed forms and their coverage."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import foldnorm, norm

from neyman import InputError
from neyman.estimation import named
from neyman.methods.did import violations
from neyman.methods.inference import Estimates

EXPOSURE = np.array([1.0, 0.5])
"""Of the mean of two periods after treatment."""


def trends(estimate, covariance):
    index = named(*map(str, range(len(estimate))))
    return violations.Trends(Estimates(index, np.array(estimate, dtype=float), covariance), EXPOSURE, 10**9, 0.95)


def test_the_bounds_are_the_extremes_over_the_allowed_trends(did, cohorts):
    frame = cohorts(times=range(1, 8), firsts=(5, 0), units=16).eval("y = y + (first > 0) * t ** 2 / 10")
    result = did(frame, trend_bounds={"relative": [0, 1.5], "smoothness": [2]})
    table, theta, earlier = result.table("trend_bounds"), result.effects.estimate[0], result.effects.estimate[1:4]
    known = [(value, value) for value in (*earlier, 0)] + [(None, None)] * 3
    first, second = np.diff(np.eye(7), axis=0)[3:], np.diff(np.eye(7), 2, axis=0)
    largest = np.abs(np.diff([*earlier, 0])).max()
    for position, lines, most in ((1, first, 1.5 * largest), (2, second, 2)):
        limits = {"A_ub": np.vstack([lines, -lines]), "b_ub": np.full(2 * len(lines), most), "bounds": known}
        ends = [theta + sign * linprog(-sign * np.repeat([0, 1 / 3], [4, 3]), **limits).fun for sign in (1, -1)]
        assert list(table.loc[position, ["lower_bound", "upper_bound"]]) == pytest.approx(ends)
    assert list(table.loc[0, ["ci_low", "ci_high"]]) == pytest.approx(
        list(result.effects.loc[0, ["ci_low", "ci_high"]])
    )


def test_a_straight_trend_is_removed_however_cohorts_and_periods_lie(did, cohorts):
    frame = cohorts(times=[1, 2, 4, 5, 8, 9, 11], firsts=(5, 9, 0), units=15, noise=1e-6)
    result = did(
        frame.eval("y = y + (first > 0) * t"), anticipation=1, trend_bounds={"relative": [], "smoothness": [0, 0.001]}
    )
    found = result.table("trend_bounds")
    middles = [(found.ci_low + found.ci_high)[0] / 2, (found.lower_bound + found.upper_bound)[1] / 2]
    assert middles == pytest.approx([frame.effect[frame.d == 1].mean()] * 2, abs=1e-4)


def test_with_one_earlier_slope_the_interval_is_a_folded_normals_quantile():
    se, bias = np.sqrt(1 + 1.5**2 * 0.25), 0.3 * (1.5 + 0.5)
    reach = foldnorm.ppf(0.95, bias / se, scale=se)
    assert violations.smooth_interval(trends([4, 1], np.diag([1, 0.25])), 0.3) == pytest.approx(
        (2.5 - reach, 2.5 + reach)
    )


def test_for_a_straight_trend_the_interval_is_that_of_generalised_least_squares():
    root = np.random.default_rng(0).normal(size=(5, 5))
    covariance, estimate = root @ root.T, np.array([3, 0.5, 0.1, 0.9, 0.4])
    x = np.column_stack([np.eye(5)[0], [1.5, 1, 1, 1, 1]])
    variance = np.linalg.inv(x.T @ np.linalg.solve(covariance, x))
    centre = (variance @ x.T @ np.linalg.solve(covariance, estimate))[0]
    expected = norm.interval(0.95, centre, np.sqrt(variance[0, 0]))
    assert violations.smooth_interval(trends(estimate, covariance), 0.0) == pytest.approx(expected, rel=1e-3)


def test_the_breakdown_value_with_known_earlier_trends():
    interval = partial(violations.relative_interval, trends([5, 0.2, -0.4], np.diag([1.0, 0, 0])))
    assert violations.breakdown(interval, 1.0) == pytest.approx((5 - norm.ppf(0.975)) / (1.5 * 0.4), rel=1e-5)
    assert violations.breakdown(partial(violations.relative_interval, trends([1, 0.2], np.eye(2))), 1.0) == 0


@pytest.mark.parametrize(
    ("interval", "slopes"),
    [(violations.relative_interval, [0.2, -1, 1, 1]), (violations.smooth_interval, [-1, 0, 1, 2])],
)
def test_the_intervals_cover_at_the_worst_allowed_trend(interval, slopes):
    """There is no effect. Each period's mean has an error of 0.3."""
    rng, levels = np.random.default_rng(0), np.cumsum([0, *slopes])
    lines = np.vstack([[0, 0, -1, 0.5, 0.5], np.diff(np.eye(5), axis=0)[:2]])
    found = [interval(trends(lines @ rng.normal(levels, 0.3), 0.09 * lines @ lines.T), 1.0) for _ in range(300)]
    assert 0.925 < np.mean([low <= 0 <= high for low, high in found]) < 0.995


def test_they_need_two_periods_before_treatment(did, cohorts):
    with pytest.raises(InputError, match="two periods before treatment"):
        did(cohorts(times=range(1, 4), firsts=(2, 0)), trend_bounds=True)
