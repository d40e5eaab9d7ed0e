"""Giving each of a source's columns its meaning: afresh, or as it was for the rows of an earlier analysis."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from neyman.errors import InputError, combined, suggest
from neyman.inputs.cells import Cells, Style, categories, measure
from neyman.inputs.missing import MISSING
from neyman.inputs.source import Source
from neyman.inputs.spellings import decimal_mark
from neyman.sample import Reading, Vector

T = TypeVar("T")
Readings = Mapping[str, Reading]
UNSEEN = -1.0
"""The code of a level that the analysis did not have."""


def read_each(
    source: Source, names: Sequence[str], read: Callable[[str, Cells, Style], T], asked: Style, earlier: Readings
) -> list[T]:
    """`read` of each column, or every refusal at once. In a text file, one column can prove the decimal mark of all."""
    stored: Iterable[Cells] = source.columns(names)
    decimal = "" if asked.decimal == "auto" else asked.decimal
    if not (decimal or source.typed):
        stored = list(stored)
        decimal = decimal_mark(stored) or source.decimal
    style, found, refusals = Style(source.typed, decimal, asked.dates), [], []
    for name, cells in zip(names, stored, strict=True):
        try:
            found.append(read(name, cells, style.like(earlier[name]) if name in earlier else style))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals:
        raise combined(refusals)
    return found


def read_like(source: Source, levels: Mapping[str, tuple[str, ...]], asked: Style, earlier: Readings) -> list[Vector]:
    """The values of each column that `levels` names, coded as before. A column of numbers has no levels."""

    def read(name: str, cells: Cells, style: Style) -> Vector:
        if levels[name]:
            column = categories(name, cells, style)
            codes = {level.casefold(): float(code) for code, level in enumerate(levels[name])}
            table = np.array([codes.get(level.casefold(), UNSEEN) for level in (*column.levels, MISSING)])
            return table[np.nan_to_num(column.values, nan=len(column.levels)).astype(np.intp)]
        column = measure(name, cells, style)
        was, now = ("dates" if one.unit else "numbers" for one in (earlier.get(name, column.reading), column.reading))
        changed = f"'{name}' held {was} when the forest was grown, but now holds"
        if column.levels:
            raise InputError(f"{changed} labels.", cells=f"One is {column.levels[0]!r}.")
        if was != now and not np.isnan(column.values).all():
            raise InputError(f"{changed} {now}.")
        return column.values

    if absent := [name for name in levels if name not in source.names]:
        hint = suggest(absent[0], [name for name in source.names if name not in levels], most=0)
        raise InputError(f"The new rows lack columns that the forest needs: {', '.join(absent)}. {hint}".strip())
    return read_each(source, list(levels), read, asked, earlier)
