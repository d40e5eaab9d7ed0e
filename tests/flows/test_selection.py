"""Double selection and lasso IV, from a frame to a result."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import neyman
from neyman import InputError


def run(frame, **keys):
    defaults = {"method": "double_selection", "outcome": "y", "treatment": "d", "controls": "x*"}
    return neyman.estimate(frame, **{"inline": True, "cache": False, "threads": 1, **defaults, **keys})


def iv(frame, **keys):
    return run(frame, **{"method": "lasso_iv", "instruments": "z*", **keys})


def data(n=300, p=20, seed=0, strength=0.0):
    """x0 drives d and x1 drives y. With `strength`, z0 moves d and z1 moves e, and both are endogenous."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        rng.normal(size=(n, p + 6)), columns=[*(f"x{j}" for j in range(p)), *(f"z{j}" for j in range(6))]
    )
    u = rng.normal(size=n)
    d = frame.x0 + strength * frame.z0 + bool(strength) * u + rng.normal(size=n)
    e = frame.x2 + strength * frame.z1 + bool(strength) * u + rng.normal(size=n)
    return frame.assign(d=d, e=e, y=0.5 * d + frame.x1 + u, w=rng.uniform(1, 3, n), group=np.arange(n) // 10)


def selected(result):
    return dict(zip(*(result.table("selected")[key] for key in ("step", "selected")), strict=True))


def figures(result):
    return result.effects[["estimate", "se"]].to_numpy(dtype=float)


@pytest.mark.parametrize("p", [20, 1100])
def test_it_is_least_squares_on_the_union(p):
    frame = data(p=p)
    result = run(frame, small_sample=False)
    assert selected(result) == {"outcome": ["x0", "x1"], "treatment": ["x0"]}
    twin = sm.OLS(frame.y, sm.add_constant(frame[["d", "x0", "x1"]])).fit(cov_type="HC0")
    np.testing.assert_allclose(figures(result), [[twin.params["d"], twin.bse["d"]]])
    assert ("OLS on every control" in set(result.table("comparisons").estimator)) == (p == 20)


def test_comparisons_hold_full_least_squares_and_the_path_passes_through_the_headline():
    result = run(frame := data())
    twin = sm.OLS(frame.y, sm.add_constant(frame.filter(regex="^[dx]"))).fit().params["d"]
    assert result.table("comparisons").set_index("estimator").estimate["OLS on every control"] == pytest.approx(twin)
    path = result.table("penalties").set_index("penalty_factor")
    assert path.estimate[1.0] == result.effects.estimate[0]
    assert path.controls[0.5] > path.controls[2.0]


def test_weights_clusters_fixed_effects_and_kept_controls_match_dummy_regression():
    frame = data()
    frame["y"] += np.sin(frame.group) * 5
    result = run(frame, weights="w", cluster="group", fixed_effects="group", keep="x7", small_sample=False)
    chosen = sorted({name for names in selected(result).values() for name in names})
    design = pd.concat([frame[["d", "x7", *chosen]], pd.get_dummies(frame.group, dtype=float)], axis=1)
    twin = sm.WLS(frame.y, design, frame.w).fit(
        cov_type="cluster", cov_kwds={"groups": frame.group, "use_correction": False}
    )
    assert chosen == ["x0", "x1"]
    np.testing.assert_allclose(figures(result), [[twin.params["d"], twin.bse["d"]]])


@pytest.mark.parametrize("estimator", [run, iv])
def test_units_origins_and_the_scale_of_weights_change_nothing(estimator):
    frame, keys = data(p=5, strength=1.5), {"weights": "w", "degree": 2, "interactions": True}
    moved = frame.assign(x0=frame.x0 * 1e12 + 1e15, x1=frame.x1 * 1e-9, z0=frame.z0 * 1e8, w=frame.w * 3e5)
    np.testing.assert_allclose(figures(estimator(moved, **keys)), figures(estimator(frame, **keys)), rtol=1e-8)


def test_generated_terms_categories_and_missing_marks_can_be_selected():
    frame = data(600, 4)
    city, gone = np.array(["a", "b", "c"])[np.arange(600) % 3], np.arange(600) % 5 == 0
    shift = frame.x2**2 + frame.x0 * frame.x1 + 2 * (city == "a") + 2 * gone
    frame = frame.assign(d=frame.d + shift, y=frame.y + 1.5 * shift, city=city, x3=frame.x3.mask(gone))
    result = run(frame, controls=["x*", "city"], degree=2, interactions=True, missing="indicator")
    assert {"x2^2", "x0*x1", "city = a", "x3 is missing"} <= set(selected(result)["treatment"])
    assert result.effects.ci_low[0] < 0.5 < result.effects.ci_high[0]


@pytest.mark.parametrize("keys", [{}, {"partial_out": True}, {"penalty": "cv"}])
def test_several_treatments_get_a_joint_band(keys):
    effects = run(data(), treatment=["d", "e"], **keys).effects
    assert (effects.joint_low < effects.ci_low).all()
    assert ((effects.joint_low < [0.5, 0]) & (effects.joint_high > [0.5, 0])).all()


def test_with_no_candidates_it_is_least_squares_on_the_kept_controls():
    frame = data()
    twin = sm.OLS(frame.y, sm.add_constant(frame[["d", "x0"]])).fit().params["d"]
    assert run(frame, controls=[], keep="x0").effects.estimate[0] == pytest.approx(twin)


def test_lassos_are_cached_by_what_they_depend_on():
    frame = data(seed=11)
    first, again = run(frame, cache=True), run(frame, cache=True, threads=2)
    assert (first.fits["computed"], again.fits["computed"]) == (2, 0)
    assert first.effects.equals(again.effects)
    assert run(frame, cache=True, outcome="e").fits == {"computed": 1, "cached": 1}
    for change in ({"slack": 1.0}, {"keep": "x5"}, {"weights": "w"}, {"cluster": "group"}, {"degree": 2}):
        assert run(frame, cache=True, **change).fits["cached"] == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"keep": "d"}, "'d' is determined by the controls in `keep`"),
        ({"treatment": "total", "waive": "identity"}, "The controls determine 'total'"),
        ({"penalty": 3}, "penalty: .* plugin or cv"),
        ({"method": "lasso_iv"}, "`instruments` is required"),
        ({"method": "lasso_iv", "instruments": "total"}, "but 0 vary"),
        ({"method": "lasso_iv", "instruments": "z0", "treatment": ["d", "e"]}, "as many instruments"),
    ],
)
def test_refusals_name_the_cause(keys, message):
    with pytest.raises(InputError, match=message):
        run(data().eval("total = x0 + x1"), **keys)


def two_stage(frame, treatments, instruments, controls):
    x, z = (sm.add_constant(frame[[*first, *controls]]).to_numpy() for first in (treatments, instruments))
    fitted = z @ np.linalg.lstsq(z, x)[0]
    spread = np.linalg.pinv(fitted)
    errors = frame.y.to_numpy() - x @ (estimate := spread @ frame.y.to_numpy())
    return np.column_stack([estimate, np.sqrt(spread**2 @ errors**2)])[1 : 1 + len(treatments)]


@pytest.mark.parametrize("select", ["both", "controls", "instruments"])
@pytest.mark.parametrize("treatments", [["d"], ["d", "e"]])
def test_with_nothing_to_miss_lasso_iv_is_two_stage_least_squares(select, treatments):
    frame, kept = data(1000, strength=1.5), ["x0", "x1", "x2"]
    instruments = ["z0", "z1"][: len(treatments)]
    result = iv(
        frame, treatment=treatments, instruments=instruments, controls=[], keep=kept, select=select, small_sample=False
    )
    twin = two_stage(frame, treatments, instruments, kept)
    # With two treatments each first stage selects its own instrument, which spans the same space.
    np.testing.assert_allclose(figures(result), twin)
    assert list(result.effects.name) == treatments


def test_strong_instruments_are_found_and_give_the_wald_interval():
    result = iv(frame := data(strength=1.5, p=60))
    assert selected(result)["first stage"] == ["x0", "z0"]
    assert result.diagnostics["headline_interval"] == "Wald"
    np.testing.assert_allclose(figures(result), two_stage(frame, ["d"], ["z0"], ["x0", "x1"]), rtol=0.1)


def test_one_instrument_always_leads_with_anderson_rubin():
    result = iv(data(strength=1.5), instruments="z0", cluster="group", weights="w")
    assert result.diagnostics["headline_interval"] == "Anderson-Rubin"
    assert result.effects.ci_low[0] < 0.5 < result.effects.ci_high[0]


@pytest.mark.parametrize("select", ["both", "instruments"])
@pytest.mark.parametrize("treatments", [["d"], ["d", "e"]])
def test_with_no_instrument_selected_the_headline_is_an_unbounded_set(select, treatments):
    result = iv(data(p=40, seed=1), select=select, treatment=treatments)
    effect = result.to_dict()["effects"][0]
    assert effect["estimate"] is None and effect["confidence_set"] == [[None, None]]
    assert "selected too few instruments" in result.warnings[0]


def test_double_selection_covers_where_single_selection_fails():
    estimators = {
        "double": {"method": "double_selection", "comparisons": False},
        "single": {"method": "single_selection"},
    }
    study = neyman.simulate(designs="sparse_strong", estimators=estimators, replications=50, inline=True, threads=1)
    double, single = study.table("summary").coverage
    assert double > 0.85 and single < 0.5
