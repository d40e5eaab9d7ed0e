"""A column means what its owner meant, or the refusal names the key that settles it."""

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import InputError
from neyman.inputs.cells import Style, measure
from neyman.inputs.names import hint_of
from neyman.periods import period
from neyman.sample import Reading


def read(cells, name="x", suggested=".", **known):
    return measure(name, pd.Series(cells, dtype="str"), Style(False, suggested, Reading(**known)))


@pytest.mark.parametrize("pair", ["FM", "TC", "NS", "FN", "YT", "TN", "YNU"])
def test_letters_that_are_not_one_yes_no_pair_are_labels(pair):
    assert read([pair[0]] * 8 + list(pair[1:])).levels == tuple(pair)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(3%)", "2.5%", "-1 %", "0"], [-0.03, 0.025, -0.01, 0]),
        (["($1,200.50)", "$3", "-$4"], [-1200.5, 3, -4]),
        (["1.125", "950", "3.375"], [1.125, 950, 3.375]),
        (["1.200,50 €", "950 €"], [1200.5, 950]),
        (["1.200.000", "1.200"], [1_200_000, 1200]),
        (["0.5", "", "NA", "2"], [0.5, np.nan, np.nan, 2]),
        (["007.50", "010.25"], [7.5, 10.25]),
        (["Y", "n", "1"], [1, 0, 1]),
    ],
)
def test_amounts_are_read_as_written(cells, values):
    np.testing.assert_allclose(read(cells).values, values)


@pytest.mark.parametrize(
    ("cells", "suggested", "mark", "values"),
    [
        (["1.200 €", "950 €"], ".", ",", [1200, 950]),
        (["1.250 €", "3.400 €"], ".", ",", [1250, 3400]),
        (["1.200", "950", "1.275"], ".", ",", [1200, 950, 1275]),
        (["$1,200", "$950"], ",", ".", [1200, 950]),
    ],
)
def test_grouping_that_the_rest_of_the_file_would_read_as_decimals_needs_the_key(cells, suggested, mark, values):
    with pytest.raises(InputError, match="`decimal: "):
        read(cells, suggested=suggested)
    assert read(cells, decimal=mark).values.tolist() == values


@pytest.mark.parametrize(("cells", "refusal"), [(["12%", "15", "9%"], "% sign"), (["$5", "6 €"], "EUR, USD")])
def test_amounts_in_two_units_are_refused(cells, refusal):
    with pytest.raises(InputError, match=refusal):
        read(cells)


def test_leading_zeros_make_codes_wherever_they_stand_unless_an_amount_is_meant(sample_of):
    late = ["10001"] * 5_001 + ["02134"] + ["10001"] * 5_000
    assert read(late).levels == ("10001", "02134")
    assert (
        read(["05", "23"], name="age").values.tolist() == read(["05", "23"], declared=True).values.tolist() == [5, 23]
    )
    frame = pd.DataFrame({"y": [f"{value:04}" for value in range(20)], "d": [0, 1] * 10})
    assert sample_of(frame).outcome.values.tolist() == list(range(20))


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d-%b-%y", "%d.%m.%y"])
@pytest.mark.parametrize(("first", "last"), [("1935", "1999"), ("1950", "2012"), ("2019", "2025")])
def test_two_digit_years_stay_together(spelling, first, last):
    days = pd.Series(pd.date_range(first, last, periods=300).normalize())
    column = read(days.dt.strftime(spelling))
    assert column.values.tolist() == (days - pd.Timestamp(0)).dt.days.tolist()
    again = read(days.dt.strftime(spelling)[:1], first_year=column.reading.first_year, dates=column.reading.dates)
    assert again.values[0] == column.values[0]


def test_two_digit_years_that_fill_a_century_are_refused():
    with pytest.raises(InputError, match="either century"):
        read([f"01/15/{year:02}" for year in range(0, 100, 3)])


@pytest.mark.parametrize(
    ("frequency", "spellings"),
    [
        ("Q", ["2020Q2", "2020q2", "2020-Q2", "Q2 2020", "2Q2020"]),
        ("M", ["2020-04", "2020m4", "2020M04", "Apr 2020", "April 2020", "04/2020", "2020 Apr"]),
        ("W", ["2020-W14", "2020W14", "2020-03-30/2020-04-05"]),
    ],
)
def test_periods_span_the_days_that_pandas_gives_them(frequency, spellings):
    expected = pd.Period("2020-04-01", frequency)
    ends = tuple((one.start_time - pd.Timestamp(0)).days for one in (expected, expected + 1))
    assert {(period(text).start, period(text).end) for text in spellings} == {ends}


def test_a_period_has_its_own_effect_however_it_is_spelt_unless_a_trend_is_declared(confounded, quick):
    frame = confounded()
    months = pd.period_range("2023-10", periods=6, freq="M")[frame.index % 6]
    expected = quick(frame.assign(m=frame.index % 6), controls=["x1", "m"], categorical="m").effects.estimate[0]
    for spelt in (months, months.strftime("%b %Y"), months.strftime("%Ym%m")):
        assert quick(frame.assign(m=spelt), controls=["x1", "m"]).effects.estimate[0] == expected
    trend = quick(frame.assign(m=months), controls=["x1", "m"], numeric="m")
    assert (
        trend.effects.estimate[0] == quick(frame.assign(m=months.start_time), controls=["x1", "m"]).effects.estimate[0]
    )
    assert "months, as a trend" in trend.table("columns").read_as.tolist()


def products(values, effects, name, n=4_000, seed=0):
    """The slope is −1.5, and each value moves both the price and the demand."""
    rng = np.random.default_rng(seed)
    which = rng.integers(len(values), size=n)
    d = effects[which] + rng.normal(size=n) / 2
    return pd.DataFrame(
        {name: np.asarray(values)[which], "d": d, "y": 3 * effects[which] - 1.5 * d + rng.normal(size=n)}
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("product_id", 1001 + np.arange(40)),
        ("v", np.arange(12)),
        ("v", np.sort(np.random.default_rng(0).choice(np.arange(10_000, 99_999), 30, replace=False))),
        ("v", np.arange(800)),
        ("region", np.arange(1, 5)),
        ("StoreNo", np.array([3, 17, 450])),
    ],
)
def test_numbers_that_act_as_labels_are_refused_until_a_key_settles_them(quick, name, values):
    effects = np.random.default_rng(1).normal(size=len(values)) + np.arange(len(values)) % 2
    frame = products(values, effects, name)
    with pytest.raises(InputError, match=f"'{name}' act as labels.*`categorical`.*`numeric`"):
        quick(frame, controls=name)
    settled = {"controls": [], "fixed_effects": name} if len(values) > 100 else {"controls": name, "categorical": name}
    assert quick(frame, **settled).effects.estimate[0] == pytest.approx(-1.5, abs=0.12)
    as_amounts = quick(frame, controls=name, numeric=name)
    assert neyman.rerun(as_amounts.run_id, inline=True).diagnostics["rerun"] == "identical"


AMOUNTS = np.arange(18, 80)


@pytest.mark.parametrize("n", [300, 100_000])
@pytest.mark.parametrize(
    "effects",
    [((AMOUNTS - 45) / 15) ** 2, 2.0 * (AMOUNTS >= 65), np.sin(AMOUNTS / 3), np.log(AMOUNTS - 17), AMOUNTS // 12 * 1.0],
    ids=["hump", "step", "wave", "logarithm", "stairs"],
)
def test_an_amount_with_any_orderly_effect_is_never_refused_even_without_its_name(quick, effects, n):
    assert quick(products(AMOUNTS, effects, "v", n), controls="v").n == n


@pytest.mark.parametrize("name", ["age", "years_of_schooling", "n_visits", "NumOrders", "store_size", "year"])
def test_a_named_amount_is_never_refused(quick, name):
    assert hint_of(name) == "amount"
    assert quick(products(np.arange(20), np.random.default_rng(0).normal(size=20), name), controls=name).n == 4_000


def test_a_code_that_changes_nothing_is_not_refused_but_one_that_is_the_instrument_is(confounded, quick):
    frame = confounded().assign(judge_id=lambda f: f.index % 25)
    assert quick(frame, controls=["x1", "judge_id"]).n == len(frame)
    with pytest.raises(InputError, match="The instrument 'judge_id' is named like a code"):
        quick(frame, method="pliv", instruments="judge_id")
    with pytest.raises(InputError, match="The column 'judge_id' is named like a code"):
        quick(frame, groups="judge_id")


@pytest.mark.parametrize("role", ["y", "d"])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_sum_of_controls_is_refused_by_name_but_a_close_fit_is_not(confounded, quick, role, kind):
    frame = confounded()
    frame = frame.assign(cost=frame.x3 * 10, revenue=frame[role] + frame.x3 * 10, x1=frame.x1.mask(frame.index < 9))
    keys = {"controls": ["x1", "revenue", "cost"], "missing": "indicator"}
    with pytest.raises(InputError, match=f"'{role}' is an exact linear combination of the controls 'revenue', 'cost',"):
        quick(frame.astype(kind), **keys)
    assert quick(frame.assign(cost=frame.cost + np.sin(frame.index)), **keys).n == len(frame)
