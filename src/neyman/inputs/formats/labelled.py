"""Stata, SPSS and SAS files, with their value labels."""

import io
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute

from neyman.inputs import limits
from neyman.inputs.cells import label
from neyman.inputs.formats.stored import Stored
from neyman.inputs.source import Spelling
from neyman.inputs.storage import File

STATA_PERIODS: dict[str, Callable[[pd.Timestamp], str]] = {
    "%th": lambda start: f"{start.year}h{(start.month + 5) // 6}",
    "%tq": lambda start: f"{start.year}q{start.quarter}",
    "%tm": lambda start: f"{start.year}m{start.month}",
    "%tw": lambda start: f"{start.year}w{(start.day_of_year + 6) // 7}",
}


def labelled(file: File, reader: str) -> Stored:
    """`reader` names pyreadstat's function for the format. Declared and extended missing values are missing."""
    import pyreadstat

    parse = getattr(pyreadstat, reader)
    with file.seekable() as stream:
        _, about = parse(stream, metadataonly=True)

    def read(positions: Sequence[int]) -> list[pa.Array]:
        names = [about.column_names[j] for j in positions]
        limits.require_room(len(names), about.number_rows or 0)
        if reader == "read_dta":  # pandas is many times faster, but does not say which labels a variable has
            with file.seekable() as stream:
                frame = pd.read_stata(stream, columns=names, convert_categoricals=False)
        else:
            frame, _ = parse(io.BytesIO(file.content()), usecols=names, dates_as_pandas_datetime=True)
        formats, labels = about.original_variable_types, about.variable_value_labels
        columns = {name: _in_periods(frame[name], formats.get(name) or "") for name in names}
        return [with_labels(pa.array(column), labels.get(name, {})) for name, column in columns.items()]

    return Stored(about.column_names, read, Spelling())


def _in_periods(column: pd.Series, display: str) -> pd.Series:
    """Stata's years as numbers, and its other periods as Stata shows them. pandas gives each one's first day."""
    kind = display.replace("-", "")[:3]
    if kind == "%ty":
        return pd.Series(column.dt.year)
    if kind not in STATA_PERIODS:
        return column
    periods: pd.Series = column.astype("category").cat.rename_categories(STATA_PERIODS[kind])
    return periods


def with_labels(column: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """A variable whose every value has a label is a category, in the order of its codes; 0/1 stays 0/1."""
    if not labels:
        return column
    codes = sorted(code for code in column.unique().to_pylist() if code not in (None, ""))
    if set(codes) <= {0, 1} or not set(codes) <= labels.keys():
        return column
    uses = Counter(labels[code] for code in codes)
    levels = [labels[code] if uses[labels[code]] == 1 else f"{labels[code]} ({label(code)})" for code in codes]
    positions = pyarrow.compute.index_in(column, pa.array(codes, column.type))
    return pa.DictionaryArray.from_arrays(positions, levels, ordered=True)
