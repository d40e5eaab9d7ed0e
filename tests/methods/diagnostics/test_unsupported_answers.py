"""Treatments that add up, a split against the design, and an effect beyond the outcome's range."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from neyman import InputError
from neyman.methods.diagnostics.assignment_split import require_designed_split, split_p_value
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample


@pytest.fixture(scope="module")
def arms(confounded):
    frame, rng = confounded(900), np.random.default_rng(1)
    arm, shares = rng.integers(3, size=900), rng.dirichlet([1, 1, 1], 900).round(2)
    frame = frame.assign(y=frame.x1 + arm + rng.normal(size=900), z1=frame.x2, z2=frame.x3, z3=frame.x2 * frame.x3)
    return frame.assign(
        **{name: 1 * (arm == k) for k, name in enumerate("abc")}, **dict(zip("pqr", shares.T, strict=True))
    )


@pytest.mark.parametrize(
    "keys",
    [
        *({"method": method} for method in ("plr", "ate", "att")),
        {"method": "double_selection", "learner": None},
        {"method": "pliv", "instruments": "z*"},
        {"treatment": ["d", "a", "b", "c"]},
        {"treatment": ["p", "q", "r"]},
    ],
)
def test_treatments_that_add_up_are_refused(arms, quick, keys):
    with pytest.raises(InputError, match=r"Each of ('a', 'b', 'c'|'p', 'q', 'r') is determined by the others,"):
        quick(arms, **{"treatment": ["a", "b", "c"], "controls": "x1", **keys})


def test_the_last_arm_may_not_be_a_control_either(arms, quick):
    with pytest.raises(InputError, match="'a', 'b' is determined by the others and by 'c',"):
        quick(arms, treatment=["a", "b"], controls=["x1", "c"])


def test_nor_may_a_fixed_effect_hold_their_sum(arms, quick):
    panel = arms.assign(firm=arms.index % 40 + 40 * arms.c)
    with pytest.raises(InputError, match="'a', 'b' is determined by the others and by 'firm',"):
        quick(panel, treatment=["a", "b"], fixed_effects="firm")


def test_without_one_arm_the_rest_are_compared_with_it(arms, quick):
    assert list(quick(arms, treatment=["b", "c"]).effects.estimate) == pytest.approx([1, 2], abs=0.2)


def test_the_splits_p_value_is_the_binomials():
    treated = 1.0 * (np.arange(200) < 45)
    assert split_p_value(treated, np.full(200, 0.3), np.ones(200), []) == pytest.approx(2 * binom.cdf(45, 200, 0.3))


@pytest.mark.parametrize("design", ["weights", "whole clusters", "within clusters"])
def test_a_sound_split_keeps_the_tests_level(design):
    p_values, town = [], np.arange(600) ** 2 // 12_000
    for rng in map(np.random.default_rng, range(400)):
        chance, w, draws = rng.uniform(0.1, 0.6, 30)[town], rng.lognormal(0, 0.7, 600), rng.random(600)
        treated = (draws[town] if design == "whole clusters" else draws) < chance
        p_values.append(split_p_value(1.0 * treated, chance, w, [] if design == "weights" else [town]))
    assert np.mean(np.array(p_values) < 0.05) < 0.07


@pytest.fixture(scope="module")
def trial(confounded):
    frame, rng = confounded(2000), np.random.default_rng(2)
    frame = frame.assign(e=np.where(frame.x3 > 0, 0.7, 0.3), w=rng.uniform(0.5, 2, 2000), town=frame.index % 80)
    return frame.assign(d=1 * (rng.random(2000) < frame.e), flipped=1 - frame.e)


@pytest.mark.parametrize(
    "keys",
    [
        *({"method": method} for method in ("ate", "att", "ipw", "matching", "causal_forest")),
        {"propensity": "e"},
        {"cluster": "town"},
        {"weights": "w"},
    ],
)
def test_an_arm_that_lost_rows_is_refused(trial, quick, keys):
    lost = (trial.d == 1) & (trial.index % 3 == 0)
    with pytest.raises(InputError, match="The split contradicts `propensity`"):
        quick(trial[~lost], **{"method": "ate", "propensity": 0.5, **keys})


def test_errors_that_cancel_over_all_rows_are_found(trial, quick):
    assert quick(trial, method="ate", propensity="e", cluster="town", weights="w").effects.se[0]
    with pytest.raises(InputError, match="in one band of 'flipped'"):
        quick(trial, method="ate", propensity="flipped")


def test_the_split_has_a_waiver_of_its_own():
    d = Column("d", 1.0 * (np.arange(400) < 100))
    sample = Sample(np.arange(400), d, (d,), propensity=Column("e", np.full(400, 0.5)))
    options = AnalysisOptions(outcome="y", controls=[]).model_copy(update={"waive": ("split",)})
    assert [waived.check for waived in require_designed_split(sample, options)] == ["split"]


def encouraged(n, on_treatment, on_outcome, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"z": rng.integers(2, size=n), "x1": rng.normal(size=n)})
    d, y = (1 * (rng.random(n) < 0.2 + effect * frame.z) for effect in (on_treatment, on_outcome))
    return frame.assign(d=d, y=y)


@pytest.mark.parametrize("method", ["late", "pliv"])
@pytest.mark.parametrize(("scale", "most"), [(1, "100 percentage points"), (-5, "its whole range")])
def test_an_effect_beyond_the_outcomes_range_is_refused(quick, method, scale, most):
    frame = encouraged(4000, 0.25, 0.55).eval(f"y = {scale} * y")
    with pytest.raises(InputError, match=f"By 'z'.*{most}"):
        quick(frame, method=method, controls="x1", instruments="z")


def test_a_possible_effect_in_other_units_is_not(quick):
    frame = encouraged(4000, 0.5, 0.3).eval("d = d / 100 + x1 / 1000")
    result = quick(frame, method="pliv", controls="x1", instruments="z")
    assert result.effects.estimate[0] > 50 and not result.warnings


def test_a_weak_instruments_wild_estimate_is_flagged_and_keeps_its_set(quick):
    result = quick(encouraged(500, 0.05, 0.12), method="late", controls="x1", instruments="z")
    assert abs(result.effects.estimate[0]) > 1 and "100 percentage points" in result.warnings[-1]
