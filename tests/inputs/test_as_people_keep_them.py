"""Survey files with labels, tables with totals, and new rows that were saved in another way."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import neyman
from neyman import InputError


@pytest.fixture
def frame(confounded):
    return confounded(200)


@pytest.fixture(params=["dta", "sav"])
def saved(request, tmp_path):
    def save(frame, **labels):
        write = getattr(pyreadstat, f"write_{request.param}")
        write(frame, path := tmp_path / f"survey.{request.param}", variable_value_labels=labels)
        return path

    return save


@pytest.mark.parametrize(("yes", "no"), [(1, 2), (0, 1), (1, 0)])
def test_yes_and_no_go_by_their_labels_and_expressions_see_the_codes(sample_of, frame, saved, yes, no):
    path = saved(
        frame.assign(d=np.where(frame.d, yes, no), e=np.where(frame.d, yes, no)),
        d=(labels := {yes: "Yes", no: "No"}),
        e=labels,
    )
    for keys in (
        {},
        {"treated": "Yes"},
        {"treated": yes},
        {"baseline": no},
        {"treatment": "k", "define": {"k": f"e != {no}"}},
    ):
        assert sample_of(path, **keys).treatments[0].values.tolist() == frame.d.tolist()
    for rows in (f"e == {yes}", "e == 'yes'", "e", "e == true", "e != 'No'"):
        assert sample_of(path, treatment="x1", rows=rows).rows.tolist() == np.flatnonzero(frame.d).tolist()


def test_a_labelled_dummy_stays_a_dummy_and_answers_to_its_labels(sample_of, frame, saved):
    path = saved(frame, d={0: "white", 1: "minority"})
    assert sample_of(path).treatments[0].values.tolist() == frame.d.tolist()
    assert sample_of(path, treated="White").treatments[0].values.tolist() == (1 - frame.d).tolist()
    assert sample_of(path, treatment="x1", rows="d = 'minority'").n == frame.d.sum()


def test_a_labelled_scale_is_a_category_unless_it_is_listed_as_numeric(sample_of, frame, saved):
    scale = np.array([1, 2, 3, 9])[np.arange(200) % 13 // 4]
    path = saved(frame.assign(view=scale), view={1: "low", 2: "middle", 3: "high", 9: "Refused"})
    assert sample_of(path, controls="view").controls[0].levels == ("low", "middle", "high", "Refused")
    assert sample_of(path, outcome="view", numeric="view").outcome.values.tolist() == scale[scale < 9].tolist()
    assert sample_of(path, rows="view >= 'middle' and view < 9").n == np.isin(scale, (2, 3)).sum()


@pytest.mark.parametrize("label", ["Refused", "keine Angabe"])
def test_a_labelled_code_for_no_answer_is_no_amount(sample_of, frame, saved, label):
    income = (frame.y**2).mask(frame.index < 9, -99).mask(frame.index == 9, 90)
    sample = sample_of(saved(frame.assign(y=income), y={-99: label, 90: "90 or more"}))
    assert sample.outcome.values.tolist() == income[9:].tolist()


def test_an_ordered_category_can_be_compared(sample_of, frame):
    grade = pd.Categorical.from_codes(np.arange(200) % 3, ["fair", "good", "best"], ordered=True)
    assert sample_of(frame.assign(grade=grade), rows="grade >= 'Good'").n == np.sum(grade >= "good")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_thousands_that_nothing_settles_are_refused(sample_of, frame, tmp_path, separator):
    prices = (np.arange(200) * 37 % 90 + 10) * 1000 + np.arange(200) % 9 * (100 if separator == "\t" else 107)
    written = frame[["d"]].assign(y=[f"{price:,}".replace(",", ".") for price in prices])
    written.to_csv(path := tmp_path / "a.csv", sep=separator, index=False)
    with pytest.raises(InputError, match="decimal comma"):
        sample_of(path)
    written.assign(unused="3,6").to_csv(path, sep=separator, index=False)
    assert sample_of(path).outcome.values.tolist() == prices.tolist()


def test_new_rows_that_prove_another_decimal_mark_are_read_by_it(frame, tmp_path):
    frame = frame.assign(x1=(3000 + 500 * frame.x1).round().astype(int), x2=frame.x2.round(1))
    frame.to_csv(tmp_path / "a.csv", index=False)
    keys = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2"], "learner": "linear", "trees": 48}
    forest = neyman.estimate(tmp_path / "a.csv", method="causal_forest", **keys, inline=True, cache=False)
    german = frame.assign(x1=[f"{value:,}".replace(",", ".") for value in frame.x1])
    german.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    assert forest.predict(tmp_path / "new.csv").cate.tolist() == forest.predict(frame).cate.tolist()


def test_new_rows_take_lags_over_the_period_of_the_first(frame):
    months = pd.date_range("2020-01-01", periods=40, freq="MS")
    panel = frame.assign(shop=np.arange(200) // 40, month=np.tile(months, 5))
    keys = {"unit": "shop", "time": "month", "cluster": "none", "define": {"before": "lag(x1)"}, "controls": "before"}
    keys |= {"outcome": "y", "treatment": "d", "learner": "linear", "trees": 48}
    forest = neyman.estimate(panel, method="causal_forest", **keys, inline=True, cache=False)
    januaries = panel[panel.month.dt.month == 1]
    unknown = forest.predict(pd.DataFrame({"before": [np.nan] * len(januaries)}))
    assert forest.predict(januaries).cate.tolist() == unknown.cate.tolist()


def test_a_lag_over_uneven_times_is_refused_with_its_step(sample_of, frame):
    serials = np.tile(36526 + np.round(np.arange(20) * 30.44), 10)
    with pytest.raises(InputError, match="uneven. The longest step that fits them all is 1,"):
        sample_of(
            frame.assign(u=np.arange(200) // 20, t=serials), unit="u", time="t", define={"l": "lag(x1)"}, controls="l"
        )


@pytest.mark.parametrize("summary", ["sum", "mean"])
@pytest.mark.parametrize("first", [True, False])
def test_a_row_that_sums_up_the_table_is_refused(sample_of, frame, summary, first):
    frame = frame.assign(y=frame.y + 10, d=frame.x1 + 5)
    row = frame.agg([summary]).round(4)
    with pytest.raises(InputError, match=f"is the {summary} of the others"):
        sample_of(pd.concat([row, frame] if first else [frame, row]))


def test_the_margin_of_a_table_of_counts_is_refused(sample_of, frame):
    cells = frame.assign(y=frame.y > 0, kind=np.array(list("abc"))[frame.index % 3]).groupby(["kind", "d", "y"]).size()
    margin = cells.groupby(["d", "y"]).sum().reset_index(name="n").assign(kind="Sum")
    with pytest.raises(InputError, match="'kind' is 'Sum'"):
        sample_of(pd.concat([cells.reset_index(name="n"), margin]), controls="kind", counts="n")


def test_percentages_are_shares_and_a_filter_on_the_other_scale_is_refused(sample_of, frame):
    shares = frame.assign(p=[f"{value}%" for value in np.arange(200) % 50])
    assert sample_of(shares, rows="p < '30%'").n == sample_of(shares, rows="p < 0.3").n == 120
    with pytest.raises(InputError, match="12% is 0.12"):
        sample_of(shares, rows="p < 30")


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_table_as_r_writes_it_with_row_names(sample_of, frame, tmp_path, separator):
    lines = [f'"row {j}"{separator}{y!r}{separator}{d}' for j, (y, d) in enumerate(zip(frame.y, frame.d, strict=True))]
    (tmp_path / "a.txt").write_text("\n".join([f'"y"{separator}"d"', *lines]))
    assert sample_of(tmp_path / "a.txt").outcome.values.tolist() == frame.y.tolist()


@pytest.mark.parametrize("spelling", ["%m.%Y", "%Y.%m"])
def test_months_with_a_point_are_months(sample_of, frame, spelling):
    months = pd.period_range("2004-11", periods=20, freq="M")[frame.index % 20]
    sample = sample_of(frame.assign(month=months.strftime(spelling)), controls="month", rows="month >= '2005-03'")
    assert (sample.n, sample.origin.readings["month"].unit) == (160, "month")


def test_numbered_quarters_are_not_months(sample_of, frame):
    quarter = [f"{2004 + j % 3}-{j % 4 + 1}" for j in range(200)]
    assert sample_of(frame.assign(quarter=quarter), rows="quarter >= '2005Q3'").n == sum(q >= "2005-3" for q in quarter)


def test_a_german_spreadsheets_words(sample_of, frame):
    written = frame.assign(d=np.where(frame.d, "WAHR", "FALSCH"), y=frame.y.astype(str).mask(frame.index < 2, "#NV"))
    assert sample_of(written).treatments[0].values.tolist() == frame.d[2:].tolist()
