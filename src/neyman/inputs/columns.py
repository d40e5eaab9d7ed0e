"""Giving each of a source's columns its meaning: afresh, or as it was for the rows of an earlier analysis."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TypeVar

import numpy as np

from neyman.errors import InputError, combined, suggest
from neyman.inputs.amounts import decimal_mark
from neyman.inputs.cells import Cells, Style, categories, measure
from neyman.inputs.definitions import Definitions
from neyman.inputs.expressions.calculator import Calculator
from neyman.inputs.expressions.comparing import Comparer
from neyman.inputs.missing import MISSING
from neyman.inputs.parallel import over_columns
from neyman.inputs.source import Source
from neyman.inputs.value_labels import Labelled
from neyman.sample import PLAIN_NUMBER, Column, Reading, Vector

T = TypeVar("T")
Readings = Mapping[str, Reading]
UNSEEN = -1.0
"""The code of a level that the analysis did not have."""


def asked_for(decimal: str, dates: str) -> Reading:
    """What the keys `decimal` and `dates` settle."""
    return Reading(decimal=decimal.removeprefix("auto"), dates=dates.removeprefix("auto"))


@dataclass(eq=False)
class Reader:
    source: Source
    asked: Reading = PLAIN_NUMBER
    earlier: Readings = field(default_factory=dict)
    """The columns whose meaning is settled: by the spec, or by an earlier reading."""
    definitions: Definitions = field(default_factory=Definitions)
    new_rows: bool = False
    labelled: dict[str, Labelled] = field(default_factory=dict)
    """Those read so far that have codes with labels."""

    def __post_init__(self) -> None:
        comparer, known = Comparer(self.asked.dates, known_labels_only=not self.new_rows), self.definitions
        self.calculator = Calculator(comparer, known.day, known.unit, known.time, new_rows=self.new_rows)

    def each(self, names: Sequence[str], read: Callable[[str, Cells, Style], T], also: Iterable[str] = ()) -> list[T]:
        """`read` of each column, or every refusal at once. The calculator is `also` given some, for a filter."""
        stored, defined = self.definitions.needed_for(names)
        expressions = self.definitions.expressions
        operands = {*also, *(name for one in defined for name in self.definitions.inputs(expressions[one]))}
        wanted, found = set(names), dict[str, T]()

        def take(cells: Cells, name: str, style: Style, final: bool) -> InputError | None:
            if final and name in self.earlier:
                style = style.like(self.earlier[name])
                style = _with_proved_mark(style, proved)
            if labelled := Labelled.of(cells):
                self.labelled[name], cells = labelled, labelled.cells(as_amounts=style.known.declared)
            self.calculator.rows = len(cells)  # an expression may name no column
            if name in operands:
                self.calculator.add(name, cells, style, labelled)
            try:
                if final and name in wanted:
                    found[name] = read(name, cells, style)
            except InputError as refusal:
                return refusal
            return None

        columns, style, proved = self._stored(stored)
        refusals = over_columns(take, columns, stored, repeat(style), (name not in expressions for name in stored))
        if not any(refusals):
            refusals = [take(self.calculator.define(name, expressions[name]), name, Style(), True) for name in defined]
        if any(refusals):
            raise combined([refusal for refusal in refusals if refusal])
        return [found[name] for name in names]

    def _stored(self, names: Sequence[str]) -> tuple[Iterable[Cells], Style, str]:
        """In a text file, one column can prove the decimal mark of all."""
        source = self.source
        if source.typed or self.asked.decimal:
            return source.columns(names), Style(source.typed, "", self.asked), ""
        if not source.one_mark:
            return source.columns(names), Style(False, source.decimal, self.asked), ""
        proved = decimal_mark(columns := list(source.columns(names)))
        return columns, Style(False, proved or source.decimal, self.asked), proved

    def like_before(self, levels: Mapping[str, tuple[str, ...]]) -> list[Vector]:
        """The values of each column that `levels` names, coded as before. A column of numbers has no levels."""
        names = self.source.names
        if absent := [name for name in self.definitions.needed_for(levels)[0] if name not in names]:
            hint = suggest(absent[0], [name for name in names if name not in levels], most=0)
            raise InputError(f"The new rows lack columns that the forest needs: {', '.join(absent)}. {hint}".strip())

        def read(name: str, cells: Cells, style: Style) -> Vector:
            if levels[name]:
                return _coded(categories(name, cells, style), levels[name])
            column = measure(name, cells, replace(style, known=replace(style.known, declared=True)))
            return _amounts(column, self.earlier.get(name, column.reading))

        return self.each(list(levels), read)


def _with_proved_mark(style: Style, proved: str) -> Style:
    """A file that proves its own decimal mark is read by it, whatever that of the earlier rows was."""
    return replace(style, known=replace(style.known, decimal=proved)) if proved and style.known.decimal else style


def _coded(column: Column, levels: tuple[str, ...]) -> Vector:
    """A code matches with or without its leading zeros, which a spreadsheet drops."""
    codes = {level.lstrip("0"): float(code) for code, level in enumerate(levels) if level.isdecimal()}
    codes |= {level.casefold(): float(code) for code, level in enumerate(levels)}
    found = [codes.get(level.casefold(), codes.get(level.lstrip("0"), UNSEEN)) for level in column.levels]
    return np.nan_to_num(column.mapped(found), nan=codes.get(MISSING, UNSEEN))


def _amounts(column: Column, before: Reading) -> Vector:
    was, now = ("dates" if reading.unit else "numbers" for reading in (before, column.reading))
    changed = f"'{column.name}' held {was} when the forest was grown, but now holds"
    if column.levels:
        raise InputError(f"{changed} labels.", cells=f"One is {column.levels[0]!r}.")
    if was != now and not np.isnan(column.values).all():
        raise InputError(f"{changed} {now}.")
    return column.values
