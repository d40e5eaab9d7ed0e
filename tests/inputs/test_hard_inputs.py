"""Ordinary mistakes on which an estimator could be confidently wrong."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neyman import InputError

METHODS = ["plr", "ate", "att"]
WITH_EXTRA = ["x1", "x2", "x3", "extra"]


@pytest.mark.parametrize(
    "copy",
    [
        lambda f: f.y * 1000 + 3,
        lambda f: -np.exp(f.y),
        lambda f: f.y.round(1),
        lambda f: f.y.mask(f.index % 20 == 0),
        lambda f: 2 - f.d,
        lambda f: f.d.map({0: "north", 1: "south"}),
    ],
)
def test_a_copy_of_the_outcome_or_treatment_among_the_controls_is_refused(confounded, quick, copy):
    with pytest.raises(InputError, match="'extra' is the (outcome 'y'|treatment 'd') under another name"):
        quick(confounded(5000).assign(extra=copy), controls=WITH_EXTRA)


@pytest.mark.parametrize("method", METHODS)
def test_a_sorted_files_row_number_and_a_cut_off_are_refused(confounded, quick, method):
    with pytest.raises(InputError, match="No overlap: the control 'extra'"):
        quick(confounded().sort_values("d").assign(extra=np.arange(400)), method=method, controls=WITH_EXTRA)
    with pytest.raises(InputError, match="No overlap: the control 'x1'"):
        quick(confounded().assign(d=lambda f: f.x1 > 0.3), method=method)
    with pytest.raises(InputError, match="No overlap: (the controls predict|by the controls 'x1' and 'x2')"):
        quick(confounded(2000).assign(d=lambda f: f.x1 + f.x2 > 0), method=method)


def test_all_problems_come_at_once_and_each_can_be_waived(confounded, quick):
    frame = pd.concat([confounded(100).assign(extra=lambda f: 2 * f.y, tag=[f"p{j}" for j in range(100)])] * 3)
    with pytest.raises(InputError, match=r"(?s)copied_column.*repeated_rows"):
        quick(frame, controls=WITH_EXTRA)
    assert "Waived the check repeated_rows" in quick(frame, waive="repeated_rows").warnings[0]
    with pytest.raises(InputError, match="like an identifier"):
        quick(frame[:100], controls=["x1", "tag"])


@pytest.mark.parametrize("learner", ["linear", "lasso"])
def test_units_do_not_matter(confounded, quick, learner):
    frame = confounded().assign(x1=lambda f: f.x1.round(4))
    odd = frame.assign(
        x1=pd.Timestamp("2024-01-01") + pd.to_timedelta((frame.x1 * 1e4).round(), "h"), x2=frame.x2 * 1e12
    )
    pd.testing.assert_frame_equal(quick(odd, learner=learner).effects, quick(frame, learner=learner).effects, rtol=1e-5)


def test_copies_are_refused_unless_chance_explains_them(confounded, quick):
    for frame in (confounded(200), confounded(200).assign(y=lambda f: f.y > 0)):
        with pytest.raises(InputError, match="exact copies.*`cluster`"):
            quick(pd.concat([frame] * 4))
    discrete = (confounded(5000) > 0.3).astype(int)
    assert quick(discrete).n == 5000


@pytest.mark.parametrize(
    "labels",
    [("no", "yes"), ("NO", " Yes"), (False, True), ("false", "TRUE"), ("Control", "Treated"), (1, 2), ("N", "Y")],
)
def test_common_codings_of_a_treatment_just_work(confounded, quick, labels):
    frame = confounded()
    result = quick(frame.assign(d=frame.d.map(dict(enumerate(labels)))))
    assert result.effects.equals(quick(frame).effects)


def test_an_unclear_coding_asks_which_level_is_treated(confounded, quick):
    frame = confounded().assign(d=lambda f: f.d.map({0: "ineligible", 1: "eligible"}))
    with pytest.raises(InputError, match="treated: LEVEL.*'eligible' and 'ineligible'"):
        quick(frame)
    result = quick(frame, treated="Eligible")
    assert result.effects.equals(quick(confounded()).effects)
    assert (result.diagnostics["treated.d"], result.diagnostics["baseline.d"]) == ("eligible", "ineligible")


def test_thin_overlap_shows_what_clipping_did(confounded, quick):
    frame = confounded(3000)
    frame["extra"] = frame.x1 > frame.x1.quantile(0.9)
    frame.loc[frame.extra & (frame.index % 300 > 0), "d"] = 1
    result = quick(frame, method="ate", controls=WITH_EXTRA, waive="overlap")
    assert result.diagnostics["rows_clipped"] > 200 and "clipped" in result.warnings[-1]
    assert {"clipped at 0.05", "overlap-weighted (another estimand)"} <= set(result.table("overlap").variant)


@pytest.mark.parametrize("method", METHODS)
def test_too_little_treatment_is_refused_or_gets_no_interval(confounded, quick, method):
    frame = confounded(500)
    with pytest.raises(InputError, match="the same in all 500 rows"):
        quick(frame.assign(d=1), method=method)
    with pytest.raises(InputError, match="494 untreated, 6 treated"):
        quick(frame.assign(d=frame.index < 6), method=method)
    result = quick(frame.assign(town=frame.index // 20, d=frame.index < 40), method=method, cluster="town")
    (effect,) = result.findings.effects
    assert np.isfinite(effect.estimate) and (effect.se, effect.ci_low, effect.p_value) == (None, None, None)
    assert any("only 2 of the 25 clusters" in warning for warning in result.warnings)


def test_a_category_within_clusters_is_sent_to_fixed_effects(confounded, quick):
    frame = confounded(600).assign(school=lambda f: "s" + (f.index // 10).astype(str), city=lambda f: f.index // 50)
    with pytest.raises(InputError, match="'school' lies in one cluster.*`fixed_effects`"):
        quick(frame, controls=["x1", "school"], cluster="city")
    said = quick(frame, fixed_effects="school", cluster="city").findings.sections
    assert "Fixed effects absorbed: school" in said["sample"].text and "share their city" in said["errors"].text


@pytest.mark.parametrize("learner", ["linear", "lasso", "boosting", "auto"])
def test_a_level_seen_once_fails_no_fold(confounded, quick, learner):
    frame = confounded().assign(extra=["rare", *(f"level {j % 11}" for j in range(399))])
    effect = quick(frame, method="ate", controls=WITH_EXTRA, learner=learner, repeats=1).findings.effects[0]
    assert abs(effect.estimate - 1) < 3 * effect.se < 0.6


def test_the_missing_rule(confounded, quick):
    frame = confounded(1000)
    few = frame.assign(y=frame.y.mask(frame.index < 30), d=frame.d.mask(frame.index > 989), extra=np.nan)
    result = quick(few, controls=WITH_EXTRA)
    assert result.effects.equals(quick(frame[30:990]).effects)
    assert "'extra' is empty" in result.warnings[0]
    assert f"('y' 30, 'd' 10), and were dropped: {(frame.d[:30] == 0).sum()} of" in result.warnings[1]

    many = frame.assign(x1=frame.x1.mask(np.random.default_rng(0).random(1000) < 0.1 + 0.2 * frame.d))
    with pytest.raises(InputError, match="over a tenth.*`missing: drop`.*`missing: indicator`"):
        quick(many)
    marked, dropped = quick(many, missing="indicator"), quick(many, missing="drop")
    assert (marked.n, dropped.n) == (1000, many.x1.count())
    assert marked.table("complete_cases").estimate[0] == pytest.approx(dropped.effects.estimate[0])


def test_stray_cells_among_numbers_never_make_a_category(confounded, quick):
    frame = confounded().assign(x1=lambda f: (1000 * f.x1).round(1))
    text = frame.x1.map("{:,.1f}".format).mask(frame.index == 3, "n/a").mask(frame.index == 4, ".")
    assert quick(frame.assign(x1=text)).effects.equals(quick(frame.drop([3, 4])).effects)
    with pytest.raises(InputError, match="'x1' holds numbers.*'see note', in row 8") as refusal:
        quick(frame.assign(x1=text.mask(frame.index == 7, "see note")))
    assert "see note" not in refusal.value.shareable


def test_a_yes_no_outcome_is_stated_in_percentage_points(confounded, quick):
    result = quick(confounded(3000).assign(y=lambda f: f.y > 3), method="ate")
    assert result.predictions.filter(like="outcome").stack().between(0, 1).all()
    assert f"{100 * result.effects.estimate[0]:.4g} percentage points" in repr(result)


def test_input_past_a_limit_is_refused(confounded, quick):
    many = confounded(50_000).assign(extra=lambda f: (f.index % 25_000).astype(str) + "x")
    with pytest.raises(InputError, match="25,000 levels; the limit is 20,000"):
        quick(many, controls=WITH_EXTRA, method="ate")
    with pytest.raises(InputError, match="from 2 to 100"):
        quick(confounded(), folds=101)


KINDS = {
    "float": lambda v: v,
    "huge": lambda v: v * 1e28,
    "tiny": lambda v: v * 1e-28,
    "absurd": lambda v: v * 1e200,
    "integer": lambda v: (3 * v).round().astype("Int64"),
    "boolean": lambda v: (v > 0).astype("boolean"),
    "text": lambda v: v.round().map("level {}".format),
    "category": lambda v: pd.qcut(v, 3),
    "date": lambda v: pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(v.round(2), "D"),
    "decimal": lambda v: v.map(lambda x: Decimal(f"{x:.2f}")),
    "constant": lambda v: 0 * v,
    "list": lambda v: v.map(lambda x: [x]),
}


@settings(max_examples=150)
@given(
    st.tuples(
        st.sampled_from(["float", "boolean", "integer", *KINDS]),
        st.sampled_from(["boolean"] * 12 + [*KINDS]),
        *[st.sampled_from([*KINDS][:-1])] * 3,
    ),
    st.sampled_from([3, 12, 25, 60, 150]),
    st.sampled_from([0, 0, 0.02, 0.3]),
    st.fixed_dictionaries(
        {"method": st.sampled_from(METHODS), "learner": st.sampled_from(["linear", "lasso", "boosting", "auto"])},
        optional={
            "missing": st.sampled_from(["drop", "indicator"]),
            "cluster": st.sampled_from(["g", ["g", "h"]]),
            "weights": st.just("w"),
            "fixed_effects": st.just("h"),
        },
    ),
)
def test_any_table_gives_a_finite_result_or_a_refusal(quick, kinds, n, gaps, keys):
    rng = np.random.default_rng(n)
    columns = {
        name: KINDS[kind](pd.Series(rng.normal(size=n)))
        for name, kind in zip(["y", "d", "x1", "x2", "x3"], kinds, strict=True)
    }
    frame = pd.DataFrame({name: values.mask(rng.random(n) < gaps) for name, values in columns.items()})
    frame = frame.assign(g=rng.integers(0, 9, n), h=rng.integers(0, 5, n), w=rng.exponential(size=n).round(1))
    try:
        result = quick(frame, repeats=1, folds=2, **keys)
    except InputError:
        return
    for effect in result.findings.effects:
        assert np.isfinite([value for value in effect.to_dict().values() if isinstance(value, float)]).all()
        assert effect.estimate is not None and (effect.se is not None or "No interval" in str(result.warnings))


def test_a_total_row_and_codes_for_no_answer_are_refused(confounded, quick):
    frame = confounded()
    with pytest.raises(InputError, match="Remove the table's total"):
        quick(pd.concat([frame, frame.sum().to_frame().T]))
    with pytest.raises(InputError, match="'d' is 0 or 1 but for 8 rows"):
        quick(frame.assign(d=frame.d.mask(frame.index % 50 == 0, 9)))
    with pytest.raises(InputError, match="The rare levels are 'treeted'"):
        quick(frame.assign(d=frame.d.map({0: "control", 1: "treated"}).mask(frame.index == 3, "treeted")))


def test_blank_controls_are_not_taken_for_none(confounded, quick):
    with pytest.raises(InputError, match="controls: This key is required"):
        quick(confounded(), controls=None)


def test_a_label_of_one_row_is_in_no_warning_or_refusal_that_servers_get(confounded, quick):
    frame = confounded().assign(d=lambda f: f.d.map({0: "control", 1: "letter"}).mask(f.index == 5, "ask Mrs Lee"))
    assert "d = letter" in (warning := quick(frame.assign(y=frame.y.mask(frame.index == 5))).warnings[0])
    with pytest.raises(InputError, match="Mrs Lee") as refusal:
        quick(frame, method="ate", waive="small_arm")
    assert "Lee" not in warning + refusal.value.shareable
