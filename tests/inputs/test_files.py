"""The same table, however it was saved, gives the same result."""

import csv
import errno
import io

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from neyman import InputError
from neyman.inputs.files import read_yaml

CONTROLS = ["x*", "région", "joined", "member"]


@pytest.fixture(scope="module")
def table(confounded):
    frame = confounded(120).round(2)
    return frame.assign(
        x1=(5000 + 2000 * frame.x1).round(2),
        région=np.resize(["Île, la", "Nord", "Süd"], 120),
        joined=pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(120) * 37 % 500, "D"),
        member=np.arange(120) % 4 == 0,
    )


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def titled_workbook(frame, path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        frame.to_excel(book, index=False, startrow=3, startcol=1)
        book.sheets["Sheet1"].write(0, 0, "Survey, second wave")


SAVED = {
    "plain.parquet": lambda f, p: f.to_parquet(p),
    "plain.feather": lambda f, p: f.to_feather(p),
    "plain.CSV": lambda f, p: f.to_csv(p),
    "plain.tsv": lambda f, p: f.to_csv(p, sep="\t", index=False),
    "packed.csv.gz": lambda f, p: f.to_csv(p, index=False),
    "packed.csv.zip": lambda f, p: f.to_csv(p, index=False),
    "european.csv": lambda f, p: p.write_bytes(text(f, sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252")),
    "windows.txt": lambda f, p: p.write_bytes(text(f, sep="\t", lineterminator="\r\n").encode("utf-16")),
    "titled.csv": lambda f, p: p.write_text("\ufeffSurvey, second wave\n\n" + text(f) + ",,,,,,,\n\n"),
    "hinted.csv": lambda f, p: p.write_text("sep=;\n" + text(f, sep=";", quoting=csv.QUOTE_ALL)),
    "shouting.csv": lambda f, p: p.write_text(text(f, date_format="%b %d, %Y").upper()),
    "money.csv": lambda f, p: p.write_text(text(f.assign(x1=f.x1.map("${:,.2f}".format)), date_format="%m/%d/%Y")),
    "titled.xlsx": titled_workbook,
    "labelled.dta": lambda f, p: f.astype({"région": "category"}).to_stata(p, write_index=False, version=118),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_frames_result(table, quick, tmp_path, name):
    SAVED[name](table, tmp_path / name)
    saved, plain = (quick(data, controls=CONTROLS).effects.drop(columns="name") for data in (tmp_path / name, table))
    assert saved.equals(plain)


def test_other_frames_folders_and_urls_do_too(table, quick, tmp_path):
    table.assign(wave=np.arange(120) // 40).to_parquet(tmp_path / "parts", partition_cols="wave")
    table.to_parquet("memory://survey.parquet")
    for data in (
        pa.table(table),
        pl.from_pandas(table),
        table.convert_dtypes(),
        tmp_path / "parts",
        "memory://survey.parquet",
    ):
        assert quick(data, controls=CONTROLS).effects.equals(quick(table, controls=CONTROLS).effects)


def test_any_column_name_can_be_used(confounded, quick):
    names = {"x1": "age [years]", "x2": "income*", "x3": 3, "y": "größe (cm)", "d": "no"}
    odd = quick(
        confounded().rename(columns=names), outcome=names["y"], treatment="no", controls=["age [years]", "income*", 3]
    )
    assert odd.effects.estimate.equals(quick(confounded()).effects.estimate)


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        (["1,234", "12", "2,500"], {"decimal": ","}, [1.234, 12, 2.5]),
        (["1.234", "12", "2.500"], {"decimal": ","}, [1234, 12, 2500]),
        (["01/02/2024", "03/02/2024", "01/03/2024"], {"dates": "day_first"}, [0, 2, 29]),
    ],
)
def test_a_spelling_with_two_readings_is_refused_until_one_is_chosen(confounded, quick, cells, option, expected):
    frame = confounded().assign(x3=np.resize(cells, 400))
    with pytest.raises(InputError, match=f"'x3' can be read.*`{next(iter(option))}:"):
        quick(frame)
    plain = quick(frame.assign(x3=np.resize(expected, 400)))
    pd.testing.assert_frame_equal(quick(frame, **option).effects, plain.effects)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", b"", "is empty"),
        ("header.csv", b"y,d,x1,x2,x3\n", "rows"),
        (
            "ragged.csv",
            b"y,d,x1,x2,x3\n" + b"1,0,2,3,4\n" * 20 + b"1,0,2,5,3,4\n",
            "Line 22 has 6 fields, but the header has 5",
        ),
        ("twice.csv", b"y,d,x1,x2,x3,x3\n1,0,2,3,4,5\n", "2 columns called 'x3'"),
        ("broken.parquet", b"PAR1 nonsense PAR1", "Cannot read"),
        ("broken.xlsx", b"nonsense", "Cannot read"),
        ("broken.csv.gz", b"\x1f\x8bnonsense", "Cannot read"),
        ("broken.dta", b"nonsense", "Cannot read"),
        ("data.pkl", b"", "Cannot tell the format"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(quick, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        quick(tmp_path / name)


def test_a_workbook_with_several_tables_asks_which(confounded, quick, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        for n in (100, 150):
            confounded(n).to_excel(book, sheet_name=f"wave {n}")
    with pytest.raises(InputError, match="`sheet`: wave 100, wave 150"):
        quick(tmp_path / "book.xlsx")
    assert quick(tmp_path / "book.xlsx", sheet="wave 150").n == 150


def test_a_passing_failure_is_retried_and_a_refusal_is_not(confounded, quick):
    opened = []

    class Flaky(MemoryFileSystem):
        def _open(self, path, *args, **options):
            opened.append(path)
            if len(opened) == 1:
                raise OSError(errno.ESTALE, "Stale file handle")
            return io.BytesIO(text(confounded()).encode())

        def info(self, path):
            return {"type": "file"}

    fsspec.register_implementation("flaky", Flaky)
    assert (quick("flaky://data.csv").n, len(opened)) == (400, 2)
    with pytest.raises(InputError):
        quick("flaky://data.csv", outcome="absent")
    assert len(opened) == 3


def test_yaml_words_stay_text_and_paths_follow_the_file(tmp_path):
    (tmp_path / "a.yaml").write_bytes("data: d.csv\r\noutcome: y\r\ncontrols: [no, on, âge]\r\n".encode("utf-16"))
    expected = {"name": "a", "data": str(tmp_path / "d.csv"), "outcome": "y", "controls": ["no", "on", "âge"]}
    assert read_yaml(tmp_path / "a.yaml") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("outcome: y\noutcome: z\n", "line 2.*duplicate key"),
        ("controls: [*]\n", "line 1"),
        ("- a list\n", "keys and values"),
        ("a: !!python/object/apply:os.getcwd []\n", "line 1"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{j + 1}: &a{j + 1} [*a{j}, *a{j}]\n" for j in range(40)), "aliases"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=range(6),
)
def test_a_wrong_analysis_file_is_refused(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_yaml(tmp_path / "a.yaml")
