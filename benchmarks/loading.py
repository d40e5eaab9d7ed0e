"""Each format of 30 columns, from its file to a sample, beside the fastest reader that only reads the file.

python benchmarks/loading.py FOLDER [FORMAT ...]

FOLDER keeps the generated files and each finished timing, so a second call resumes. Delete its .json files to time
again. `--write` only generates. The R file needs `Rscript` on the path.
"""

import argparse
import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import deltalake
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import python_calamine
import rdata
import xlsxwriter
from harness import confounded, table

from neyman.inputs.build import build
from neyman.inputs.opening import open_source
from neyman.inputs.roles import resolve
from neyman.runtime.threads import single_threaded_blas
from neyman.spec import Spec

SIZES = (100_000, 1_000_000)
QUERY = "select * from rows"
ENOUGH_SECONDS = 20
"""The contenders take turns five times, or until this much time has passed."""


def generated(n):
    """Twenty-six normal controls, a whole number, a label, the treatment and the outcome."""
    rng = np.random.default_rng(1)
    regions = pd.Categorical.from_codes(rng.integers(0, 4, n), ["east", "north", "south", "west"])
    return confounded(n, 26).assign(age=rng.integers(18, 90, n), region=regions)


def as_text(frame):
    return frame.astype({"region": "str"})


def write_excel(frame, path):
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.itertuples(index=False), 1):
            sheet.write_row(number, 0, row)


def write_spss(frame, path):
    labels = {"region": dict(enumerate(frame.region.cat.categories))}
    pyreadstat.write_sav(frame.assign(region=frame.region.cat.codes), path, variable_value_labels=labels)


def write_r(frame, path):
    script = (
        "saveRDS(read.csv(file('stdin'), colClasses = c(rep('numeric', 28), 'integer', 'factor')), commandArgs(TRUE))"
    )
    subprocess.run(["Rscript", "-e", script, path], input=pl.from_pandas(frame).write_csv().encode(), check=True)


def write_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql("rows", database, index=False, chunksize=50_000)


def write_duckdb(frame, path):
    with duckdb.connect(path) as database:
        database.from_df(frame).create("rows")


def read_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(QUERY).fetchall()


def read_duckdb(path):
    with duckdb.connect(path, read_only=True) as database:
        return database.sql(QUERY).to_arrow_table()


def read_excel(path):
    return python_calamine.load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


CSV = {"polars": pl.read_csv, "pyarrow": pyarrow.csv.read_csv}
PARQUET = {"polars": pl.read_parquet, "pyarrow": pyarrow.parquet.read_table}
FEATHER = {"polars": pl.read_ipc, "pyarrow": pyarrow.feather.read_table}
FORMATS = {
    "parquet": (lambda frame, path: frame.to_parquet(path), PARQUET),
    "partitioned": (lambda frame, path: frame.to_parquet(path, partition_cols="region"), PARQUET),
    "feather": (lambda frame, path: frame.to_feather(path), FEATHER),
    "delta": (
        lambda frame, path: deltalake.write_deltalake(path, as_text(frame)),
        {"polars": pl.read_delta, "deltalake": lambda path: deltalake.DeltaTable(path).to_pyarrow_dataset().to_table()},
    ),
    "csv": (lambda frame, path: pl.from_pandas(frame).write_csv(path), CSV),
    "rounded.csv": (lambda frame, path: pl.from_pandas(frame).write_csv(path, float_precision=2), CSV),
    "csv.gz": (lambda frame, path: pl.from_pandas(frame).write_csv(path, compression="gzip", compression_level=1), CSV),
    "dta": (lambda frame, path: frame.to_stata(path, write_index=False, version=118), {"pandas": pd.read_stata}),
    "sav": (write_spss, {"pyreadstat": lambda path: pyreadstat.read_sav(path, output_format="dict")}),
    "xpt": (
        lambda frame, path: pyreadstat.write_xport(as_text(frame), path, file_format_version=5),
        {
            "pandas": lambda path: pd.read_sas(path, encoding="utf-8"),
            "pyreadstat": lambda path: pyreadstat.read_xport(path, output_format="dict"),
        },
    ),
    "rds": (write_r, {"rdata": rdata.read_rds}),
    "duckdb": (write_duckdb, {"duckdb": read_duckdb}),
    "sqlite": (write_sqlite, {"sqlite3": read_sqlite}),
    "xlsx": (write_excel, {"python-calamine": read_excel}),
}


def load(path):
    (analysis,) = Spec.of({"outcome": "y", "treatment": "d", "controls": "*"}).analyses
    source = open_source(path, query=QUERY if path.endswith((".sqlite", ".duckdb")) else None)
    return build(source, analysis, resolve(analysis, source.names))


def file_of(folder, kind, n):
    path = folder / f"{n}.{kind}"
    if not path.exists():
        draft = folder / f"draft-{path.name}"
        FORMATS[kind][0](generated(n), str(draft))
        draft.rename(path)
    return path


def timings(folder, kind, n):
    """The least seconds of each contender. They take turns, so that a busy machine slows them alike."""
    kept = folder / f"{n}.{kind}.json"
    if not kept.exists():
        path, contenders = str(file_of(folder, kind, n)), {"neyman": load, **FORMATS[kind][1]}
        seconds, began = {name: [] for name in contenders}, time.perf_counter()
        while len(seconds["neyman"]) < 5 and time.perf_counter() - began < ENOUGH_SECONDS:
            for name, read in contenders.items():
                start = time.perf_counter()
                read(path)
                seconds[name].append(time.perf_counter() - start)
        kept.write_text(json.dumps({name: min(times) for name, times in seconds.items()}))
    return json.loads(kept.read_text())


def compared(folder, kind):
    small, large = (timings(folder, kind, n) for n in SIZES)
    reader = min(FORMATS[kind][1], key=large.get)
    return {
        "format": kind,
        "Neyman, seconds": large["neyman"],
        "fastest reader": reader,
        "its seconds": large[reader],
        "ratio": large["neyman"] / large[reader],
        "ratio to pyarrow": large["neyman"] / large.get("pyarrow", np.nan),
        "cost of ten times the rows": large["neyman"] / small["neyman"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("formats", nargs="*", default=list(FORMATS))
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for kind in given.formats:
        for n in SIZES:
            file_of(given.folder, kind, n)
    if not given.write:
        with single_threaded_blas():  # as in a run
            table(compared(given.folder, kind) for kind in given.formats)


if __name__ == "__main__":
    main()
