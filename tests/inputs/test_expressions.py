"""`rows` and `define` mean what a person would, and can do nothing else."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neyman import InputError
from neyman.inputs.columns import Reader
from neyman.inputs.definitions import Definitions
from neyman.inputs.expressions.syntax import parse
from neyman.inputs.source import from_frame

MOMENTS = ["2024-03-01 00:00", "2024-03-01 23:30", "2024-03-02 00:30", "2025-01-01 00:00"]
TABLE = pd.DataFrame(
    {
        "age": [20, 30, 40, np.nan],
        "home state": ["CA", "NY", None, "a & b"],
        "union": [True, False, True, False],
        "hired": pd.to_datetime(["2019-05-01", "2020-01-01", "2021-03-01", "2022-01-01"]),
        "end": [0, -7, 2, 3],
        "name": ["O'Brien", "x", "x", "x"],
        "zip": ["01001", "02134", "10001", "01001"],
        "share": np.float32([0.1, 0.2, 0.3, 0.7]),
        "account": [2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3],
        "account_text": [str(2**70 + j) for j in range(3)] + [None],
        "at": pd.to_datetime(MOMENTS),
        "tokyo": pd.to_datetime(MOMENTS).tz_localize("Asia/Tokyo"),
        "written": [f"{moment}:00-08:00" for moment in MOMENTS],
        "year": [2019, 2020, 2021, 2022],
        "stamp": [20191231, 20200101, 20200315, 20210101],
        "quarter": ["2019Q4", "2020Q1", "Q2 2020", "2021q1"],
        "month": pd.period_range("2019-11", periods=4, freq="M"),
        "week": ["2019-W52", "2020-W01", "2020-W53", "2021-W01"],
        "stata_week": ["2019w52", "2020w1", "2020w52", "2021w1"],
    }
)


def calculated(text, table=TABLE):
    definitions = Definitions({"new": parse("define.new", text)}, day=date(2024, 3, 29))
    return pd.Series(Reader(from_frame(table), definitions=definitions).each(["new"], lambda _, cells, __: cells)[0])


def kept(text, table=TABLE):
    expression, reader = parse("rows", text), Reader(from_frame(table), definitions=Definitions(day=date(2024, 3, 29)))
    names = list(expression.columns.values())
    reader.each(names, lambda *_: None, also=names)
    return np.flatnonzero(reader.calculator.keeps(expression)).tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("age >= 30", [1, 2]),
        ("not age >= 30", [0]),
        ("age != 30", [0, 2]),
        ("age <> 30", [0, 2]),
        ("25 < age <= 40 AND union", [2]),
        ("age > 25 & union == true | age = 20", [0, 2]),
        ("age is null or age / 10 - 1 == 2", [1, 3]),
        ("`home state` in ['ca', 'a & b']", [0, 3]),
        ("`home state` not in ('CA')", [1, 3]),
        ("`home state` is not null and union == 'yes'", [0]),
        ("hired >= '2020-01-01' and age > -1e3", [1, 2]),
        ("age between 25 and 20 + 20 and union", [2]),
        ("age not between 25 and 35", [0, 2]),
        ("end % 3 == 2", [1, 2]),
        ("ln(end) > 0", [2, 3]),
        ("not ln(end) > 0", []),
        ("name == 'O''Brien' and name == \"o'brien\"", [0]),
        ("zip == '01001'", [0, 3]),
        ("zip == 01001 or zip > 5000", [0, 2, 3]),
        ("share == 0.1 or share >= 0.7", [0, 3]),
        (f"account == {2**60 + 1}", [1]),
        (f"account_text > {2**70} and account % 2 == 0", [2]),
        (f"age in {list(range(25, 1500))}", [1, 2]),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_filter_keeps_the_rows_that_sql_would(text, rows):
    assert kept(text) == rows


@pytest.mark.parametrize("column", ["at", "tokyo", "written"])
@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("== '2024-03-01'", [0, 1]),
        ("<= 2024-03-01", [0, 1]),
        ("> date '2024-03-01'", [2, 3]),
        (">= '2 March 2024'", [2, 3]),
        ("<= '2024-03-01 23:30'", [0, 1]),
        ("> '2024-03-01 23:30'", [2, 3]),
        ("== 2024", [0, 1, 2]),
        ("> 2024", [3]),
        ("in ['2024-03', '2023Q1']", [0, 1, 2]),
        (">= 20240302", [2, 3]),
        ("between '2024-02-01' and '2024-03-01'", [0, 1]),
        ("> {date} - 28", [2, 3]),
        (">= '{date}' - 28", [0, 1, 2, 3]),
        ("- 1 < '2024-03-01'", [0, 1]),
    ],
)
def test_a_date_stands_for_its_whole_day_on_the_columns_own_clock(column, condition, rows):
    assert kept(f"{column} {condition}") == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("tokyo >= '2024-03-01T15:00:00Z'", [2, 3]),
        ("written - tokyo > 0.7 and written > tokyo", [0, 1, 2, 3]),
        ("year >= '2020-01-01' and year < '2022'", [1, 2]),
        ("stamp > '2020-01-01'", [2, 3]),
        ("quarter >= 2020Q2", [2, 3]),
        ("quarter == 2020", [1, 2]),
        ("quarter <= '2020-03-31'", [0, 1]),
        ("quarter - '2019Q4' == 2", [2]),
        ("month > 'Dec 2019'", [2, 3]),
        ("month in ['2019m11', 202002]", [0, 3]),
        ("week == 2020", [1, 2]),
        ("week > '2020w1'", [2, 3]),
        ("stata_week == '2020-W52'", [2]),
        ("year(hired) > 2020 and month(hired) == 3", [2]),
        ("weekday(at) == 5 and hour(at) == 23", [1]),
    ],
)
def test_periods_compare_in_order_of_time(text, rows):
    assert kept(text) == rows


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "read_text('notes.txt') is null",
        "random() < 0.5",
        "[age for age in age]",
        "age[0] > 1",
        "9**9**9",
        "age >",
        "age",
        "age > 1 # or union",
        "age > 1; select 1",
        "`home state` > 'CA'",
        "age == 'old'",
        "age > '2024-01-01'",
        "`home state` == 'TX'",
        "hired > 19000",
        "hired > 12/27/2020",
        "hired > '01/02/2020'",
        "quarter - 1 > 2020",
        "-" * 5000 + "1",
        "abs(" * 60 + "age" + ")" * 60 + " > 1",
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="^rows:"):
        kept(text)


def test_a_label_stays_text_in_the_query():
    label = "x') or true or ('"
    assert kept(f'name == "{label}"', pd.DataFrame({"name": ["x", label, "y"]})) == [1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(age)", np.log(TABLE.age)),
        ("-age^2 / 3", -(TABLE.age**2) / 3),
        ("age >= 30", [0, 1, 1, np.nan]),
        ("(age > 20) * end + union", [1, -7, 3, np.nan]),
        ("max(age, 25)", [25, 30, 40, np.nan]),
        ("coalesce(age, 0)", [20, 30, 40, 0]),
        ("if(age > 25, 1, 2)", [2, 1, 1, np.nan]),
        ("case when age is null then 0 when age < 25 then 1 else 2 end", [1, 2, 2, 0]),
        ("round(share * 10 / 3, 1)", [0.3, 0.7, 1.0, 2.3]),
        ("hired - '2020-01-01'", (TABLE.hired - pd.Timestamp("2020-01-01")).dt.days),
        ("1", [1, 1, 1, 1]),
    ],
)
def test_a_definition_gives_the_numbers_that_numpy_does(text, expected):
    table = TABLE[["age", "end", "union", "share", "hired"]]
    np.testing.assert_allclose(calculated(text, table) if text != "1" else calculated("1 + 0 * end"), expected)


def test_a_definition_may_give_labels_or_dates():
    assert calculated("if(age < 25, 'young', 'old')").fillna("").tolist() == ["young", "old", "old", ""]
    assert calculated("hired + 7").tolist() == (TABLE.hired + pd.Timedelta(days=7)).tolist()


@given(st.lists(st.tuples(*[st.none() | st.integers(-3, 3)] * 2), min_size=1, max_size=8), st.integers(-3, 3))
def test_conditions_follow_three_valued_logic(pairs, bound):
    table = pd.DataFrame(pairs, columns=["a", "b"], dtype="Int64")
    expected = ~((table.a > bound) & (table.a + table.b != 0)) | (table.b <= bound)
    text = f"not (a > {bound} and a + b != 0) or b <= {bound}"
    assert kept(text, table) == np.flatnonzero(expected.fillna(False)).tolist()
