"""Defined columns, lags, counts and identifiers, through whole analyses."""

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import InputError


def figures(result):
    return result.effects[["estimate", "se"]].to_numpy()


def test_defined_columns_act_as_if_the_file_had_them(confounded, quick):
    frame = confounded().assign(wage=lambda f: np.exp(f.y))
    define = {"high": "square > 1", "square": "X1^2", "y": "ln(wage)", "x2": "x2 * 1000"}
    made = frame.assign(square=frame.x1**2, high=frame.x1**2 > 1)
    found = quick(frame.drop(columns="y"), define=define, controls=["x*", "square", "high"], rows="square < 4")
    expected = quick(made[made.square < 4], controls=["x*", "square", "high"])
    np.testing.assert_allclose(figures(found), figures(expected), rtol=1e-9)
    assert "y = ln(wage)" in " ".join(found.table("columns")["columns"])


def test_a_glob_never_makes_a_control_of_what_the_outcome_is_defined_from(confounded, sample_of):
    frame = confounded()[["x1", "d"]].assign(revenue=lambda f: np.exp(f.x1 + f.d), orders=lambda f: f.index % 5 + 1)
    logged = sample_of(frame, define={"y": "ln(revenue)"}, controls="*")
    assert [column.name for column in logged.controls] == ["x1", "orders"]
    with pytest.raises(InputError, match="A glob matches orders, revenue"):
        sample_of(frame, define={"y": "revenue / orders"}, controls="*")


def test_a_logarithm_of_zero_is_refused_unless_the_filter_or_the_definition_deals_with_it(confounded, sample_of):
    frame = confounded().assign(wage=lambda f: np.exp(f.y).mask(f.index < 7, 0).mask(f.index == 9))
    with pytest.raises(InputError, match="define.y: It has no value in 7 rows"):
        sample_of(frame, define={"y": "ln(wage)"})
    assert sample_of(frame, define={"y": "ln(wage)"}, rows="wage > 0").n == len(frame) - 8
    assert sample_of(frame, define={"y": "if(wage > 0, ln(wage), 0)"}).n == len(frame) - 1


@pytest.mark.parametrize(
    ("define", "refusal"),
    [
        ({"a": "b + 1", "b": "a + 1"}, "defined by each other"),
        ({"a": "a + 1"}, "defined by itself"),
        ({"a": "x11 + 1"}, "define.a: The data have no column 'x11'. Did you mean 'x1'"),
        ({"a": "lag(x1)"}, "needs `time`"),
        ({"a": "lgo(x1)"}, "Did you mean 'log'"),
    ],
)
def test_a_wrong_definition_is_refused(confounded, sample_of, define, refusal):
    with pytest.raises(InputError, match=refusal):
        sample_of(confounded(), define=define, controls="a")


SPELLINGS = {
    "numbers": np.arange(6),
    "biennial": 1990 + 2 * np.arange(6),
    "digits": [202310, 202311, 202312, 202401, 202402, 202403],
    "fractions": np.round(2020 + np.arange(6) / 12, 3),
    "quarters": [str(quarter) for quarter in pd.period_range("2019Q3", periods=6, freq="Q")],
    "month names": ["Oct 2023", "Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024", "Mar 2024"],
    "month ends": pd.date_range("2023-10-31", periods=6, freq="ME"),
    "iso weeks": ["2020-W51", "2020-W52", "2020-W53", "2021-W01", "2021-W02", "2021-W03"],
    "stata weeks": ["2020w50", "2020w51", "2020w52", "2021w1", "2021w2", "2021w3"],
    "working days": pd.bdate_range("2024-01-03", periods=6),
    "days over a change of clocks": pd.date_range("2024-03-28", periods=6, tz="Europe/Berlin"),
    "hours over a change of clocks": pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Berlin"),
}


@pytest.mark.parametrize("times", SPELLINGS.values(), ids=SPELLINGS)
def test_a_lag_is_the_same_units_previous_period_and_never_jumps_a_gap(sample_of, times):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"firm": np.repeat(np.arange(40), 6), "step": np.tile(np.arange(6), 40)})
    frame = frame.assign(y=rng.normal(size=240), d=rng.normal(size=240), t=pd.Series(times).array[frame.step])
    frame = frame.drop(index=[2, 9]).sample(frac=1, random_state=0).reset_index(drop=True)
    expected = frame.merge(frame.assign(step=frame.step + 1), on=["firm", "step"], how="left").y_y
    sample = sample_of(frame, unit="firm", time="t", define={"before": "lag(y)"}, controls="before")
    assert sample.rows.tolist() == np.flatnonzero(expected.notna()).tolist()
    assert sample.controls[0].values.tolist() == expected.dropna().tolist()
    assert sample.clusters[0].name == "firm"


def test_lags_nest_see_rows_that_the_filter_drops_and_need_one_row_a_period(sample_of):
    frame = pd.DataFrame({"t": np.arange(30), "y": np.arange(30.0) ** 2 + 1, "d": np.arange(30) % 2})
    define = {"growth": "ln(y) - lag(ln(y), 2)", "same": "lead(lag(y))"}
    sample = sample_of(frame, time="t", define=define, controls=["growth", "same"], rows="t >= 10")
    np.testing.assert_allclose(sample.controls[0].values, np.log(frame.y).diff(2)[10:29])
    assert sample.controls[1].values.tolist() == frame.y[10:29].tolist()
    with pytest.raises(InputError, match="30 rows repeat"):
        sample_of(pd.concat([frame, frame]), time="t", define=define, controls="growth")


def test_the_runs_day_is_recorded_so_that_a_rerun_keeps_the_same_rows(confounded, quick):
    frame = confounded().assign(day=lambda f: pd.Timestamp("2024-06-30") - pd.to_timedelta(f.index % 100, "D"))
    result = quick(frame, rows="day > {date} - 28", date="2024-06-30")
    assert result.n == (frame.day > "2024-06-02").sum()
    assert neyman.rerun(result.run_id, inline=True).diagnostics["rerun"] == "identical"
    with pytest.raises(InputError, match="`date` has no effect"):
        quick(frame, date="2024-06-30")


def test_a_saved_forest_defines_its_columns_for_new_rows(confounded, quick):
    frame = confounded().assign(income=lambda f: np.exp(f.x1), side=lambda f: np.where(f.x2 > 0, "east", "west"))
    keys = {"method": "causal_forest", "trees": 48, "heterogeneity": False, "controls": ["logged", "east"]}
    result = quick(frame, define={"logged": "ln(income)", "east": "side == 'east'"}, **keys)
    model, new = neyman.load_forest(result.run_id), frame[frame.side == "west"]
    expected = model.predict(pd.DataFrame({"logged": np.log(new.income), "east": 0}))
    pd.testing.assert_frame_equal(model.predict(new[["income", "side"]].rename(columns=str.upper)), expected)
    assert expected.cate.nunique() > 5


@pytest.mark.parametrize("count", [-1, 1.5, None])
def test_a_count_must_be_whole(confounded, sample_of, count):
    frame = confounded().assign(n=2.0)
    frame.loc[3, "n"] = count
    with pytest.raises(InputError, match="counts: 'n' must be a whole number, 0 or more, but is not in 1 rows"):
        sample_of(frame, counts="n")


def test_four_rows_of_counts_give_the_difference_of_two_proportions(quick):
    cells = pd.DataFrame({"d": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9_000, 1_000, 8_800, 1_200]})
    result = quick(cells, method="ate", controls=[], counts="n", propensity=0.5)
    assert result.n == 20_000
    assert figures(result)[0] == pytest.approx([0.02, np.sqrt((0.1 * 0.9 + 0.12 * 0.88) / 10_000)], rel=0.01)
    with pytest.raises(InputError, match="counts: The rows are expanded"):
        quick(cells.assign(n=cells.n * 10**9), controls=[], counts="n")


def test_identifiers_label_the_per_row_tables_exactly_and_are_no_controls(confounded, quick):
    frame = confounded().assign(user=lambda f: 2**60 + f.index, fold="x", n=lambda f: f.index % 3)
    result = quick(frame, controls="*", identifiers=["user", "fold"], counts="n", rows="x1 > -1")
    expected = frame.user[frame.x1 > -1].repeat(frame.n[frame.x1 > -1])
    pd.testing.assert_series_equal(result.predictions.user, expected)
    saved = pd.read_parquet(result.folder / "influence.parquet")
    assert (saved.user.tolist(), saved.row.tolist()) == (expected.tolist(), expected.index.tolist())
    assert str(2**60 + 1) not in (result.folder / "record.json").read_text()
    with pytest.raises(InputError, match="both `controls` and `identifiers`"):
        quick(frame, controls="user", identifiers="user")
