import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from neyman import InputError
from neyman.evidence.cross_fitting import Estimators
from neyman.flows.matching_and_weighting import MATCHING
from neyman.methods.matching.neighbours import nearest
from neyman.sample import Column, Sample

CASES = ["nsw_propensity", "cps_propensity", "cps_propensity_tight_ties", "cps_covariates_4", "nsw_covariates_hetero"]


@pytest.mark.parametrize("name", CASES)
def test_reference_cases(reference, quick, name):
    case = reference.cases[f"match_{name}"]
    spec, expected = case["spec"], case["expected"]
    keys = ("rows", "outcome", "treatment", "controls", "estimand", "neighbours", "variance_neighbours")
    result = quick(
        reference.frame("lalonde"),
        **{key: spec[key] for key in keys},
        method="matching",
        match_on=spec["match_on"].split()[-1],
        tie_tolerance=spec["tie_tolerance"],
        bias_correction=False,
        small_sample=False,
    )
    assert list(result.effects.loc[0, ["estimate", "se"]]) == pytest.approx(
        [expected["estimate"], expected["se"]], rel=1e-6
    )
    assert result.diagnostics["matched_pairs"] == expected["matched_pairs"]
    assert result.diagnostics["distinct_matches"] == expected["distinct_controls"]


@given(
    st.integers(0, 10_000),
    st.integers(1, 3),
    st.integers(1, 5),
    st.sampled_from([0, 1.5]),
    st.sampled_from([None, 1.2]),
)
def test_neighbours_are_those_of_a_full_search(seed, columns, count, tolerance, caliper):
    rng = np.random.default_rng(seed)
    seeking, pool = (1.0 * rng.integers(6, size=(rows, columns)) for rows in (15, 25))
    squares = ((seeking[:, None] - pool) ** 2).sum(axis=2)
    linked = (squares <= np.sort(squares)[:, [count - 1]] + tolerance) & (squares <= (caliper or 99) ** 2)
    weights = linked / linked.sum(axis=1, keepdims=True).clip(1)
    found = nearest(seeking, pool, count, tolerance, caliper)
    np.testing.assert_allclose(found.mean(np.eye(25)), weights)
    np.testing.assert_allclose(found.usage(2), (weights**2).sum(axis=0))


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_errors_allow_for_the_estimated_propensity(estimand):
    """x2 moves only the outcome, so estimating its coefficient removes much of the variance."""
    found = []
    for rng in map(np.random.default_rng, range(120)):
        x = rng.normal(size=(2, 400))
        d = 1.0 * (rng.random(400) < expit(x[0] / 2))
        y = x[0] + 3 * x[1] + d * (1 + x[1]) + rng.normal(size=400)
        controls = (Column("x1", x[0]), Column("x2", x[1]))
        sample = Sample(np.arange(400), Column("y", y), (Column("d", d, ("0", "1")),), controls)
        keys = {"outcome": "y", "treatment": "d", "controls": [], "learner": "linear", "neighbours": 4}
        (table,) = MATCHING.estimate(sample, MATCHING.options(estimand=estimand, **keys)).of_kind(Estimators)
        found.append([[effect.estimate, effect.se] for effect in table.by_estimator.values()])
    estimates, errors = np.transpose(found, (2, 1, 0))
    assert errors.mean(axis=1) / estimates.std(axis=1) == pytest.approx([1, 1], abs=0.2)


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_weighting_agrees_with_the_stacked_estimating_equations(quick, confounded, estimand):
    api = pytest.importorskip("statsmodels.api")
    frame = confounded().assign(w=np.arange(400) % 3 + 1.0)
    x, d, y, w = api.add_constant(frame[["x1", "x2", "x3"]]).to_numpy(), *frame[["d", "y", "w"]].to_numpy().T

    def scores(theta):
        e = expit(x @ theta[2:])
        tilt = e if estimand == "att" else 1
        arms = [d * tilt / e * (y - theta[0] - theta[1]), (1 - d) * tilt / (1 - e) * (y - theta[1])]
        return w[:, None] * np.column_stack([*arms, x * (d - e)[:, None]])

    theta = np.append([0, 0], api.GLM(d, x, api.families.Binomial(), freq_weights=w).fit(tol=1e-13).params)
    for _ in range(3):
        slope = np.column_stack([(scores(theta + h) - scores(theta - h)).sum(axis=0) / 2e-6 for h in 1e-6 * np.eye(6)])
        theta -= np.linalg.solve(slope, scores(theta).sum(axis=0))
    ours = quick(frame, method="ipw", estimand=estimand, weights="w", clip=0, small_sample=False).effects.iloc[0]
    expected = [theta[0], np.linalg.norm(np.linalg.solve(slope, scores(theta).T)[0])]
    assert [ours.estimate, ours.se] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_the_correction_removes_the_bias_of_inexact_matches(quick, confounded, estimand):
    frame = confounded().eval("y = d + 5 * x1 - 5 * x2")
    table = quick(frame, method="matching", match_on="controls", estimand=estimand).table("estimators")
    assert table.estimate[0] == pytest.approx(1) and table.estimate[1] > 1.2


def test_a_learned_propensity_needs_the_correction_for_an_interval(quick, confounded):
    keys = {"method": "matching", "learner": "ridge"}
    result, bare = quick(confounded(), **keys), quick(confounded(), bias_correction=False, **keys)
    assert list(result.table("estimators").se.notna()) == [True, False, True, False]
    assert result.diagnostics["imbalance_after"] < result.diagnostics["imbalance_before"]
    assert bare.effects.se[0] is None and "No interval" in bare.warnings[0]


def test_a_caliper_changes_the_estimand_and_says_so(quick, confounded):
    result = quick(confounded(), method="matching", caliper=0.005)
    assert result.estimand.endswith("among the matched") and "within the caliper" in result.warnings[0]
    assert (
        result.table("weights").weight[confounded().d == 1].sum()
        == confounded().d.sum() - result.diagnostics["unmatched"]
    )


def test_copies_in_a_cluster_add_no_precision(quick, confounded):
    frame = confounded().assign(person=np.arange(400), fold=np.arange(400) % 4)
    keys = {"method": "matching", "bias_correction": True, "folds": "fold"}
    pd.testing.assert_frame_equal(
        quick(pd.concat([frame] * 3), cluster="person", **keys).effects, quick(frame, **keys).effects
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"resamples": 100}, "Abadie and Imbens"),
        ({"weights": "w"}, "sampling weights"),
        ({"cluster": "w", "bias_correction": False}, "independent rows"),
        ({"treatment": "w"}, "yes/no"),
        ({"neighbours": 900}, "an arm has only"),
        ({"caliper": 1e-12}, "Widen"),
    ],
)
def test_refusals(quick, confounded, keys, message):
    with pytest.raises(InputError, match=message):
        quick(confounded().assign(w=np.arange(400) % 40 + 1), method="matching", **keys)


def test_matching_on_many_controls_refuses_many_rows_before_it_searches(quick, confounded):
    frame = confounded(200_001)
    frame[["x4", "x5", "x6", "x7"]] = np.random.default_rng(1).normal(size=(len(frame), 4))
    with pytest.raises(InputError, match="7 numeric controls is limited to 200,000 rows"):
        quick(frame, method="matching", match_on="controls", controls="x*")
