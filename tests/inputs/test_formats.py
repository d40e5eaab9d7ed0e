"""Each format gives the cells that were saved in it."""

import datetime
import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter

from neyman import InputError
from neyman.inputs.opening import open_source

SAVED = Path(__file__).with_name("saved")


def with_notes(path, notes, rows=1_000):
    path.write_text("id,x,note\n" + "".join(f"{j},1.10,{notes.get(j + 2, 'ok')}\n" for j in range(rows)))
    return path


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        ({3: '"12 inch'}, 3),
        ({900: '"12 inch'}, 900),
        ({300: '"12 inch', 350: '"12 inch'}, 300),
        ({300: '"12 inch', 350: '12 inch"'}, 300),
        ({300: '"', 301: '"'}, 300),
        ({20: '"two\nlines"', 300: '"12 inch', 350: '12 inch"'}, 301),
        ({700: "one,too many"}, 700),
        ({1_001: "ok\nSource: a survey"}, 1_002),
    ],
)
def test_a_line_that_would_lose_rows_is_named(cells, tmp_path, notes, line):
    with pytest.raises(InputError, match=f"Line {line:,} ") as refusal:
        cells(with_notes(tmp_path / "a.csv", notes), "id")
    assert "1.10" not in refusal.value.shareable


def test_a_quote_that_stays_open_for_megabytes_is_named(cells, tmp_path):
    with pytest.raises(InputError, match="Line 5,000 opens a quote"):
        cells(with_notes(tmp_path / "a.csv", {5_000: '"12 inch'}, 700_000), "id")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (['12" pipe', '3" nail'], ['12" pipe', '3" nail']),
        (['"a, ""b"""', '"two\nlines"'], ['a, "b"', "two\nlines"]),
        (['"1 Main St\nSalem, MA, US"', '"2 Elm St\nSalem"'], ["1 Main St\nSalem, MA, US", "2 Elm St\nSalem"]),
        (["'s-Hertogenbosch", "Jones'"], ["'s-Hertogenbosch", "Jones'"]),
        (["'a, b'", "'c'"], ["a, b", "c"]),
        ([r'"a \"b\", c"', "d"], ['a "b", c', "d"]),
        (['"C:\\data\\"', "d"], ["C:\\data\\", "d"]),
    ],
)
def test_quotes_that_lose_no_row_are_read(cells, tmp_path, written, meant):
    notes = cells(with_notes(tmp_path / "a.csv", dict(zip((10, 20), written, strict=True))))["note"]
    assert (len(notes), [notes[8], notes[18]]) == (1_000, meant)


@pytest.mark.parametrize(
    "content",
    [
        "a;b\n1,5;02\n2,5;03\n",
        "Survey, second wave\r\n\r\na\tb\r\n1,5\t02\n\n2,5\t03",
        'Title,\ra,b\r"1,5",02\r"2,5",03\r\x1a',
        "a|b\n1,5|02|\n2,5|03|\n",
        '"a"\t"b"\n"1"\t1,5\t02\n"2"\t2,5\t03\n',
        "a;b;\n1,5;02\n2,5;03\n",
    ],
)
def test_text_arrives_as_written_whatever_its_layout(cells, tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert cells(tmp_path / "a.csv", "a", "b") == {"a": ["1,5", "2,5"], "b": ["02", "03"]}


def test_only_long_fractions_arrive_as_numbers(cells, tmp_path):
    (path := tmp_path / "a.csv").write_text("a;b;c\n0.1234567;1.10;9007199254740993\n1.200;1.200;1\nNA;1.1;2\n")
    assert cells(path) == {"a": [0.1234567, 1.2, None], "b": ["1.10", "1.200", "1.1"], "c": [str(2**53 + 1), "1", "2"]}
    assert open_source(path).decimal == "."
    path.write_text("a\n0.1234567\nsecret\n")
    assert cells(path) == {"a": ["0.1234567", "secret"]}


def test_a_very_wide_file_is_read(cells, tmp_path):
    pd.DataFrame(np.arange(18_000).reshape(3, -1)).add_prefix("x").to_csv(tmp_path / "a.csv")
    assert cells(tmp_path / "a.csv", "x5999") == {"x5999": ["5999", "11999", "17999"]}


def test_a_compressed_file_past_the_limit_is_refused_within_a_small_address_space(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"y,d\n") + gzip.compress(b"1,0\n" * 5_000_000) * 1_000)
    script = """import resource; from neyman.inputs.opening import open_source
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)); open_source('a.csv.gz')"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "InputError: The data unpack to" in done.stderr


def test_parquet_and_frames_import_no_database_and_a_stored_index_is_no_column(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 4])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_feather(tmp_path / "a.feather")
    frame.rename_axis("id").to_parquet(tmp_path / "b.parquet")
    script = """import sys, pandas; from neyman.inputs.opening import open_source
print([open_source(data).names for data in ('a.parquet', 'a.feather', 'b.parquet', pandas.DataFrame())])
print({'duckdb', 'sqlalchemy', 'pyreadstat'} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == "[['x'], ['x'], ['x', 'id'], []]\nset()\n"


def test_parquet_remembers_how_an_archives_cells_were_spelled(tmp_path):
    noted = {"neyman": '{"format": 1, "typed": false, "decimal": ","}'}
    pyarrow.parquet.write_table(pa.table({"x": ["1,5"]}, metadata=noted), tmp_path / "a.parquet")
    source = open_source(tmp_path / "a.parquet")
    assert (source.typed, source.decimal, source.one_mark) == (False, ",", True)


def workbook(path, columns):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for j, (name, values) in enumerate(columns.items()):
            sheet.write_column(0, j, [name, *values])
    return path


def test_a_workbooks_numbers_cannot_be_misread(cells, tmp_path):
    moments = [datetime.datetime(2024, 3, 1), datetime.datetime(2024, 3, 1, 9, 30), None]
    columns = {2024: [3.375, None, 2], "b": [3.375, "n/a", 2], "c": [3.375, "1,5", 2], "d": ["3.375", "007", None]}
    path = workbook(tmp_path / "a.xlsx", columns | {"e": moments})
    assert cells(path) == {
        "2024": [3.375, None, 2],
        "b": ["3.3750", "n/a", "2"],
        "c": ["3,3750", "1,5", "2"],
        "d": ["3.375", "007", None],
        "e": moments,
    }
    assert not open_source(path).one_mark


def test_a_decimal_comma_in_one_column_leaves_the_number_cells_of_another(confounded, quick, tmp_path):
    frame = confounded().assign(x1=np.resize([3.375, 2, 1.125, np.nan, *range(30)], 400))
    columns = frame.astype(object).fillna("n/a").assign(x2=[str(x).replace(".", ",") for x in frame.x2])
    saved = quick(workbook(tmp_path / "a.xlsx", columns))
    assert saved.effects.estimate[0] == pytest.approx(quick(frame).effects.estimate[0], rel=1e-9)


CODES = pd.DataFrame({"answer": [3, 1, 2], "treated": [0, 1, 1], "age": [30, 99, 41], "twice": [1, 2, 3]})
LABELS = {
    "answer": {1: "never", 2: "at times", 3: "often"},
    "treated": {0: "control", 1: "treated"},
    "age": {99: "99 or more"},
    "twice": {1: "other", 2: "other", 3: "main"},
}


@pytest.mark.parametrize("name", ["a.dta", "old.dta", "a.sav", "a.zsav"])
def test_a_wholly_labelled_variable_keeps_its_codes_and_its_labels(cells, tmp_path, name):
    if name.endswith("dta"):
        CODES.to_stata(tmp_path / name, write_index=False, value_labels=LABELS, version=114 if "old" in name else 118)
    else:
        pyreadstat.write_sav(CODES, tmp_path / name, variable_value_labels=LABELS, compress=name == "a.zsav")
    labelled = {
        "answer": ["3 [often]", "1 [never]", "2 [at times]"],
        "treated": ["0 [control]", "1 [treated]", "1 [treated]"],
        "twice": ["1 [other (1)]", "2 [other (2)]", "3 [main]"],
    }
    assert cells(tmp_path / name) == CODES.to_dict("list") | labelled
    (answer,) = open_source(tmp_path / name).columns(["answer"])
    assert (list(answer.cat.categories), answer.cat.ordered) == (["1 [never]", "2 [at times]", "3 [often]"], True)


def test_declared_and_extended_missing_values_are_missing(cells, tmp_path):
    labels = {"x": {1: "low", 2: "high", 9: "refused"}}
    frame = pd.DataFrame({"x": [2, 9, 1]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"x": [9]})
    frame, labels = pd.DataFrame({"x": [2, "a", 1]}), {"x": {1: "low", 2: "high", "a": "refused"}}
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels, missing_user_values={"x": ["a"]})
    assert cells(tmp_path / "a.sav") == cells(tmp_path / "a.dta") == {"x": ["2 [high]", None, "1 [low]"]}


def test_a_stata_year_is_a_whole_number_and_its_other_periods_are_as_stata_shows_them(cells, tmp_path):
    days = pd.to_datetime(["1999-05-17", None, "2024-12-20"])
    kinds = ["ty", "th", "tq", "tm", "tw"]
    frame = pd.DataFrame(dict.fromkeys(kinds, days))
    frame.to_stata(tmp_path / "a.dta", write_index=False, convert_dates={kind: kind for kind in kinds})
    assert cells(tmp_path / "a.dta") == {
        "ty": [1999, None, 2024],
        "th": ["1999h1", None, "2024h2"],
        "tq": ["1999q2", None, "2024q4"],
        "tm": ["1999m5", None, "2024m12"],
        "tw": ["1999w20", None, "2024w51"],
    }


def test_a_decimal_comma_in_one_column_of_a_workbook_says_nothing_of_another(sample_of, tmp_path):
    frame = pd.DataFrame({"y": ["3.375", "2.125"] * 10, "d": [0] * 10 + [1] * 10, "x": ["1,5", "2,25"] * 10})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    sample = sample_of(tmp_path / "a.xlsx", controls=["x"])
    assert sample.outcome.values[:2].tolist() == [3.375, 2.125]
    assert sample.controls[0].values[:2].tolist() == [1.5, 2.25]


DAYS = [pd.Timestamp("2024-03-01"), None, pd.Timestamp("1960-01-02")]


@pytest.mark.parametrize("name", ["people.xpt", "people.sas7bdat"])
def test_sas_files_are_read(cells, name):
    assert cells(SAVED / name) == {"amount": [0, None, -2.5], "name": ["a", "b", "c"], "day": DAYS}


@pytest.mark.parametrize(("name", "sheet"), [("people.rds", None), ("both.RData", "people")])
def test_each_type_of_r_is_read(cells, name, sheet):
    expected = {
        "count": [1, None, 3],
        "amount": [1.5, None, -2],
        "member": [True, None, False],
        "name": ["Zoë", None, "NA"],
        "region": ["south", None, "north"],
        "grade": ["high", "low", None],
        "day": DAYS,
        "row": [1, 2, 3],
        "moment": [pd.Timestamp("2024-03-01 09:30+09:00"), None, pd.Timestamp("2024-07-01 00:00+09:00")],
        "wait": [pd.Timedelta(minutes=90), None, pd.Timedelta(minutes=30)],
        "answer": ["2 [agree]", None, "1 [disagree]"],
        "treated": ["0 [control]", "1 [treated]", None],
        "scaled": [-1, 0, 1],
    }
    assert cells(SAVED / name, *expected, sheet=sheet) == expected
    grade, moment = open_source(SAVED / name, sheet).columns(["grade", "moment"])
    assert (list(grade.cat.categories), grade.cat.ordered, str(moment.dt.tz)) == (["low", "high"], True, "Asia/Tokyo")
    with pytest.raises(InputError, match="'nested' holds lists"):
        cells(SAVED / name, "nested", sheet=sheet)


def test_an_r_file_of_several_frames_asks_which(cells, monkeypatch):
    assert cells(SAVED / "towns.rda") == {"size": [10, 20]}
    with pytest.raises(InputError, match="`sheet`: people, towns"):
        cells(SAVED / "both.RData")
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match=r"pip install 'neyman\[r\]'"):
        cells(SAVED / "towns.rda")


def test_rs_local_midnights_are_dates_and_zoos_periods_are_periods(cells):
    """Saved in Berlin, by `as.POSIXct` with no zone."""
    assert cells(SAVED / "times.rds") == {
        "local": [pd.Timestamp("2000-01-01"), None, pd.Timestamp("2000-07-01")],
        "quarter": ["2000q1", None, "2000q4"],
        "month": ["2000m2", None, "2000m12"],
    }


def test_times_are_known_by_their_kind_of_display_format(cells, tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"day": [14_610.0]}), tmp_path / "a.dta", variable_format={"day": "%-tdCCYY"})
    assert cells(tmp_path / "a.dta") == {"day": [pd.Timestamp("2000-01-01")]}
    seconds = (pd.Timestamp("2000-04-01").toordinal() - pd.Timestamp("1582-10-14").toordinal()) * 86_400.0
    frame, formats = pd.DataFrame({"quarter": [seconds], "month": [seconds]}), {"quarter": "QYR8", "month": "MOYR8"}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format=formats)
    assert cells(tmp_path / "a.sav") == {"quarter": ["2000Q2"], "month": ["2000-04"]}
