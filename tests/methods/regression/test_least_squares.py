import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from neyman import InputError

PANEL = {"fixed_effects": ["unit", "t"], "unit": "unit", "time": "t"}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"unit": np.repeat(np.arange(40), 10), "t": np.tile(np.arange(2001, 2011), 40)})
    frame["since"] = frame.t - np.array([2004, 2007, np.nan, np.nan])[frame.unit % 4]
    frame = frame.assign(d=(frame.since >= 0) * 1, x=rng.normal(size=400), z=rng.normal(size=400))
    frame["kind"] = rng.choice(["b", "a", "c"], 400)
    return frame.assign(y=frame.d * (1 + (frame.kind == "c")) + frame.x + rng.normal(size=400))


def test_interactions_and_their_joint_tests_are_those_of_statsmodels(regress, frame):
    result = regress(frame, controls=["x", "z"], interact="kind", test=["x", "Z"], errors="conventional")
    peer = smf.ols("y ~ d * kind + x + z", frame).fit(cov_type="HC1", use_t=True)
    found, tests = result.effects.set_index("name"), result.table("joint_tests").set_index("terms")
    for ours, theirs in {"d": "d", "d × kind = c": "d:kind[T.c]", "kind = b": "kind[T.b]"}.items():
        assert found.loc[ours, ["estimate", "se"]].tolist() == pytest.approx([peer.params[theirs], peer.bse[theirs]])
    for ours, theirs in {"interactions with kind": ["d:kind[T.b]", "d:kind[T.c]"], "x, Z": ["x", "z"]}.items():
        test = peer.f_test(np.eye(len(peer.params))[peer.params.index.isin(theirs)])
        assert tests.loc[ours, ["F", "p_value"]].tolist() == pytest.approx([test.fvalue, test.pvalue])


def test_event_times_are_dummies_with_pooled_ends_and_the_headline_is_their_mean(regress, frame):
    result = regress(frame, **PANEL, event_window=[-3, 2])
    binned = frame.assign(k=frame.since.clip(-3, 2).fillna(-1).astype(int))
    peer = smf.ols("y ~ C(k, Treatment(-1)) + C(unit) + C(t)", binned).fit().params
    wanted = {time: peer[f"C(k, Treatment(-1))[T.{time}]"] for time in (-3, -2, 0, 1, 2)}
    headline, *terms = result.findings.effects
    assert {term.index.event_time: term.estimate for term in terms} == pytest.approx(wanted)
    assert headline.estimate == pytest.approx(binned.k[binned.d == 1].map(wanted).mean())
    assert result.table("joint_tests").terms.tolist() == ["periods before treatment", "periods of treatment"]


def test_collinear_controls_are_named_and_change_nothing(regress, frame):
    more = frame.assign(both=frame.x - 2 * frame.z, size=frame.unit**0.5)
    result = regress(more, controls=["x", "z", "both", "size"], fixed_effects="unit")
    plain = regress(frame, controls=["x", "z"], fixed_effects="unit")
    assert "both, size" in result.findings.sections["collinear"].text
    assert result.effects[["estimate", "se"]].to_numpy() == pytest.approx(plain.effects[["estimate", "se"]].to_numpy())


def test_dummies_for_every_arm_are_refused(regress, frame):
    with pytest.raises(InputError, match="'a', 'b', 'c' is determined by the others"):
        regress(frame.join(pd.get_dummies(frame.kind)), treatment=["a", "b", "c"])


def test_powers_of_a_year_are_as_exact_as_those_of_a_centred_one(regress, frame):
    powers = {f"p{k}": f"t^{k}" for k in (1, 2, 3)}
    raw = regress(frame, define=powers, controls="p*")
    centred = regress(frame.assign(t=frame.t - 2005), define=powers, controls="p*")
    assert raw.effects.estimate[0] == pytest.approx(centred.effects.estimate[0], rel=1e-7)


def test_a_control_with_thousands_of_levels_is_absorbed(regress):
    rng = np.random.default_rng(1)
    shop, d = rng.integers(3000, size=90_000), rng.normal(size=90_000)
    frame = pd.DataFrame({"shop": shop, "d": d, "y": d + np.sin(shop) + rng.normal(size=90_000)})
    within = frame[["d", "y"]] - frame.groupby("shop").transform("mean")
    result = regress(frame, controls="shop", categorical="shop")
    assert result.effects.estimate.tolist() == pytest.approx([within.d @ within.y / (within.d @ within.d)])


def test_a_control_that_alone_tells_who_is_treated_is_only_a_warning(regress, frame):
    result = regress(frame.assign(d=frame.x > 0), controls="x")
    assert result.effects.estimate[0] == pytest.approx(smf.ols("y ~ I(1 * (x > 0)) + x", frame).fit().params.iloc[1])
    assert any("No overlap" in warning for warning in result.warnings)


def test_one_persistent_series_gets_intervals_that_cover(regress):
    from scipy.signal import lfilter

    rejected = 0
    for seed in range(100):
        d, y = lfilter([1], [1, -0.7], np.random.default_rng(seed).normal(size=(2, 150)))
        result = regress(pd.DataFrame({"t": np.arange(150), "d": d, "y": y}), time="t", snapshot=False)
        rejected += result.effects.p_value[0] < 0.05
    assert result.diagnostics["errors"] == "newey_west" and rejected <= 12


def test_controls_that_use_up_the_clusters_widen_the_interval(regress):
    rejected = 0
    for seed in range(100):
        rng, town = np.random.default_rng(seed), np.repeat(np.arange(14), 10)
        frame = pd.DataFrame(rng.normal(size=(14, 8))[town], columns=["y", "d", *"abcefg"]).assign(town=town)
        frame["y"] += rng.normal(size=140) / 3
        rejected += regress(frame, controls=list("abcefg"), cluster="town", snapshot=False).effects.p_value[0] < 0.05
    assert rejected <= 10


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"errors": "newey_west"}, "needs `time`"),
        ({"errors": "newey_west", "time": "t"}, "needs `unit`"),
        ({"errors": "driscoll_kraay", "time": "t", "cluster": "unit"}, "takes the place of `cluster`"),
        ({"lags": 2}, "`lags` needs"),
        ({"test": "z", "controls": "x"}, "no coefficient of 'z'"),
        ({"event_window": [-2, 2]}, "needs `unit` and `time`"),
        ({**PANEL, "event_window": [-2, 2], "define": {"d": "x > 0"}}, "untreated again"),
        ({**PANEL, "event_window": [-9, 9], "rows": "unit % 4 < 2"}, "never treated"),
        ({"fixed_effects": "unit[kind]"}, r"unit\^kind"),
        ({"fixed_effects": "unit^month"}, "no column 'month'"),
    ],
)
def test_a_mistake_is_named(regress, frame, keys, cause):
    with pytest.raises(InputError, match=cause):
        regress(frame, **keys)


def test_event_times_are_dated_by_rows_that_are_left_out_too(regress, frame):
    exact = frame.assign(y=(frame.since + 1).clip(0, 3).fillna(0) + frame.x / 1e6)
    blank = exact.assign(y=exact.y.mask((exact.since == 0) & (exact.unit < 20)))
    late = exact[(exact.unit != 0) | (exact.since > 0)]
    for data, keys in ((blank, {}), (exact, {"rows": "t != 2004"}), (late, {})):
        result = regress(data, **PANEL, event_window=[-3, 2], **keys)
        assert result.effects.estimate[1:].tolist() == pytest.approx([0, 0, 1, 2, 3], abs=1e-5)
    assert "1 treated unit" in result.warnings[0]


def test_a_product_that_rests_on_one_cluster_has_no_interval_and_costs_no_other_term_its_own(regress, frame):
    data = frame.assign(d=frame.t > 2005, one=frame.unit == 0)
    found = regress(data, interact="one", fixed_effects="unit").effects.set_index("name")
    assert np.isnan(found.se["d × one"]) and found.se["d"] > 0


def test_a_group_that_the_effects_absorb_keeps_its_products(regress, frame):
    data = frame.assign(group=frame.unit < 20, post=frame.t > 2005)
    found = regress(data, treatment="group", interact="post", fixed_effects=["unit", "t"]).effects
    wanted = regress(data.assign(d=data.group & data.post), fixed_effects=["unit", "t"]).effects
    assert found.loc[0, ["estimate", "se"]].tolist() == pytest.approx(wanted.loc[0, ["estimate", "se"]].tolist())
