"""Regions that two controls make together: a cell, a corner, or one side of a slanting line.

Such a region makes both its controls differ between the arms, so of many controls those that differ most are paired.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log1p

import numpy as np

from neyman.methods.counterparts.regions import LEAST_SHARE, SURPRISE, Sides, in_ranges, stranded
from neyman.methods.counterparts.screening import thinned
from neyman.sample import Column, Mask, Rows, Vector

MOST_PAIRED, FEWEST_PAIRED, ROWS_PER_PAIRED = 12, 5, 250
"""Up to a dozen controls are all paired. Of more, as many as the rows repay."""
MOST_SLANTED, MOST_LEVELS = 3, 20
CUTS = np.array([0.05, 0.12, 0.25, 0.5, 0.75, 0.88, 0.95])
ANGLES = np.linspace(0, np.pi / 2, 15)[1:-1]
SLANTS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])

Found = tuple[Sides, tuple[Column, Column], Mask]


@dataclass(frozen=True, eq=False)
class Conditions:
    """Ranges of one control's values: each of its commonest levels, or its tails."""

    column: Column
    low: Vector
    high: Vector

    @classmethod
    def of(cls, column: Column, rows: Rows) -> "Conditions":
        values = column.values[rows]
        if column.levels or column.binary:
            codes = np.argsort(-np.bincount(values.astype(np.intp)), kind="stable")[:MOST_LEVELS].astype(np.float64)
            return cls(column, codes, codes)
        cuts, open_end = np.sort(values)[(CUTS * len(values)).astype(np.intp)], np.full(len(CUTS), np.inf)
        return cls(column, np.concatenate([-open_end, cuts]), np.concatenate([cuts, open_end]))

    def marks(self, rows: Rows) -> Mask:
        values = self.column.values[rows]
        return (self.low[:, None] <= values) & (values <= self.high[:, None])

    def rows(self, number: int) -> Mask:
        return np.asarray((self.low[number] <= self.column.values) & (self.column.values <= self.high[number]))


def in_pairs(directions: Sequence[Sides], association: Mapping[Column, float]) -> Iterator[Found]:
    """`directions` and `association` are those of the screen. What is yielded may hold no rows."""
    leading = sorted(association, key=lambda column: -abs(association[column]))
    if len(leading) > MOST_PAIRED:
        leading = leading[: min(max(len(directions[0].pool) // ROWS_PER_PAIRED, FEWEST_PAIRED), MOST_PAIRED)]
    if len(leading) < 2:
        return
    first, second = thinned(directions[0].seeking), thinned(directions[0].pool)
    rows = np.concatenate([first, second])
    yield from _in_corners(directions, [Conditions.of(column, rows) for column in leading], rows, len(first))
    numbers = [column for column in leading if not (column.levels or column.binary)][:MOST_SLANTED]
    for one, other in combinations(numbers, 2):
        signs = np.sign([association[one], association[other]])
        yield from _beyond_a_line(directions, (one, other), signs, rows, len(first))


def _fewest(seeking: int, pool: int) -> float:
    """Of so many seeking rows, those that a region must hold to be worth a closer look."""
    return max(SURPRISE / log1p(pool / seeking), LEAST_SHARE * seeking)


def _in_corners(directions: Sequence[Sides], every: list[Conditions], rows: Rows, count: int) -> Iterator[Found]:
    """For each pair of controls, the two conditions that hold most seeking rows and none of the pool.

    The first `count` of the `rows` seek in the first direction.
    """
    marks = np.vstack([one.marks(rows) for one in every]).astype(np.float32)
    tables = [arm @ arm.T for arm in (marks[:, :count], marks[:, count:])]
    sizes, edges = (count, len(rows) - count), np.cumsum([0, *(len(one.low) for one in every)])
    for own, sides in enumerate(directions):
        alone, fewest = tables[own] * (tables[1 - own] == 0), _fewest(sizes[own], sizes[1 - own])
        if alone.max() < fewest:
            continue
        for j, k in combinations(range(len(every)), 2):
            table = alone[edges[j] : edges[j + 1], edges[k] : edges[k + 1]]
            if table.max() >= fewest:
                best = divmod(int(table.argmax()), table.shape[1])
                yield sides, (every[j].column, every[k].column), _confirmed(sides, every[j], every[k], *best)


def _confirmed(sides: Sides, first: Conditions, second: Conditions, one: int, other: int) -> Mask:
    """The region must stand out along both controls, or two strong tendencies could have made it between them."""
    along_second = stranded(sides.within(first.rows(one)), second.column)
    if not along_second.any():
        return along_second
    along_first = stranded(sides.within(second.rows(other)), first.column)
    return along_first | along_second if (along_first & along_second).any() else sides.nobody


def _beyond_a_line(
    directions: Sequence[Sides], pair: tuple[Column, Column], signs: Vector, rows: Rows, count: int
) -> Iterator[Found]:
    """By the weighted sum of the two controls on which most seeking rows lie beyond all of the pool."""
    points = np.array([column.values[rows] - column.values[0] for column in pair])  # exact for timestamps
    spread = points.std(axis=1)
    slants = SLANTS * (signs / np.where(spread > 0, spread, np.inf))
    high, low = slants @ points[:, :count], slants @ points[:, count:]
    beyond = high > low.max(axis=1, keepdims=True), low < high.min(axis=1, keepdims=True)
    for sides, marks in zip(directions, beyond, strict=False):
        counts, seeking = np.count_nonzero(marks, axis=1), marks.shape[1]
        if counts.max() >= _fewest(seeking, len(rows) - seeking):
            index = slants[counts.argmax()] @ np.array([column.values - column.values[0] for column in pair])
            yield sides, pair, in_ranges(sides, index)
