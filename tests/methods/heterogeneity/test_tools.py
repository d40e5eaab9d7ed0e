"""The tools against least squares, brute force and known truths."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from neyman.errors import InputError
from neyman.estimation import named
from neyman.methods.heterogeneity import ranking
from neyman.methods.heterogeneity.groups import round_between
from neyman.methods.heterogeneity.policy import best_rule
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.inference.moment import Moment
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample


@pytest.fixture(scope="module")
def frame(confounded):
    frame = confounded(1500)
    frame["y"] += frame.d * frame.x3
    return frame.assign(site=np.arange(1500) % 50, kind=np.array(["a", "b", "c"])[np.arange(1500) % 3])


def test_group_effects_and_projection_of_ate_are_regressions_of_its_scores(quick, frame):
    keys = {"groups": "kind", "projection": ["x3", "kind"], "cluster": "site", "small_sample": False}
    result = quick(frame, method="ate", **keys)
    data = frame.assign(score=result.influence["d"] + result.effects.estimate[0])
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": frame.site, "use_correction": False}}
    for table, formula, terms in (("groups", "0 + kind", [0, 1, 2]), ("projection", "kind + x3", [3, 1, 2])):
        fit = smf.ols(f"score ~ {formula}", data).fit(**errors)
        np.testing.assert_allclose(result.table(table)[["estimate", "se"]].T, np.array([fit.params, fit.bse])[:, terms])
    groups = result.table("groups")
    assert (groups.joint_low < groups.ci_low).all() and "heterogeneity" not in result.findings.sections


def test_the_projection_of_plr_is_residual_on_residual(quick, frame):
    result = quick(frame, projection="x3", small_sample=False)
    data = frame.assign(y=frame.y - result.predictions.outcome, d=frame.d - result.predictions.treatment)
    fit = smf.ols("y ~ 0 + d + d:x3", data).fit(cov_type="HC0")
    np.testing.assert_allclose(
        result.table("projection")[["estimate", "se"]].T[0], [fit.params["d:x3"], fit.bse["d:x3"]]
    )


@pytest.mark.parametrize("method", ["ate", "plr"])
def test_modifiers_bring_the_held_out_tools_and_leave_the_estimate_alone(quick, frame, method):
    result = quick(frame, method=method, modifiers=["x2", "x3"], cost=1.0, repeats=2)
    pd.testing.assert_frame_equal(result.effects, quick(frame, method=method, repeats=2).effects)
    assert result.diagnostics["heterogeneous"] and "There is evidence" in repr(result)
    assert result.table("sorted_groups").estimate[:5].is_monotonic_decreasing
    # Treating the rows with x3 > 0 gains E[max(x3, 0)] = 0.4 over either uniform policy.
    np.testing.assert_allclose(result.table("policy").estimate, 0.4, atol=0.2)
    assert "x3" in result.findings.sections["policy"].listing


def test_a_group_with_an_empty_arm_gets_no_estimate(quick, frame):
    groups = quick(frame.assign(g=(frame.index < 30) & (frame.d == 1)), method="ate", groups="g").table("groups")
    assert groups.estimate.notna().tolist() == [True, False]


def test_the_outcome_is_no_group(quick, frame):
    with pytest.raises(InputError, match="'y' is the outcome"):
        quick(frame, groups="y")


def ranked(n, effect, seed):
    """Scores whose effect is `effect` times a uniform u, ranked by u itself."""
    rng = np.random.default_rng(seed)
    u, ones = rng.random(n), np.ones(n)
    sample = Sample(np.arange(n), Column("y", u), (Column("d", rng.integers(2, size=n) * 1.0),))
    moment = Moment(named("d"), ones[:, None], (effect * u + rng.normal(size=n))[:, None])
    options = AnalysisOptions(outcome="y", treatment="d", controls=[])
    return Scores(sample, [moment], options), ranking.Ranking(np.arange(n) % 5, effect * u if effect else u, ones, 0)


def test_rank_weighted_effects_match_their_integrals():
    """With τ = 2u, TOC(q) = 1 − q, whose area is 1/2; the Qini curve's is 1/6."""
    scores, order = ranked(100_000, 2.0, 0)
    rate = ranking.rate(scores, order)
    np.testing.assert_allclose([one.estimate for one in rate.areas], [1 / 2, 1 / 6], atol=0.012)
    np.testing.assert_allclose([one.estimate for one in rate.curve], 1 - ranking.SHARES, atol=0.03)
    assert ranking.verdict(scores, order).slopes[1].estimate == pytest.approx(1, abs=0.02)


def test_under_a_constant_effect_the_statistics_are_standard_normal():
    tables = [
        [*ranking.rate(*case).areas, ranking.verdict(*case).slopes[0]]
        for case in (ranked(400, 0.0, seed) for seed in range(200))
    ]
    z = np.array([[one.estimate / one.se for one in table] for table in tables])
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=0.2)
    np.testing.assert_allclose(z.std(axis=0), 1, atol=0.13)


@given(st.integers(0, 999))
def test_the_policy_tree_is_the_best_of_depth_two(seed):
    rng = np.random.default_rng(seed)
    bins, reward = rng.integers(4, size=(60, 3)).astype(np.int8), rng.normal(size=60)
    lefts = [bins[:, column] <= cut for column, cut in product(range(3), range(4))]

    def best(rows, depth):
        if not depth:
            return max(reward[rows].sum(), 0)
        return max(best(rows & left, depth - 1) + best(rows & ~left, depth - 1) for left in lefts)

    def value(fork, rows):
        if fork is None:
            return best(rows, 0)
        left = bins[:, fork.view] <= fork.cut
        return value(fork.left, rows & left) + value(fork.right, rows & ~left)

    assert value(best_rule(bins, reward), np.ones(60, bool)) == pytest.approx(best(np.ones(60, bool), 2))


@given(st.floats(-1e15, 1e15), st.floats(1e-9, 1e9))
def test_a_printed_threshold_divides_the_rows_as_the_tree_does(low, gap):
    high = max(low + gap, np.nextafter(low, np.inf))
    assert low <= round_between(low, high) < high


def test_a_rare_mark_before_the_deciding_column_leaves_the_rule_intact():
    rng = np.random.default_rng(0)
    bins = np.column_stack([rng.random(2000) < 0.02, rng.random(2000) < 0.5]).astype(np.uint8)
    rules = [best_rule(bins, 2.0 * bins[:, 1] - 1 + rng.normal(size=2000)) for _ in range(5)]
    assert all(rule is not None for rule in rules)


@pytest.fixture(scope="module")
def absorbed():
    """A panel in which the effect is 2z, z is constant within units, and nobody in the north is treated."""
    rng = np.random.default_rng(0)
    unit, period = np.divmod(np.arange(1800), 6)
    frame = pd.DataFrame({"unit": unit, "period": period, "x": rng.normal(size=1800), "z": rng.normal(size=300)[unit]})
    frame["region"] = np.where(unit < 60, "north", "south")
    frame["d"] = 1 * ((unit >= 60) & (period > rng.integers(6, size=300)[unit]))
    return frame.assign(y=2 * frame.z * frame.d + frame.x + rng.normal(size=1800))


def test_fixed_effects_leave_groups_and_modifiers_as_they_were(quick, absorbed):
    keys = {"controls": ["x", "z"], "fixed_effects": ["unit", "period"], "cluster": "unit"}
    result = quick(absorbed, **keys, groups="region", heterogeneity=True)
    assert result.table("groups")["estimate"].isna().tolist() == [True, False]
    assert result.table("projection").set_index("column").estimate["z"] == pytest.approx(2, abs=0.3)


def test_a_projection_does_not_name_a_label_that_one_row_holds(quick, confounded):
    frame = confounded().assign(job=["clerk", "cook"] * 199 + ["clerk", "Mayor"])
    text = quick(frame, projection="job").findings.sections["projection"].text
    assert "a level of job" in text and "Mayor" not in text
