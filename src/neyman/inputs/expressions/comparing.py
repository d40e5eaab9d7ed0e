"""Comparisons as a person would mean them. A literal is read as the column that it faces would read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neyman.errors import InputError, suggest
from neyman.inputs.cells import Style, label, measure
from neyman.inputs.dates import numbers_as_dates
from neyman.inputs.expressions.terms import Term, literal
from neyman.inputs.value_labels import Labelled
from neyman.periods import Span, period
from neyman.sample import Column, Reading

MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Comparer:
    dates: str = ""
    """The order of day and month, if the spec gives it."""
    known_labels_only: bool = True
    """Whether a label that no row has is refused, as the slip that it usually is."""

    def compare(self, left: Term, sign: str, right: Term) -> str:
        if left.constant is not None and right.constant is None:
            left, sign, right = right, MIRRORED[sign], left
        if "null" in (left.kind, right.kind):
            if sign not in ("=", "<>"):
                raise InputError("Nothing is above or below null. Use `is null`.")
            known = right if left.kind == "null" else left
            return f"({known.finite() if known.kind == 'number' else known.sql} IS {'NOT ' * (sign != '=')}NULL)"
        if left.kind == "label":
            return self._labels(left, sign, right)
        if left.labelled and isinstance(right.constant, str | bool):
            right = self._code(str(right.constant), left, left.labelled)
        _require_same_scale(left, right)
        if isinstance(right.constant, str):
            right = self._written(right.constant, left)
        if "time" in (left.kind, right.kind):
            return _times(_as_time(left, right), sign, _as_time(right, left))
        if left.single_precision and isinstance(right.constant, float):
            right = literal(float(np.float32(right.constant)))
        return f"({left.finite()} {sign} {right.finite()})"

    def among(self, left: Term, items: Sequence[Term]) -> str:
        """Nested by halves, since DuckDB limits an expression's depth."""
        if len(items) > 1:
            return f"({self.among(left, items[: len(items) // 2])} OR {self.among(left, items[len(items) // 2 :])})"
        return self.compare(left, "=", items[0]) if items else "false"

    def _labels(self, left: Term, sign: str, right: Term) -> str:
        if right.kind == "number" and left.holds_only_numbers:
            return f"({left.as_number()} {sign} {right.finite()})"
        if sign not in ("=", "<>") and left.order and isinstance(right.constant, str):
            ranks = {level.casefold(): rank for rank, level in enumerate(left.order)}
            if (rank := ranks.get(right.constant.strip().casefold())) is None:
                raise InputError(
                    f"No row of {left.name} is {right.constant!r}.", cells=suggest(right.constant, left.order)
                )
            return (
                f"(list_position([{', '.join(literal(one).sql for one in left.order)}], {left.sql}) {sign} {rank + 1})"
            )
        if sign not in ("=", "<>") or (right.constant is None and right.kind != "label"):
            raise InputError(f"{left.name} holds categories with no order, so it can only equal a label, or not.")
        if right.constant is None or left.column is None:
            return f"(lower({left.sql}) {sign} lower(CAST({right.sql} AS VARCHAR)))"
        wanted, levels = label(right.constant).strip(), left.column.levels
        found = next((level for level in levels if level.casefold() == wanted.casefold()), None)
        if found is None and self.known_labels_only:
            raise InputError(f"No row of {left.name} is {right.constant!r}.", cells=suggest(wanted, levels))
        return f"({left.sql} {sign} {literal(found or wanted).sql})"

    def _code(self, text: str, facing: Term, labelled: Labelled) -> Term:
        if (code := labelled.code(text)) is not None:
            return literal(code)
        if text in ("True", "False") or text.isdecimal():
            return literal(int(text) if text.isdecimal() else text == "True")
        if self.known_labels_only:
            raise InputError(f"No row of {facing.name} is {text!r}.", cells=suggest(text, labelled.code_of))
        return literal(float("inf"))

    def _written(self, text: str, facing: Term) -> Term:
        """Text that faces a number or a time."""
        if facing.kind == "time" or not text.isdecimal():
            unit = facing.column.reading.unit if facing.column else ""
            if span := period(text, weeks=unit if unit in ("week", "stata_week") else ""):
                return literal(span)
        style = Style(known=Reading(decimal=".", dates=self.dates, declared=True))
        found = measure(text, pd.Series([text]), style)
        value = float(found.values[0])
        if found.levels or np.isnan(value):
            wanted = "date or period" if facing.kind == "time" else "number, nor yes or no"
            raise InputError(f"{text!r} is compared with {facing.name}, but is no {wanted}.")
        if found.reading.meaning != "time":
            return literal(int(text) if text.isdecimal() else value)
        moment = literal(Span(value, np.nextafter(value, np.inf) if ":" in text else value + 1))
        return replace(moment, in_utc=moment.sql if found.reading.zone else "")

    def moment(self, term: Term) -> Term:
        """A date in quotes, where only a time would make sense."""
        return self._written(term.constant, Term("", "time")) if isinstance(term.constant, str) else term


def _require_same_scale(left: Term, right: Term) -> None:
    if not (left.column and left.column.reading.percent and isinstance(value := right.constant, int | float)):
        return
    if abs(value) > max(1, np.nanmax(np.abs(left.column.values))):
        raise InputError(f"{left.name} is read as shares, in which 12% is 0.12. Write '{value:g}%' or {value / 100:g}.")


def _as_time(term: Term, facing: Term) -> Term:
    """A number that faces a time is a year, or is written like 202403 or 20240315."""
    if term.kind == "time":
        return term
    if isinstance(term.constant, int) and numbers_as_dates(np.array([float(term.constant)])) is not None:
        digits = str(term.constant)
        start = pd.Timestamp(f"{digits[:4]}-{digits[4:6] or '01'}-{digits[6:] or '01'}").date()
        return literal(period(digits[:4] if len(digits) == 4 else f"{digits[:4]}-{digits[4:]}") or Span.of_day(start))
    if term.column and not term.column.levels and numbers_as_dates(term.column.values) is not None:
        return Term(_days_of_digits(term.sql, term.column), "time")
    if term.constant is None and facing.constant is not None:
        raise InputError(f"{term.name} is compared with a date, but does not hold dates or periods.")
    raise InputError(
        f"{facing.name} is a time, but {term.name} that it is compared with is not. "
        "Write a date as '2024-01-31', and a period as 2024, '2024Q1' or '2024-01'."
    )


def _days_of_digits(sql: str, column: Column) -> str:
    spelling = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d"}[len(label(float(np.nanmax(column.values))))]
    return f"(epoch(strptime(CAST(CAST({sql} AS BIGINT) AS VARCHAR), '{spelling}')) / 86400)"


def _times(left: Term, sign: str, right: Term) -> str:
    """A literal stands for its whole day, month or year. A period on the left stands for its first day."""
    zoned = bool(left.in_utc and right.in_utc)
    moment = left.in_utc if zoned else left.sql
    if not isinstance(span := right.constant, Span):
        return f"({moment} {sign} {right.in_utc if zoned else right.sql})"
    if left.column and left.column.reading.unit == "week" and span.unit not in ("day", "week"):
        moment = f"({moment} + 3)"  # a week belongs to the month and year of its Thursday
    begun, over = (f"({moment} >= {literal(float(edge)).sql})" for edge in (span.start, span.end))
    during = f"({begun} AND NOT {over})"
    return {">=": begun, "<": f"(NOT {begun})", ">": over, "<=": f"(NOT {over})", "=": during}.get(
        sign, f"(NOT {during})"
    )
