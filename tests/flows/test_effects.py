import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from neyman import InputError

METHODS = ["plr", "ate", "att"]


def within(effect, truth, ses=3.5):
    return abs(effect.estimate - truth) < ses * effect.se


@pytest.fixture(scope="module")
def three_arms():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(6000, 3)), columns=["x1", "x2", "x3"])
    level = (np.outer(frame.x1, [0, 0.7, -0.5]) + rng.gumbel(size=(6000, 3))).argmax(axis=1)
    frame["y"] = level + frame.x1 + 0.5 * rng.normal(size=6000)
    return frame.assign(d=np.array(["none", "low", "high"])[level], low=level == 1, high=level == 2)


@pytest.mark.parametrize("method", METHODS)
def test_each_level_is_compared_with_the_baseline(three_arms, quick, method):
    high, low = quick(three_arms, method=method).findings.effects
    assert (high.name, low.name) == ("d: high vs none", "d: low vs none")
    assert within(high, 2) and within(low, 1) and high.se < 0.05
    assert high.joint_low < high.ci_low < high.ci_high < high.joint_high
    against_low = quick(three_arms, method=method, baseline="low").findings.effects
    assert within(against_low[0], 1) and within(against_low[1], -1)


@pytest.mark.parametrize("method", METHODS)
def test_exclusive_dummies_are_estimated_jointly(three_arms, quick, method):
    low, high = quick(three_arms, method=method, treatment=["low", "high"]).findings.effects
    assert within(low, 1) and within(high, 2)


@pytest.mark.parametrize("method", METHODS)
def test_overlapping_treatments_control_for_each_other(confounded, quick, method):
    frame = confounded(5000)
    frame["e"] = np.random.default_rng(1).random(5000) < 0.25 + 0.5 * frame.d
    frame["y"] += 2 * frame.e
    first, second = quick(frame, method=method, treatment=["d", "e"]).findings.effects
    assert within(first, 1) and within(second, 2)


def test_each_estimand_weights_a_varying_effect_as_it_says(quick):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60_000)
    chance, effect = 1 / (1 + np.exp(1 - x)), 1 + x
    d = rng.random(len(x)) < chance
    frame = pd.DataFrame({"x": x, "d": d, "y": x + d * effect + 0.3 * rng.normal(size=len(x)), "chance": chance})
    for keys, weights in [
        ({"method": "ate"}, np.ones_like(x)),
        ({"method": "ate", "propensity": "chance"}, np.ones_like(x)),
        ({"method": "att"}, chance),
        ({"method": "ate", "population": "overlap"}, chance * (1 - chance)),
        ({"method": "ate", "trim": 0.2, "propensity": "chance"}, (chance >= 0.2) & (chance <= 0.8)),
    ]:
        assert within(quick(frame, controls="x", **keys).findings.effects[0], np.average(effect, weights=weights)), keys


def test_known_propensities_are_neither_fitted_nor_clipped(confounded, quick):
    frame = confounded().assign(e=lambda rows: np.where(rows.index == rows.d.idxmin(), 0.001, 0.5))
    with pytest.raises(InputError, match="`clip` has no effect with `propensity`"):
        quick(frame, method="ate", propensity="e", clip=0.1)
    result = quick(frame, method="ate", propensity="e")  # the default clip would raise a fitted 0.001
    assert result.fits["computed"] == 10
    assert (result.diagnostics["rows_clipped"], result.diagnostics["least_chance_of_an_arm"]) == (0, 0.001)


def test_a_rare_treatment_is_not_clipped_wholesale(quick):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=20_000)})
    frame["d"] = rng.random(20_000) < 0.005 * np.exp(0.3 * frame.x)
    frame["y"] = frame.d + frame.x + rng.normal(size=20_000)
    for method in ("ate", "att"):
        assert quick(frame, method=method, controls="x").diagnostics["rows_clipped"] == 0


def test_weights_give_the_population_effect_at_any_scale(quick):
    rng = np.random.default_rng(0)
    oversampled = rng.random(10_000) < 0.8
    frame = pd.DataFrame({"x": rng.normal(size=10_000), "d": rng.random(10_000) < 0.5})
    frame["y"] = frame.x + frame.d * np.where(oversampled, 3, 1) + rng.normal(size=10_000)
    large, small = (
        quick(frame.assign(w=np.where(oversampled, 1, 4) * scale), method="ate", controls="x", weights="w")
        for scale in (3e5, 3.0)
    )
    assert within(large.findings.effects[0], 2)
    pd.testing.assert_frame_equal(large.effects, small.effects, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_copies_in_a_cluster_give_the_errors_of_the_original_rows(confounded, quick, method):
    frame = confounded(200).assign(person=np.arange(200), fold=np.arange(200) % 5)
    keys = {"method": method, "folds": "fold"} | ({} if method == "plr" else {"clip": 0.01})
    copied = quick(pd.concat([frame] * 4), cluster="person", **keys)
    pd.testing.assert_frame_equal(copied.effects, quick(frame, **keys).effects, rtol=1e-7)


def test_absorbed_fixed_effects_match_dummies(quick):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"unit": np.repeat(np.arange(150), 4), "year": np.tile(np.arange(4), 150)}).sample(
        560, random_state=0
    )
    shock = rng.normal(size=150)[frame.unit] + frame.year
    frame["x"] = rng.normal(size=560) + shock
    frame["d"] = frame.x + shock + rng.normal(size=560)
    frame["y"] = 0.5 * frame.d + frame.x + 2 * shock + rng.normal(size=560)
    dummies = smf.ols("y ~ d + x + C(unit) + C(year)", frame).fit(cov_type="HC1")
    result = quick(frame, controls="x", fixed_effects=["unit", "year"])
    assert result.effects.estimate[0] == pytest.approx(dummies.params["d"], abs=0.3 * dummies.bse["d"])
    assert result.effects.se[0] == pytest.approx(dummies.bse["d"], rel=0.05)
    with pytest.raises(InputError, match="does not vary within"):
        quick(frame.assign(d=frame.unit % 2), controls="x", fixed_effects="unit")
    with pytest.raises(InputError, match="cannot absorb"):
        quick(frame.assign(d=frame.d > 3), method="ate", controls="x", fixed_effects="unit")


def test_two_way_clustered_intervals_cover(quick):
    covered = np.zeros(2)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        firm, year = np.divmod(np.arange(400), 20)
        x, d, u = rng.normal(size=(3, 400)) + rng.normal(size=(3, 20))[:, firm] + rng.normal(size=(3, 20))[:, year]
        frame = pd.DataFrame({"x": x, "d": d + x, "y": d + 2 * x + u, "firm": firm, "year": year})
        for j, cluster in enumerate([["firm", "year"], None]):
            effect = quick(frame, controls="x", cluster=cluster, folds=3).findings.effects[0]
            covered[j] += effect.ci_low <= 1 <= effect.ci_high
    assert covered[0] >= 27 and covered[1] <= 23


def test_arm_means_and_the_risk_ratio_have_their_closed_forms_without_controls(confounded, quick):
    frame = confounded(4000).assign(y=lambda frame: frame.y > 1)
    arms = quick(frame, method="ate", controls=[]).table("arms").set_index("quantity")
    risk, size = frame.groupby("d").y.mean(), frame.groupby("d").size()
    assert arms.estimate.tolist() == pytest.approx([risk[1], risk[0], risk[1] / risk[0]], rel=2e-3)
    log_se = np.sqrt(((1 - risk) / (risk * size)).sum())
    assert np.log(arms.ci_high / arms.ci_low)["risk ratio"] == pytest.approx(2 * 1.96 * log_se, rel=0.01)


def test_the_comparisons_are_the_raw_difference_and_least_squares(confounded, quick):
    frame = confounded()
    table = quick(frame, small_sample=False).table("comparisons").set_index("estimator")
    for label, formula in [("unadjusted", "y ~ d"), ("OLS", "y ~ d + x1 + x2 + x3")]:
        peer = smf.ols(formula, frame).fit(cov_type="HC0")
        assert table.loc[label, ["estimate", "se"]].tolist() == pytest.approx([peer.params["d"], peer.bse["d"]])


def test_per_row_tables_keep_the_frames_index_and_reproduce_the_estimate(confounded, quick):
    frame = confounded().set_axis([f"person {j}" for j in range(400)])
    result = quick(frame, rows="x3 > -1", small_sample=False)
    used = frame[frame.x3 > -1]
    y, d = used.y - result.predictions.outcome, used.d - result.predictions.treatment
    assert result.effects.estimate[0] == pytest.approx((y * d).sum(skipna=False) / (d * d).sum())
    assert result.effects.se[0] == pytest.approx(np.sqrt((result.influence.d**2).sum()) / len(used))


@pytest.mark.parametrize("learner", ["linear", "lasso", "boosting", "neural", "auto"])
def test_threads_change_no_bit(confounded, quick, learner):
    one, three = (quick(confounded(), method="ate", learner=learner, repeats=1, threads=count) for count in (1, 3))
    assert one.findings.effects == three.findings.effects
    assert within(one.findings.effects[0], 1)
