"""Intervals for a selected model's coefficients."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import kstest
from statsmodels.stats.multitest import multipletests

import neyman
from neyman import InputError
from neyman.methods.lasso.candidates import Background, Candidates
from neyman.methods.lasso.fit import Lasso
from neyman.methods.selection.coefficients.exact import truncations
from neyman.report.sections.selection import KINDS
from neyman.sample import Column

EXACT = {"intervals": "exact", "repeats": None}


def run(frame, **keys):
    defaults = {"method": "post_selection", "outcome": "y", "controls": "x*", "repeats": 7}
    return neyman.estimate(frame, **{"inline": True, "cache": False, "threads": 1, **defaults, **keys})


def data(n=200, p=8, size=1.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2, columns=[f"x{j}" for j in range(p)])
    return frame.assign(
        y=size * (frame.x0 - 2 * frame.x1) + rng.normal(size=n), w=rng.uniform(1, 2, n), group=np.arange(n) // 5
    )


def candidates_of(x):
    return Candidates.of(
        [Column(str(j), one) for j, one in enumerate(x.T)], Background.of(np.ones(len(x)), np.arange(len(x)))
    )


def test_truncation_limits_are_where_the_lasso_changes_its_selection():
    frame = data(60, size=0.4)
    candidates = candidates_of(frame.filter(like="x").to_numpy())
    lasso = Lasso.at(candidates, candidates.background.clear(frame.y.to_numpy()), 0.06)
    contrasts = np.linalg.pinv(candidates.columns[lasso.selected].T)
    assert len(contrasts) > 2
    for contrast, one in zip(contrasts, truncations(lasso, 1.0), strict=True):
        for end in {-one.below, one.above} - {np.inf, -np.inf}:
            for share in (0.999, 1.001):
                moved = Lasso.at(candidates, lasso.target + share * end * contrast / np.linalg.norm(contrast), 0.06)
                assert np.array_equal(np.sign(moved.coefficients), np.sign(lasso.coefficients)) == (share < 1)


def test_exact_p_values_of_selected_noise_are_uniform():
    rng = np.random.default_rng(0)
    candidates = candidates_of(data(40).filter(like="x").to_numpy())
    lassos = (Lasso.at(candidates, candidates.background.clear(rng.normal(size=40)), 0.2) for _ in range(400))
    found = [truncations(lasso, 1.0)[0] for lasso in lassos if len(lasso.selected)]
    assert kstest([one.effect(0.9).p_value for one in found], "uniform").pvalue > 0.05
    assert np.mean([abs(one.estimate / one.se) > 1.96 for one in found]) > 0.2


@pytest.fixture(scope="module")
def everything():
    return run(data())


@pytest.mark.parametrize("kind", KINDS)
def test_with_strong_signals_every_kind_is_near_least_squares_and_names_its_target(everything, kind):
    frame, table = data(), everything.table(kind).set_index("term")
    twin = sm.OLS(frame.y, sm.add_constant(frame[["x0", "x1"]])).fit()
    assert list(table.index[:2]) == ["x1", "x0"]
    for term in ("x0", "x1"):
        assert table.ci_low[term] < twin.params[term] < table.ci_high[term]
        assert 0.8 < (table.ci_high[term] - table.ci_low[term]) / (3.92 * twin.bse[term]) < 2.5
    assert KINDS[kind].target in everything.to_dict()["sections"][kind]["text"]
    assert len(table) == (8 if "full" in KINDS[kind].target else 2)


def test_family_wise_p_values_are_holms(everything):
    table = everything.table("debiased")
    np.testing.assert_allclose(table.p_adjusted, multipletests(table.p_value, method="holm")[1])
    assert (table.joint_low < table.ci_low).all()


def test_intervals_follow_the_units_and_survive_the_cache(everything):
    frame = data().eval("y = 1e-6 * y").eval("x0 = 1e9 * x0")
    fresh, again = run(frame, cache=True), run(frame, cache=True, threads=2)
    assert again.fits["computed"] == 0
    for kind in KINDS:
        ends = [
            one.table(kind).set_index("term").loc["x0", ["ci_low", "ci_high"]].astype(float)
            for one in (everything, fresh)
        ]
        np.testing.assert_allclose(ends[1] * 1e15, ends[0], rtol=1e-5)
        assert fresh.table(kind).equals(again.table(kind))


@pytest.mark.parametrize("keys", [{"cluster": "group"}, {"weights": "w"}, {"penalty": "cv"}])
def test_exact_intervals_are_refused_or_left_out_where_they_do_not_hold(keys):
    with pytest.raises(InputError, match=f"`exact` .*`{next(iter(keys))}"):
        run(data(), **EXACT, **keys)
    result = run(data(), fixed_effects="group", keep="x7", **keys)
    assert "exact" not in result.to_dict()["sections"]
    assert {"x0", "x1"} <= set(result.effects.name)


def test_with_more_controls_than_rows_it_says_where_sigma_comes_from():
    result = run(data(80, 300), **EXACT)
    assert result.diagnostics["sigma"] == pytest.approx(1, abs=0.2)
    assert "residuals of the plug-in post-lasso" in result.warnings[0]
    assert not run(data(80, 300), **EXACT, sigma=1).warnings


def test_selecting_nothing_is_said():
    result = run(data(size=0))
    assert result.to_dict()["effects"] == [] and "selected no term" in result.warnings[0]


def test_a_control_that_others_determine_has_no_full_model_interval():
    result = run(data().eval("x8 = 3 * x0").assign(x9=1.0), intervals=["debiased", *KINDS])
    assert set(result.effects.name[result.effects.ci_low.isna()]) == {"x0", "x8", "x9"}
