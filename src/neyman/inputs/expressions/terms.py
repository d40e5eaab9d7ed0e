"""A part of an expression, as SQL with a type. Time is days since 1970, and only a missing value is NULL."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.errors import InputError
from neyman.inputs.cells import Cells, Style, distinct
from neyman.inputs.value_labels import Labelled
from neyman.periods import Span, periods
from neyman.sample import Column

Kind = Literal["number", "condition", "label", "time", "null"]
EXACT_UP_TO = 2.0**53


@dataclass(frozen=True, eq=False)
class Term:
    sql: str
    kind: Kind
    constant: float | str | Span | None = None
    """A literal's value."""
    column: Column | None = None
    """If the term is nothing but a column."""
    in_utc: str = ""
    """A time with a zone has `sql` for its own clock, and this for the moment itself."""
    single_precision: bool = False
    labelled: Labelled | None = None
    """If it is a variable's codes."""
    order: tuple[str, ...] = ()
    """Of its labels, if they have one."""

    @property
    def name(self) -> str:
        return f"'{self.column.name}'" if self.column else f"the {self.kind}"

    @property
    def holds_only_numbers(self) -> bool:
        """Whether its labels are codes such as 01001."""
        return bool(self.column and pd.to_numeric(pd.Series(self.column.levels), errors="coerce").notna().all())

    def as_number(self) -> str:
        if self.kind in ("number", "null"):
            return self.sql
        if self.kind == "condition" or (self.kind == "label" and self.holds_only_numbers):
            return f"CAST({self.sql} AS DOUBLE)"
        held = "time; take year(), month() or a difference" if self.kind == "time" else "labels"
        raise InputError(f"Only numbers can be calculated with, but {self.name} holds {held}.")

    def as_condition(self) -> str:
        if self.kind in ("condition", "null"):
            return self.sql
        if self.labelled and self.labelled.says_yes_or_no:
            yes, no = (self.labelled.code(word) for word in ("yes", "no"))
            return f"({self.sql} = {yes})" if no is None else f"({self.sql} <> {no})"
        if self.column and self.column.reading.meaning == "yes_no":
            return f"({self.sql} = 1)"
        raise InputError(f"Expected something that is true or false, found {self.name}. Compare it with a value.")

    def finite(self) -> str:
        """As a number that is NULL where it is not defined, since DuckDB holds NaN to be above all others."""
        sql = self.as_number()
        return sql if self.column or self.constant is not None else f"CASE WHEN isfinite({sql}) THEN {sql} END"


def literal(value: object) -> Term:
    match value:
        case None:
            return Term("NULL", "null")
        case bool():
            return Term(str(value), "condition", value)
        case int() if abs(value) < 10**38:
            return Term(f"CAST('{value}' AS HUGEINT)", "number", value)
        case float():
            return Term(f"CAST('{value!r}' AS DOUBLE)", "number", value)
        case str():
            return Term("'" + value.replace("'", "''") + "'", "label", value)
        case Span():
            return Term(literal(float(value.start)).sql, "time", value)
    raise InputError("A value must be a number of at most 38 digits, a label in quotes, true, false or null.")


def operand(column: Column, cells: Cells, style: Style) -> tuple[Kind, pa.Array]:
    """A column as DuckDB gets it. Whole numbers that a double would round stay exact."""
    values, is_time = column.values, column.reading.meaning == "time"
    if column.levels and not is_time:
        return "label", pa.array(column.levels).take(pa.array(values, pa.int64(), from_pandas=True))
    if column.levels:
        values = column.mapped([span.start for span in periods(column.levels) or ()])
    if np.fmax.reduce(np.abs(values), initial=0.0) >= EXACT_UP_TO and np.dtype(np.float64) != cells.dtype:
        codes, labels = distinct(column.name, cells, style)
        if labels.dropna().str.fullmatch(r"-?\d+").all():
            return "number", pa.array(labels).cast(pa.decimal128(38)).take(pa.array(codes, mask=codes < 0))
    return "time" if is_time else "number", pa.array(values, from_pandas=True)
