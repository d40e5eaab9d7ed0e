"""What the reader of every format returns, and the few things that several readers need."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from importlib import import_module
from types import ModuleType, NoneType
from typing import Any

import pandas as pd
import pyarrow as pa

from neyman.errors import InputError, suggest
from neyman.inputs.source import Spelling

HEAD = 200
"""How many rows are searched for the header."""
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")


@dataclass(frozen=True)
class Stored:
    names: list[str]
    read: Callable[[Sequence[int]], list[pa.Array | pa.ChunkedArray]]
    """The columns at these positions."""
    spelling: Spelling
    rows: int | None = None
    """Given only by a format that can read some columns without passing through the others."""
    files: Mapping[str, str] = field(default_factory=dict)


def optional(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"These data need the package {module}: pip install 'neyman[{extra}]'") from None


def header_row(rows: Sequence[Sequence[object]]) -> int:
    """The first row that fills most of the table's width: a title fills one cell, or a few."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The data file is empty, or is not text in UTF-8, UTF-16 or Windows-1252.")
    width = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count).most_common(1)[0][0]
    most = max(count for row, count in zip(rows, filled, strict=True) if len(row) == width)
    enough = max(min(2, most), 0.75 * most - 0.5)
    return next(j for j, row in enumerate(rows) if len(row) >= width - 1 and filled[j] >= enough)


def one_table(tables: Mapping[str, Any], sheet: str | None) -> Any:
    """The table that `sheet` names, or else the only one."""
    if not tables:
        raise InputError("The file holds no table.")
    if sheet is None and len(tables) > 1:
        raise InputError(f"The file has {len(tables)} tables. Name one as `sheet`: {', '.join(tables)}.")
    if sheet is not None and sheet not in tables:
        raise InputError(f"The file has no table '{sheet}'. {suggest(sheet, tables)}")
    return tables[sheet or next(iter(tables))]


def in_periods(counts: pd.Series, per_year: int) -> pd.Series:
    """Half-years, quarters, months or weeks since the year 0, as Stata shows them."""
    letter = {2: "h", 4: "q", 12: "m", 52: "w"}[per_year]
    known = {
        count: f"{int(count // per_year)}{letter}{int(count % per_year) + 1}" for count in counts.dropna().unique()
    }
    return counts.map(known).astype("str")


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as a column of their one type, or else as text. None is missing."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds == {datetime.date, datetime.datetime}:  # Arrow would cut each to the type of the first
        return pa.array([day and datetime.datetime.fromisoformat(day.isoformat()) for day in values])
    if len(kinds) <= 1 or kinds == {int, float}:
        try:
            column = pa.array(values, from_pandas=True)
            if not isinstance(column.type, pa.BaseExtensionType):
                return column
        except (pa.ArrowException, OverflowError):
            pass
    return written(values)


def written(values: Sequence[Any]) -> pa.Array:
    """As text, in which no number can be misread: 3.375 is 3.3750, with a comma if the texts beside it have one."""
    mark = "," if any(isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value) for value in values) else "."

    def text(value: Any) -> str:
        if not isinstance(value, float | Decimal):
            return str(value)
        digits = str(value).removesuffix(".0")
        return (f"{digits}0" if _LIKE_THOUSANDS.fullmatch(digits) else digits).replace(".", mark)

    return pa.array([None if value is None else text(value) for value in values], pa.large_string())
