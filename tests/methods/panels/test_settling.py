"""Fixed effects, however they are given, and what they imply by default."""

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import InputError

LINEAR = {"plr": {"learner": "linear"}, "double_selection": {}, "ols": {}}


def run(frame, method="plr", **keys):
    keys = {"outcome": "y", "treatment": "d", "controls": [], **LINEAR.get(method, {"learner": "linear"}), **keys}
    return neyman.estimate(frame, method=method, **keys, inline=True, cache=False, snapshot=False, threads=1)


def figures(result):
    return pytest.approx(result.effects.loc[0, ["estimate", "ci_low", "ci_high"]].tolist(), rel=1e-6)


def same(first, second):
    return first.effects.loc[0, ["estimate", "ci_low", "ci_high"]].tolist() == figures(second)


def panel(units=30, periods=10, seed=0):
    """Treatment and outcome are unrelated random walks, about levels and trends that they share."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"who": np.repeat(np.arange(units), periods), "t": np.tile(np.arange(periods), units)})
    d, y = rng.normal(size=(2, units, periods)).cumsum(axis=2).reshape(2, -1) + 3 * rng.normal(size=units)[frame.who]
    return frame.assign(d=d, y=y, x=rng.normal(size=len(frame)), label="u" + frame.who.astype(str))


@pytest.mark.parametrize("method", LINEAR)
def test_errors_are_clustered_by_the_effect_that_is_not_time(method):
    frame, effects = panel(12, 30), {"fixed_effects": ["t", "who"]}
    chosen, unclustered = run(frame, method, **effects), run(frame, method, **effects, cluster="none")
    assert chosen.diagnostics["clustered_by"] == "who" and same(chosen, run(frame, method, **effects, cluster="who"))
    assert unclustered.effects.se[0] < chosen.effects.se[0] / 1.5


def test_a_few_large_groups_are_clusters_only_in_a_panel():
    series = panel(6, 60)
    assert run(series, fixed_effects="who").diagnostics["clustered_by"] == "who"
    shuffled = series.sample(frac=1, random_state=0)
    assert run(shuffled, fixed_effects=["who", "t"]).diagnostics["clustered_by"] == "who"
    assert run(shuffled, fixed_effects="who").diagnostics["clustered_by"] == "none"


@pytest.mark.parametrize("method", LINEAR)
@pytest.mark.parametrize("cluster", [None, "who"])
@pytest.mark.parametrize("drop_first", [False, True])
def test_ready_made_dummies_and_trends_act_as_fixed_effects(method, cluster, drop_first):
    frame = panel().assign(t=lambda rows: rows.t + 2000)
    dummies = pd.get_dummies(frame.who, prefix="is", dtype=int, drop_first=drop_first)
    trends = pd.get_dummies(frame.who, prefix="trend", dtype=int).mul(frame.t, axis=0)
    for controls, effect in ((["is_*"], "who"), (["is_*", "trend_*"], "who[t]")):
        disguised = run(frame.join([dummies, trends]), method, controls=controls, cluster=cluster)
        assert same(disguised, run(frame, method, fixed_effects=effect, cluster=cluster))


def test_a_long_panels_unit_among_the_controls_is_a_fixed_effect():
    frame = panel(15, 40)
    assert same(run(frame, controls=["label", "t"]), run(frame, controls=["t"], fixed_effects="who"))


def test_a_category_of_large_groups_stays_a_control():
    result = run(panel(15, 40), controls=["label"])
    assert "clustered_by" not in result.diagnostics and "absorbed_label" not in result.findings.sections


def test_a_method_that_cannot_absorb_refuses_dummies_of_its_clusters():
    frame = panel().assign(d=lambda rows: rows.x > 0)
    with pytest.raises(InputError, match="only one cluster"):
        run(frame.join(pd.get_dummies(frame.who, prefix="is")), "ate", controls=["is_*"], cluster="who")


@pytest.mark.parametrize("method", ["plr", "ate"])
def test_matched_pairs_give_the_mean_difference_within_pairs(method):
    frame = panel(150, 2).assign(d=np.random.default_rng(0).permuted(np.tile([0, 1], (150, 1)), axis=1).ravel())
    differences = (frame.y * (2 * frame.d - 1)).groupby(frame.who).sum()
    effect = run(frame, method, controls=["label"], learner="lasso").findings.effects[0]
    assert effect.estimate == pytest.approx(differences.mean(), abs=differences.sem() / 3)
    assert effect.se == pytest.approx(differences.sem(), rel=0.1)


def test_small_groups_that_confound_are_refused_where_they_cannot_be_absorbed():
    with pytest.raises(InputError, match="only a few rows"):
        run(panel(100, 4).assign(d=lambda rows: rows.d > 0), "ate", controls=["x", "label"])


@pytest.mark.parametrize("method", LINEAR)
def test_units_seen_once_change_nothing(method):
    frame = panel()
    once = panel(200, 1, seed=1).assign(who=lambda rows: rows.who + 100)
    result = run(pd.concat([once, frame]), method, fixed_effects="who")
    assert (result.n, result.diagnostics["singletons"]) == (300, 200)
    assert same(result, run(frame, method, fixed_effects="who"))


@pytest.fixture(scope="module")
def staggered():
    """Every effect is positive and grows, and no unit stays untreated."""
    frame = panel(45, 20)
    since = frame.t - np.array([3, 9, 15])[frame.who % 3]
    frame = frame.assign(d=(since >= 0) * 1, y=np.where(since >= 0, 0.3 + 0.3 * since, 0) + frame.x / 5)
    return frame.join(pd.get_dummies(frame.t, prefix="in", drop_first=True))


@pytest.mark.parametrize("method", ["plr", "double_selection"])
@pytest.mark.parametrize(
    "keys",
    [
        {"fixed_effects": ["who", "t"]},
        {"fixed_effects": "who", "controls": "t", "categorical": "t"},
        {"fixed_effects": "who", "controls": "in_*"},
        {"controls": ["label", "in_*"]},
    ],
)
def test_one_slope_under_staggered_adoption_is_refused(staggered, method, keys):
    with pytest.raises(InputError, match="`method: did`"):
        run(staggered, method, **keys)


def test_least_squares_gives_the_slope_with_did_beside_it(staggered):
    result = run(staggered, "ols", fixed_effects=["who", "t"])
    did = run(staggered, "did", unit="who", time="t")
    assert result.effects.estimate[0] < 0 < result.table("staggered").estimate[0] == did.effects.estimate[0]


def test_one_start_for_all_the_treated_has_no_negative_weights(staggered):
    frame = staggered.assign(d=(staggered.who < 20) & (staggered.t >= 9))
    assert "negative_weight" not in run(frame, fixed_effects=["who", "t"]).diagnostics


def test_the_lasso_absorbs_a_category_of_thousands_of_levels():
    frame = panel(1_100, 30).sample(frac=1, random_state=0)
    among_controls = run(frame, "double_selection", controls=["x", "label"])
    assert same(among_controls, run(frame, "double_selection", controls=["x"], fixed_effects="who", cluster="none"))
