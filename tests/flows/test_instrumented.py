import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from neyman import InputError
from neyman.studies.designs.identification import compliers, instrument, mediated

CONTROLS = ["x1", "x2", "x3"]
EXACT = {"folds": "fold", "small_sample": False}


def drawn(design, seed=0, n=500, **parameters):
    return design(np.random.default_rng(seed), n=n, p=3, **parameters).frame.assign(fold=np.arange(n) % 4)


def in_doubleml(model, frame, instruments, *learners):
    doubleml = pytest.importorskip("doubleml")
    fitted = getattr(doubleml, model)(doubleml.DoubleMLData(frame, "y", "d", CONTROLS, instruments), *learners)
    fitted.set_sample_splitting([(np.flatnonzero(frame.fold != k), np.flatnonzero(frame.fold == k)) for k in range(4)])
    return fitted.fit()


@pytest.mark.parametrize("case", ["pliv_ajr", "pliv_pension", "iivm_pension"])
def test_reference_cases(reference, quick, case):
    spec, expected = reference.cases[case]["spec"], reference.cases[case]["expected"]
    keys = {key: spec[key] for key in ("outcome", "treatment", "instruments", "controls")}
    keys |= {"method": "late", "clip": 0.01} if "iivm" in case else {"method": "pliv", "learner": "ols"}
    result = quick(reference.frame(case.partition("_")[2]), **keys, **EXACT)
    wald = result.table("instruments").set_index("method").loc["Wald"]
    found = [wald.estimate, wald.se, wald.ci_low, wald.ci_high]
    assert found == pytest.approx([expected["estimate"], expected["se"], *expected["ci95"]], rel=1e-6)


def test_late_agrees_with_doubleml(quick):
    frame, logit = drawn(compliers), LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    peer = in_doubleml("DoubleMLIIVM", frame, "z", LinearRegression(), logit, logit)
    ours = quick(frame, method="late", instruments="z", clip=0.01, **EXACT).effects.iloc[0]
    assert [ours.estimate, ours.se] == pytest.approx([peer.coef[0], peer.se[0]], rel=1e-6)
    assert [ours.ci_low, ours.ci_high] == pytest.approx(peer.robust_confset()[0], rel=1e-6)


def test_pliv_agrees_with_doubleml(quick):
    frame = drawn(instrument, strength=100)
    peer = in_doubleml("DoubleMLPLIV", frame, "z", *[LinearRegression()] * 3)
    ours = quick(frame, method="pliv", instruments="z", **EXACT).effects.iloc[0]
    assert [ours.estimate, ours.se] == pytest.approx([peer.coef[0], peer.se[0]], rel=1e-8)


def test_several_instruments_give_two_stage_least_squares_on_the_residuals(quick):
    frame = drawn(instrument, strength=200, instruments=3)
    result = quick(frame, method="pliv", instruments="z*", **EXACT)
    y, d, *z = (frame[["y", "d", "z1", "z2", "z3"]].to_numpy() - result.predictions.to_numpy()[:, 1:]).T
    fitted = np.transpose(z) @ np.linalg.lstsq(np.transpose(z), d)[0]
    theta = fitted @ y / (fitted @ d)
    se = np.linalg.norm(fitted * (y - theta * d)) / (fitted @ d)
    assert list(result.effects.loc[0, ["estimate", "se"]]) == pytest.approx([theta, se])
    assert result.diagnostics["headline_interval"] == "Wald"
    assert result.diagnostics["overidentification_p"] > 0.01


def test_several_weak_instruments_put_the_robust_set_first(quick):
    result = quick(drawn(instrument, strength=5, instruments=3), method="pliv", instruments="z*", repeats=3)
    assert result.diagnostics["headline_interval"] == "Anderson-Rubin"


def test_an_invalid_instrument_is_noticed(quick):
    frame = drawn(instrument, strength=300, instruments=2).eval("y = y + z2")
    assert "different effects" in " ".join(quick(frame, method="pliv", instruments="z*").warnings)


def test_two_treatments_get_two_effects(quick):
    frame = drawn(instrument, strength=300, instruments=2)
    frame["e"] = frame.z1 - frame.z2 + np.random.default_rng(1).normal(size=len(frame))
    effects = quick(
        frame.eval("y = y - e"), method="pliv", treatment=["d", "e"], instruments="z*", learner="splines"
    ).effects
    assert (effects.ci_low < [0.5, -1]).all() and (effects.ci_high > [0.5, -1]).all()


@pytest.mark.parametrize("method", ["pliv", "late"])
def test_a_coin_flip_as_instrument_bounds_nothing(quick, method):
    frame = drawn(compliers).assign(z=np.random.default_rng(3).choice(["heads", "tails"], 500))
    result = quick(frame, method=method, instruments="z")
    effect = result.to_dict()["effects"][0]
    assert effect["ci_low"] is None and effect["confidence_set"][0][0] is None
    assert "too weak" in " ".join(result.warnings)


def test_one_sided_non_compliance_needs_no_fit_of_the_constant_arm(quick):
    result = quick(drawn(compliers).eval("d = d * z"), method="late", instruments="z")
    assert result.diagnostics["one_sided"] and result.fits["computed"] == 4 * 5


@pytest.mark.parametrize(("method", "keys"), [("pliv", {}), ("late", {"clip": 0.01})])
def test_weights_equal_copies_in_a_cluster(quick, method, keys):
    frame = drawn(compliers).assign(w=np.arange(500) % 3 + 1, person=np.arange(500))
    keys = {"method": method, "instruments": "z", **keys, **EXACT}
    weighted = quick(frame, weights="w", **keys).effects
    pd.testing.assert_frame_equal(
        weighted, quick(frame.loc[frame.index.repeat(frame.w)], cluster="person", **keys).effects
    )


def test_fixed_effects_are_absorbed_from_the_instrument(quick):
    frame = drawn(instrument, strength=300).assign(group=np.arange(500) // 10)
    shock = np.random.default_rng(1).normal(size=50)[frame.group] * 5
    keys = {"method": "pliv", "instruments": "z", "fixed_effects": "group"}
    shocked = quick(frame.assign(z=frame.z + shock, y=frame.y + shock), **keys)
    pd.testing.assert_frame_equal(shocked.effects, quick(frame, **keys).effects)


def test_the_front_door_finds_the_effect_that_adjustment_misses(quick):
    draw = mediated(np.random.default_rng(0), n=4000, p=3)
    effect = quick(draw.frame, **draw.spec).effects.iloc[0]
    assert effect.ci_low < draw.truth < effect.ci_high < quick(draw.frame, method="ate").effects.ci_low[0]


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ("z = 2 * x1 - x2", {"method": "pliv", "instruments": "z"}, "predict the instrument almost.*'z'"),
        ("z = 1", {"method": "pliv", "instruments": "z"}, "as many instruments as effects"),
        ("z = z + x1", {"method": "late", "instruments": "z"}, "two values"),
        ("z = z", {"method": "late"}, "`instruments` is required"),
        ("z = z", {"method": "late", "instruments": "z", "fixed_effects": "fold"}, "`fixed_effects` does not apply"),
        ("z = z * d", {"method": "front_door", "mediator": "z"}, "in each arm"),
    ],
)
def test_refusals(quick, change, keys, message):
    with pytest.raises(InputError, match=message):
        quick(drawn(compliers).eval(change), **keys)


def test_a_categorical_instruments_levels_stay_out_of_shared_files(quick):
    frame = drawn(instrument, strength=300)
    frame["judge"] = pd.qcut(frame.z, 4, labels=[f"Secret{k}" for k in range(4)])
    result = quick(frame, method="pliv", instruments="judge")
    assert result.diagnostics["instruments"] == 3
    assert not [name for name in ("record.json", "report.html") if "Secret" in (result.folder / name).read_text()]
