import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from neyman import InputError
from neyman.studies.designs.identification import staggered

CONTROLS = ["x1", "x2", "x3"]
LEARNERS = (LinearRegression(), LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky"))
PANEL = {"method": "did", "unit": "unit", "time": "period"}
EXACT = {"folds": "fold", "clip": 0.01, "small_sample": False}


@pytest.fixture(scope="module")
def panel():
    frame = staggered(np.random.default_rng(0), units=300, p=3).frame
    first = frame.period.where(frame.d == 1).groupby(frame.unit).transform("min")
    return frame.assign(first=first.fillna(0), fold=frame.unit % 3)


def on_folds(model, folds):
    model.set_sample_splitting([(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)])
    return model.fit()


@pytest.mark.parametrize(("against", "anticipation"), [("never_treated", 0), ("not_yet_treated", 1)])
def test_group_time_effects_agree_with_doubleml_on_an_unbalanced_panel(quick, panel, against, anticipation):
    doubleml = pytest.importorskip("doubleml")
    frame = panel.sample(frac=0.9, random_state=0).sort_index()
    keys = {"treatment": "first", "compare_with": against, "anticipation": anticipation}
    ours = quick(frame, **keys, **PANEL, **EXACT).table("group_time").set_index(["cohort", "period"])
    columns = {"y_col": "y", "d_cols": "first", "t_col": "period", "id_col": "unit", "x_cols": CONTROLS}
    data = doubleml.data.DoubleMLPanelData(frame.astype({"first": int}), **columns)
    for cohort, period in [(3, 3), (3, 4), (5, 6)]:
        peer = doubleml.did.DoubleMLDIDBinary(
            data, cohort, cohort - 1 - anticipation, period, *LEARNERS, against, anticipation
        )
        on_folds(peer, peer.data_subset.unit % 3)
        found = ours.loc[str(cohort), str(period)]
        assert [found.estimate, found.se] == pytest.approx([peer.coef[0], peer.se[0]], rel=1e-6)


@pytest.mark.parametrize("followed", [True, False])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_two_periods_and_their_bounds_agree_with_doubleml(quick, panel, followed):
    doubleml = pytest.importorskip("doubleml")
    frame = panel.query("period in (2, 3)").assign(
        d=lambda rows: 1 * (rows["first"] == 3), t=lambda rows: rows.period - 2
    )
    keys = PANEL if followed else {"method": "did", "time": "period"}
    ours = quick(frame, sensitivity=True, **keys, **EXACT)
    if followed:
        frame = frame.assign(y=frame.groupby("unit").y.diff()).dropna()
    data = doubleml.DoubleMLDIDData(frame, "y", "d", CONTROLS, t_col=None if followed else "t")
    peer = on_folds((doubleml.DoubleMLDID if followed else doubleml.DoubleMLDIDCS)(data, *LEARNERS), frame.fold)
    assert len(ours.effects) == 1
    assert list(ours.effects.loc[0, ["estimate", "se"]]) == pytest.approx([peer.coef[0], peer.se[0]], rel=1e-6)
    for key in ("sigma2", "nu2"):
        assert ours.diagnostics[f"sensitivity.{key}"] == pytest.approx(peer.sensitivity_elements[key].item(), rel=1e-6)


def test_without_controls_it_is_the_plain_difference_with_its_jackknife_error(quick, panel):
    wide, first = panel.pivot(index="unit", columns="period", values="y"), panel.groupby("unit")["first"].first()

    def overall(wide, first):
        changes = [(wide[t] - wide[g - 1], first == g) for g in (3, 5) for t in range(g, 7)]
        return np.concatenate([change[own] - change[first == 0].mean() for change, own in changes]).mean()

    result = quick(panel, controls=[], small_sample=False, **PANEL)
    assert result.effects.estimate[0] == pytest.approx(overall(wide, first)) and result.fits["computed"] == 0
    columns, starts = {t: wide[t].to_numpy() for t in wide}, first.to_numpy()
    left_out = [overall({t: np.delete(y, i) for t, y in columns.items()}, np.delete(starts, i)) for i in range(300)]
    assert result.effects.se[0] == pytest.approx(np.std(left_out) * np.sqrt(299), rel=0.02)


def test_every_way_of_saying_who_is_treated_when_gives_the_same(quick, panel):
    frame = panel.query("first != 5").assign(
        group=lambda rows: rows["first"] == 3, quarter=lambda rows: "200" + rows.period.astype(str) + "Q1"
    )
    expected = quick(frame, **PANEL, **EXACT).effects.estimate
    for keys in ({"treatment": "first"}, {"treatment": "group", "start": 3}, {"time": "quarter"}):
        assert list(
            quick(frame.sample(frac=1, random_state=0), **PANEL | EXACT | keys).effects.estimate
        ) == pytest.approx(list(expected))


def test_groups_coded_one_and_two_are_not_read_as_periods(quick, panel):
    frame = panel.query("period in (2, 3)").eval("period = period - 2")
    coded = frame.assign(d=1 + (frame["first"] == 3))
    assert quick(coded, **PANEL).effects.equals(quick(frame, **PANEL).effects)


def test_controls_are_taken_before_treatment(quick, panel):
    spoiled = panel.assign(x1=panel.x1 + panel.d * panel.y)
    assert quick(spoiled, **PANEL).effects.equals(quick(panel, **PANEL).effects)


def test_the_band_holds_the_truth_and_a_trend_is_noticed(quick, panel):
    result = quick(panel, **PANEL)
    events, truth = result.effects[1:], [0, 0, 0, 0.5, 1, 1.5, 2]
    assert ((events.joint_low < truth) & (events.joint_high > truth)).all() and result.diagnostics["pre_trend_p"] > 0.05
    assert "Trends differed" in quick(panel.eval("y = y + period * (first > 0) / 2"), **PANEL).warnings[0]


def test_weights_equal_copies_of_units_in_a_cluster(quick, panel):
    frame = panel.assign(w=1 + panel.unit % 2, family=panel.unit)
    copied = pd.concat([frame, frame.query("w == 2").eval("unit = unit + 1000")])
    weighted = quick(frame, weights="w", **PANEL, **EXACT).effects
    pd.testing.assert_frame_equal(weighted, quick(copied, cluster="family", **PANEL, **EXACT).effects, atol=1e-3)


def test_cross_sections_of_groups_and_cohorts_too_small_for_an_interval(quick, panel):
    state = (panel.unit % np.where(panel["first"] == 3, 2, 10)) + 10 * panel["first"]
    result = quick(panel.assign(unit=state), controls=[], small_sample=False, **PANEL)
    assert (
        not result.diagnostics["panel"] and "No interval is given for d, period +2; d, period +3" in result.warnings[0]
    )
    assert result.effects.estimate[0] == pytest.approx(quick(panel, controls=[], **PANEL).effects.estimate[0])
    assert list(result.effects.se.isna()) == [False] * 6 + [True] * 2


def test_units_treated_from_the_start_are_left_out(quick, panel):
    count = panel.query("first == 3").unit.nunique()
    assert f"{count} treated units were left out" in quick(panel.query("period > 2"), **PANEL).warnings[0]


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ("d = d * period", {}, "must be yes or no"),
        ("d = first > 0", {}, "`start`"),
        ("period = period + (period == 1)", {}, "repeat another's"),
        ("d = d", {"cluster": "period"}, "same in all the rows"),
        ("d = d", {"rows": "first > 0", "compare_with": "never_treated"}, "No unit is never treated"),
        ("d = d", {"unit": None, "rows": "period == 2 or period == 3"}, "mark the treated group"),
        ("d = d", {"time": None}, "`time` is required"),
    ],
)
def test_refusals(quick, panel, change, keys, message):
    with pytest.raises(InputError, match=message):
        quick(panel.eval(change), **PANEL | keys)


@pytest.mark.parametrize("written", [False, True])
def test_dated_periods_are_shown_as_dates_and_can_mark_the_start(quick, panel, written):
    frame = panel[panel["first"].isin([0, 3])].eval("d = first > 0")
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * frame.period, "D")
    dated = quick(frame.assign(period=days.astype(str) if written else days), **PANEL, start="2020-01-22")
    assert dated.effects.equals(quick(frame, **PANEL, start=3).effects)
    assert dated.table("cohorts")["cohort"].tolist() == ["2020-01-22"]
