"""Regions that two controls make together: a cell, a corner, or one side of a slanting line.

Each control of such a region differs between the arms, so only the few that differ most are paired.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import log1p

import numpy as np

from neyman.methods.counterparts.regions import LEAST_SHARE, SURPRISE, Sides, in_ranges, stranded
from neyman.methods.counterparts.screening import thinned
from neyman.sample import Column, Mask, Rows, Vector

MOST_PAIRED, MOST_SLANTED, MOST_LEVELS = 6, 3, 20
LEAST_ASSOCIATION = 2.5
"""For a control to be paired, unless there are so few that all are."""
CUTS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95])
ANGLES = np.linspace(0, np.pi / 2, 19)[1:-1]

Found = tuple[tuple[Column, Column], Mask]


@dataclass(frozen=True, eq=False)
class Conditions:
    """Ranges of one control's values: each of its commonest levels, or its tails."""

    column: Column
    low: Vector
    high: Vector

    @classmethod
    def of(cls, column: Column, seeking: Rows) -> "Conditions":
        values = column.values[seeking]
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


def in_pairs(sides: Sides, association: Mapping[Column, float]) -> Iterator[Found]:
    """`association` is positive for a number that is larger among the seeking rows."""
    leading = sorted(association, key=lambda column: -abs(association[column]))[:MOST_PAIRED]
    if len(association) > MOST_PAIRED:
        leading = [column for column in leading if abs(association[column]) > LEAST_ASSOCIATION]
    if len(leading) < 2:
        return
    seeking, pool = thinned(sides.seeking), thinned(sides.pool)
    shortest = max(SURPRISE / log1p(len(pool) / len(seeking)), LEAST_SHARE * len(seeking))
    yield from _in_corners(sides, [Conditions.of(column, seeking) for column in leading], seeking, pool, shortest)
    numbers = [column for column in leading if not (column.levels or column.binary)][:MOST_SLANTED]
    for first, second in combinations(numbers, 2):
        signs = np.sign([association[first], association[second]])
        if (index := _best_slant(first, second, signs, seeking, pool, shortest)) is not None:
            yield (first, second), in_ranges(sides, index)


def _in_corners(sides: Sides, every: list[Conditions], seeking: Rows, pool: Rows, shortest: float) -> Iterator[Found]:
    """For each pair of controls, the two conditions that hold most seeking rows and none of the pool."""
    marks = np.vstack([one.marks(np.concatenate([seeking, pool])) for one in every]).astype(np.float32)
    of_seeking, of_pool = marks[:, : len(seeking)], marks[:, len(seeking) :]
    alone = (of_seeking @ of_seeking.T) * (of_pool @ of_pool.T == 0)
    if alone.max() < shortest:
        return
    edges = np.cumsum([0, *(len(one.low) for one in every)])
    for j, k in combinations(range(len(every)), 2):
        table = alone[edges[j] : edges[j + 1], edges[k] : edges[k + 1]]
        if table.max() >= shortest:
            best = divmod(int(table.argmax()), table.shape[1])
            yield (every[j].column, every[k].column), _confirmed(sides, every[j], every[k], *best)


def _confirmed(sides: Sides, first: Conditions, second: Conditions, one: int, other: int) -> Mask:
    """The region must stand out along both controls, or two strong tendencies could have made it between them."""
    along_second = stranded(sides.within(first.rows(one)), second.column)
    if not along_second.any():
        return along_second
    along_first = stranded(sides.within(second.rows(other)), first.column)
    return along_first | along_second if (along_first & along_second).any() else sides.nobody


def _best_slant(
    first: Column, second: Column, signs: Vector, seeking: Rows, pool: Rows, shortest: float
) -> Vector | None:
    """The weighted sum of the two on which most seeking rows lie beyond all of the pool, if enough do."""
    rows = np.concatenate([seeking, pool])
    origins = first.values[rows[0]], second.values[rows[0]]  # exact for timestamps
    points = np.array([first.values[rows] - origins[0], second.values[rows] - origins[1]])
    spread = points.std(axis=1)
    slants = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) * signs / np.where(spread > 0, spread, np.inf)
    sums = slants @ points
    beyond = (sums[:, : len(seeking)] > sums[:, len(seeking) :].max(axis=1, keepdims=True)).sum(axis=1)
    if beyond.max() < shortest:
        return None
    best = slants[beyond.argmax()]
    return np.asarray(best[0] * (first.values - origins[0]) + best[1] * (second.values - origins[1]))
