"""However periods and the never treated are written, the event study is that of the periods 1 to 12."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import neyman
from neyman import InputError

MONTHS, QUARTERS = (
    pd.period_range(first, periods=13, freq=step) for first, step in (("1999-07", "M"), ("2009Q2", "Q"))
)
WEEKS = pd.date_range("2019-11-18", periods=13, freq="7D")
SPELLINGS = {
    "years": list(range(2001, 2014)),
    "yyyymm": MONTHS.strftime("%Y%m").astype(int),
    "yyyyq": QUARTERS.strftime("%Y%q").astype(int),
    "year.quarter": QUARTERS.strftime("%Y.%q").astype(float),
    "yyyyww": WEEKS.strftime("%G%V").astype(int),
    "yyyymmdd": MONTHS.strftime("%Y%m01").astype(int),
    "month names": MONTHS.strftime("%b %Y"),
    "stata months": [f"{month.year}m{month.month}" for month in MONTHS],
    "quarters": QUARTERS.strftime("Q%q%Y"),
    "pandas periods": list(QUARTERS),
    "waves": [f"wave {number}" for number in range(1, 14)],
    "signed": [f"t{number:+d}" for number in range(-5, 8)],
    "school years": [f"{year}-{year - 1999:02}" for year in range(2000, 2013)],
    "terms": [f"{2010 + number // 3} term {1 + number % 3}" for number in range(13)],
    "month ends": MONTHS.to_timestamp(how="end").normalize(),
    "weeks": WEEKS,
    "working days": pd.bdate_range("2024-01-03", periods=13),
    "zoned": pd.date_range("2021-01-01", periods=13, freq="MS", tz="Europe/London"),
    "hours": pd.date_range("2021-01-01 18:00", periods=13, freq="h"),
    "written dates": pd.date_range("2020-01-15", periods=13, freq="7D").strftime("%d/%m/%Y"),
}


def spelt(numbers, spelling):
    return pd.Series(SPELLINGS[spelling]).reindex(numbers - 1).set_axis(numbers.index)


@pytest.fixture(scope="module")
def frame(cohorts):
    return cohorts(units=9).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def expected(study, frame):
    return pytest.approx(study(frame))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_time_the_first_treated_period_and_start_are_spelt_alike(study, frame, expected, spelling):
    timed = frame.assign(t=spelt(frame.t, spelling))
    assert study(timed) == expected
    assert study(timed.assign(d=spelt(frame["first"], spelling))) == expected
    early = frame["first"] != 10
    marked = timed.assign(d=frame["first"] == 4)[early]
    assert study(marked, start=pd.Series(SPELLINGS[spelling]).tolist()[3]) == pytest.approx(study(frame[early]))


@pytest.mark.parametrize("spelling", ["years", "yyyymm", "quarters", "waves", "written dates"])
@pytest.mark.parametrize("never", [0, -1, 9999, np.inf, "Never treated"])
def test_codes_for_never(study, frame, expected, spelling, never):
    first = [never if number == 0 else SPELLINGS[spelling][number - 1] for number in frame["first"]]
    assert study(frame.assign(t=spelt(frame.t, spelling), d=first)) == expected


@pytest.mark.parametrize("never", ["9999-12-31", "2099-01-01", date(9999, 12, 31)])
def test_a_far_date_means_never(study, frame, expected, never):
    days = spelt(frame["first"], "weeks")
    first = (days.dt.strftime("%Y-%m-%d") if isinstance(never, str) else days.dt.date).where(days.notna(), never)
    assert study(frame.assign(t=spelt(frame.t, "weeks"), d=first)) == expected


def test_a_text_file_may_spell_never_as_r_and_stata_do(study, frame, expected, tmp_path):
    for never in ("Inf", ".", "NA"):
        frame.assign(d=frame["first"].astype(str).replace("0", never)).to_csv(tmp_path / "panel.csv", index=False)
        assert study(tmp_path / "panel.csv") == expected


def test_dated_onsets_with_a_word_for_never_are_read_alike_in_a_filter_and_a_rerun(did, study, frame, tmp_path):
    first = spelt(frame["first"], "written dates").fillna("never")
    frame.assign(t=spelt(frame.t, "written dates"), d=first).to_csv(tmp_path / "panel.csv", index=False)
    result = did(tmp_path / "panel.csv", rows="d > '2020-03-01'", dates="day_first")
    assert result.effects.estimate[0] == pytest.approx(study(frame[frame["first"] != 4])["d"])
    assert neyman.rerun(result.run_id, inline=True).diagnostics["rerun"] == "identical"


def test_years_and_dates_may_stand_beside_each_other(study, frame, expected):
    years, first = 2000 + frame.t, (2000 + frame["first"]).where(frame["first"] > 0)
    dated = frame.assign(t=pd.to_datetime(years.astype(str) + "-07-01"))
    assert study(dated.assign(d=first)) == expected
    assert study(frame.assign(t=years, d=pd.to_datetime(first.map("{:.0f}-03-15".format), errors="coerce"))) == expected
    early = frame["first"] != 10
    assert study(dated.assign(d=first == 2004)[early], start=2004) == pytest.approx(study(frame[early]))


def test_the_first_treated_period_may_be_written_only_once_it_has_come(study, frame, expected):
    assert study(frame.assign(d=frame["first"] * frame.d)) == expected
    assert study(frame.assign(d=frame["first"].where(frame.t == frame["first"]))) == expected
    assert study(frame.assign(d=frame.d.replace(0, np.nan))) == expected


@pytest.mark.parametrize("never", [0, 99, 50, np.nan, np.inf, "never"])
@pytest.mark.parametrize("keys", [{}, {"start": 4}])
def test_of_two_values_the_code_for_never_is_not_the_treated_one(study, frame, never, keys):
    early = frame[frame["first"] != 10]
    assert study(early.assign(d=early["first"].replace(0, never)), **keys) == pytest.approx(study(early))


@pytest.mark.parametrize("words", [("Pre", "Post"), ("before", "after"), ("baseline", "endline"), ("9", "10")])
def test_two_periods_in_words(study, frame, words):
    two = frame.query("t in (3, 4)")
    worded = two.assign(t=np.where(two.t == 3, *words), d=two["first"] == 4)
    assert study(worded) == pytest.approx(study(two))


def test_an_ordered_category_gives_the_order_of_labels_that_have_none(study, frame, expected):
    names = list("qwertyuiopas")
    labels, first = (column.map(dict(enumerate(names, start=1))) for column in (frame.t, frame["first"]))
    assert study(frame.assign(t=pd.Categorical(labels, names, ordered=True), d=first)) == expected
    with pytest.raises(InputError, match="order of the labels in 't' is unknown"):
        study(frame.assign(t=labels))


def test_units_treated_just_after_the_panel_are_no_comparison_while_they_anticipate_it(study, cohorts):
    frame = cohorts(firsts=(6, 13, 0), noise=0).eval("y = y + 5 * (first == 13) * (t == 12)")
    for spelling in ("years", "yyyymm", "quarters", "waves"):
        found = study(frame.assign(t=spelt(frame.t, spelling), d=spelt(frame["first"], spelling)), anticipation=1)
        assert found["d, period +6"] == pytest.approx(7)


def test_zero_is_a_period_where_something_else_means_never(study, cohorts):
    frame = cohorts(firsts=(3, 7, 0))
    shifted, first = frame.assign(t=frame.t - 3), frame["first"].replace(0, np.nan) - 3
    expected = pytest.approx(study(frame))
    assert study(shifted.assign(d=first.fillna(np.inf))) == expected
    assert study(shifted.assign(d=first), never="blank") == expected
    assert study(shifted.assign(d=first.fillna(-1)), never=-1) == expected
    with pytest.raises(InputError, match="both blanks and 0"):
        study(shifted.assign(d=first))


def test_event_time_is_in_the_columns_units_and_the_window_counts_periods(study, cohorts):
    frame = cohorts(times=[2000, 2001, 2002, 2006, 2007], firsts=(2001, 2002, 2004, 0), units=32, noise=0)
    found = study(frame.assign(d=frame["first"]))
    truth = {f"d, period {time:+d}": max(time + 1, 0) for time in (-4, -3, -2, 0, 1, 2, 3, 4, 5, 6)}
    assert found == pytest.approx({"d": frame.effect[frame.d == 1].mean()} | truth)
    assert list(study(frame.query("first in (2002, 0)"), window=1)) == ["d", "d, period +0", "d, period +4"]


def test_rounded_fractions_of_a_year_line_up(study, frame):
    found = study(frame.assign(t=(2000 + frame.t / 12).round(3)))
    assert list(found.values()) == pytest.approx(list(study(frame).values())) and "d, period +0.25" in found


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ("d = first > 0", {"start": 1978}, "start: It must be a period of 't'"),
        ("d = first > 0", {"start": "soon"}, "start: It must be a period of 't'"),
        ("d = first", {"start": 4}, "holds first treated periods"),
        ("d = d", {"start": 4}, "changes within units"),
        ("d = first", {"never": 99}, "does not hold '99'"),
        ("d = 20 + unit", {}, "hold the first treated period"),
        ("d = (first > 0) - 1 * (unit == 2)", {"rows": "t < 2", "define": {"t": "t - 1"}}, "code for no answer"),
    ],
)
def test_refusals(study, frame, change, keys, message):
    with pytest.raises(InputError, match=message):
        study(frame.eval(change), **keys)


def relabelled(labels):
    rng, unit, period = np.random.default_rng(0), np.repeat(np.arange(40), 6), np.tile(np.arange(6), 40)
    treated = (unit < 20) & (period >= 3)
    return pd.DataFrame({"unit": unit, "t": labels[period], "d": treated, "y": treated * period + rng.normal(size=240)})


@pytest.mark.parametrize(
    "labels",
    [
        [97, 98, 99, 0, 1, 2],
        ["FY97", "FY98", "FY99", "FY00", "FY01", "FY02"],
        ["2003.8", "2003.9", "2003.10", "2003.11", "2003.12", "2004.1"],
        [20038, 20039, 200310, 200311, 200312, 20041],
        [10.2009, 11.2009, 12.2009, 1.2010, 2.2010, 3.2010],
        [32000, 42000, 12001, 22001, 32001, 42001],
        [f"{years} years ago" for years in range(6, 0, -1)],
    ],
)
def test_periods_that_do_not_sort_by_time_are_refused_unless_their_order_is_given(study, labels):
    with pytest.raises(InputError, match="does not sort by time|order of the labels"):
        study(relabelled(np.array(labels)))
    ordered = pd.Categorical(list(map(str, labels)), list(map(str, labels)), ordered=True)
    assert study(relabelled(ordered))["d"] == study(relabelled(np.arange(6)))["d"]


def test_a_treatment_that_begins_cannot_mark_a_group_without_a_unit(study):
    with pytest.raises(InputError, match="needs `unit`"):
        study(relabelled(np.arange(6)), unit=None, start=3)
