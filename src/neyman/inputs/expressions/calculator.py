"""Evaluating expressions over the columns that they name."""

import ast
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from neyman.errors import InputError
from neyman.inputs import engine
from neyman.inputs.cells import Cells, Style, categories, label, measure
from neyman.inputs.expressions import functions
from neyman.inputs.expressions.comparing import Comparer
from neyman.inputs.expressions.lags import Panel
from neyman.inputs.expressions.syntax import HELP, SHIFTS, TODAY, Expression, function_of
from neyman.inputs.expressions.terms import Term, literal, operand
from neyman.inputs.value_labels import Labelled
from neyman.periods import Span
from neyman.sample import Column, Mask, Reading

COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "=", ast.Is: "=", ast.NotEq: "<>", ast.IsNot: "<>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
LONGEST_SQL = 1_000_000
Causes = NDArray[np.int8]
UNDEFINED, MISSING_INPUT, OUTSIDE_PANEL = 1, 2, 3
"""Why a row has no value; 0 if it has one. Of several causes, the highest is given."""


@dataclass(eq=False)
class Calculator:
    comparer: Comparer
    day: date | None
    unit: str | None
    time: str | None
    new_rows: bool = False
    causes: dict[str, Causes] = field(default_factory=dict)
    """Of each column that was defined."""
    _given: dict[str, tuple[Cells, Style]] = field(default_factory=dict)
    _labelled: dict[str, Labelled | None] = field(default_factory=dict)
    _terms: dict[str, Term] = field(default_factory=dict)
    _arrays: dict[str, pa.Array] = field(default_factory=dict)
    _array_causes: dict[str, Causes] = field(default_factory=dict)
    rows: int = 0
    step: float = 0.0
    """The length of a period, once a lag has needed it."""

    def add(self, name: str, cells: Cells, style: Style, labelled: Labelled | None = None) -> None:
        self._given[name], self._labelled[name] = (cells, style), labelled
        self._terms.pop(name, None)

    @property
    def readings(self) -> dict[str, Reading]:
        return {name: term.column.reading for name, term in self._terms.items() if term.column and not term.labelled}

    def define(self, name: str, expression: Expression) -> Cells:
        cells, self.causes[name] = self._evaluated(expression, expression.tree)
        return cells

    def keeps(self, expression: Expression) -> Mask:
        """As in SQL, a comparison with a missing value is unknown, and an unknown row is not kept."""
        cells, _ = self._evaluated(expression, ast.BoolOp(ast.And(), [expression.tree]))
        return np.asarray(cells == 1)

    def _evaluated(self, expression: Expression, node: ast.expr) -> tuple[Cells, Causes]:
        try:
            term = self._term(node, expression)
            sql = term.sql if term.kind in ("label", "time") else f"CAST({term.finite()} AS DOUBLE)"
        except InputError as problem:
            cells = str(problem).removeprefix(problem.shareable)
            message = problem.shareable.removeprefix(f"{expression.key}: ")
            raise InputError(f"{expression.key}: {message}", cells=cells.strip()) from None
        used = [symbol for symbol in self._arrays if symbol in sql]
        found = _select(expression.key, sql, {symbol: self._arrays[symbol] for symbol in used}, self.rows)
        cause = np.full(
            self.rows, MISSING_INPUT if expression.functions & {*functions.CHOOSING} else UNDEFINED, np.int8
        )
        for symbol in used:
            cause = np.maximum(cause, self._array_causes[symbol])
        cause[found.is_valid().to_numpy()] = 0
        if term.labelled:  # a copy of the variable
            return term.labelled.cells(as_amounts=False), cause
        if term.kind == "time":
            return pd.Series(pd.to_datetime(found.to_numpy(), unit="D").round("ms")), cause
        return found.to_pandas() if term.kind == "label" else found.to_numpy(), cause

    def _term(self, node: ast.expr, expression: Expression) -> Term:
        """Every node that is not named here is refused."""

        def inner(part: ast.expr) -> Term:
            if len((term := self._term(part, expression)).sql) > LONGEST_SQL:
                raise InputError("It is nested too deeply. Define its parts as columns of their own.")
            return term

        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.Name(symbol) if symbol in expression.columns:
                return self._column(expression.columns[symbol])
            case ast.Name(symbol) if symbol == TODAY and self.day:
                return literal(Span.of_day(self.day))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return literal(-number)
            case ast.UnaryOp(ast.USub(), part):
                return Term(f"(- {inner(part).as_number()})", "number")
            case ast.UnaryOp(ast.Not() | ast.Invert(), part):
                return Term(f"(NOT {inner(part).as_condition()})", "condition")
            case ast.BoolOp(word, parts):
                joint = " AND " if isinstance(word, ast.And) else " OR "
                return Term(f"({joint.join(inner(part).as_condition() for part in parts)})", "condition")
            case ast.BinOp(left, sign, right):
                first, second = (self.comparer.moment(inner(part)) for part in (left, right))
                return functions.arithmetic(first, sign, second)
            case ast.Compare(left, signs, rights):
                links = zip(signs, pairwise([left, *rights]), strict=True)
                compared = (self._compared(inner(first), sign, second, expression) for sign, (first, second) in links)
                return Term(f"({' AND '.join(compared)})", "condition")
            case ast.Call(ast.Name(), arguments, []) if function_of(node) in SHIFTS:
                return self._shifted(function_of(node), arguments, expression)
            case ast.Call(ast.Name(), arguments, []):
                return functions.call(function_of(node), list(map(inner, arguments)))
            case ast.Tuple():
                raise InputError("A comma only separates values. Write numbers as 1000 or 61.5.")
        raise InputError(f"An expression cannot run code. {HELP}")

    def _compared(self, left: Term, sign: ast.cmpop, right: ast.expr, expression: Expression) -> str:
        compare = self.comparer.compare
        if type(sign) in COMPARISONS:
            return compare(left, COMPARISONS[type(sign)], self._term(right, expression))
        if isinstance(right, ast.BinOp) and isinstance(right.op, ast.BitOr):  # between
            low, high = (self._term(end, expression) for end in (right.left, right.right))
            within = f"({compare(left, '>=', low)} AND {compare(left, '<=', high)})"
        else:
            items = right.elts if isinstance(right, ast.List | ast.Tuple) else [right]
            within = self.comparer.among(left, [self._term(item, expression) for item in items])
        return within if isinstance(sign, ast.In) else f"(NOT {within})"

    def _column(self, name: str) -> Term:
        if name not in self._terms:
            (cells, style), labelled = self._given[name], self._labelled[name]
            term = self._registered(
                name, labelled.codes if labelled else cells, Style() if labelled else style, self.causes.get(name)
            )
            ordered = isinstance(dtype := cells.dtype, pd.CategoricalDtype) and dtype.ordered and not labelled
            order = tuple(label(level).strip() for level in pd.Series(cells).cat.categories) if ordered else ()
            self._terms[name] = replace(term, labelled=labelled, order=order)
        return self._terms[name]

    def _registered(self, name: str, cells: Cells, style: Style, causes: Causes | None) -> Term:
        column = _operand_column(name, cells, replace(style, local=True))
        kind, array = operand(column, cells, style)
        if causes is None:
            causes = np.where(array.is_null().to_numpy(zero_copy_only=False), MISSING_INPUT, 0).astype(np.int8)
        term = Term(self._symbol(array, causes), kind, column=column, single_precision=cells.dtype == np.float32)
        if column.reading.zone:
            return replace(term, in_utc=self._symbol(operand(measure(name, cells, style), cells, style)[1], causes))
        return term

    def _symbol(self, array: pa.Array, causes: Causes) -> str:
        symbol = f"column_{len(self._arrays)}_"
        self._arrays[symbol], self._array_causes[symbol] = array, causes
        return symbol

    @cached_property
    def _panel(self) -> Panel:
        """Days are counted on the local calendar, but hours run on through a change of clocks."""
        if self.time is None:
            raise InputError("A lag or a lead needs `time`, and in a panel `unit`.")
        cells, style = self._given[self.time]
        time = measure(self.time, cells, replace(style, local=True, codes=False))
        if time.reading.zone and np.any(np.diff(np.unique(time.values)) < 0.9):
            time = measure(self.time, cells, style)
        time = replace(time, reading=replace(time.reading, zone=""))
        unit = categories(self.unit, *self._given[self.unit], identifier=True) if self.unit else None
        panel = Panel.of(unit, time, style.known.step)
        if not self.new_rows:
            panel.require_mostly_regular(time)
        self.step = panel.step
        return panel

    def _shifted(self, name: str, arguments: list[ast.expr], expression: Expression) -> Term:
        steps = self._term(arguments[1], expression).constant if len(arguments) == 2 else 1
        if len(arguments) not in (1, 2) or not isinstance(steps, int) or abs(steps) > 10**6:
            raise InputError(f"{name}() takes a column or an expression, and may take a whole number of periods.")
        cells, causes = self._evaluated(expression, arguments[0])
        earlier, outside = self._panel.earlier(steps * SHIFTS[name])
        absent = np.where(outside, OUTSIDE_PANEL, MISSING_INPUT)
        shifted = pd.Series(cells).take(earlier).reset_index(drop=True).mask(earlier < 0)
        known = Reading("category") if isinstance(shifted.dtype, pd.StringDtype) else Reading()
        return self._registered(
            f"{name}(…)", shifted, Style(known=known), np.where(earlier < 0, absent, causes[earlier])
        )


def _operand_column(name: str, cells: Cells, style: Style) -> Column:
    """A column of numbers that is listed as `categorical` is still numbers to calculate with."""
    with suppress(InputError):
        if style.known.meaning == "category":
            return measure(name, cells, replace(style, known=replace(style.known, meaning="number")))
    return measure(name, cells, style)


@cache
def _database() -> Any:
    database = engine.connect()
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


def _select(key: str, sql: str, arrays: dict[str, pa.Array], rows: int) -> pa.ChunkedArray:
    import duckdb

    with _database().cursor() as cursor:
        cursor.register("given", pa.table(arrays or {"nothing": pa.nulls(rows)}))
        try:
            return cursor.sql(f"SELECT {sql} FROM given").to_arrow_table().column(0)
        except duckdb.Error as error:
            raise InputError(
                f"{key}: The expression cannot be evaluated.", cells=str(error).partition("\n")[0]
            ) from None
