"""A quick look at every control, on a few rows of each arm, so that few need the exact search.

A region that lacks an arm lacks it in any subset of the rows too, so thinning hides none of a size that counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p

import numpy as np

from neyman.methods.counterparts.regions import LEAST_SHARE, MOST_STRAYS, SURPRISE, Sides
from neyman.methods.features import chunks
from neyman.sample import Column, Mask, Matrix, Rows, Vector

MOST_ROWS, COLUMNS_AT_ONCE = 2_000, 100


@dataclass(frozen=True, eq=False)
class Screened:
    suspects: list[list[Column]]
    """For each direction of the search, the controls that may set some rows apart on their own."""
    association: dict[Column, float]
    """About the z-statistic of each control's difference between the arms."""


def thinned(rows: Mask) -> Rows:
    positions = np.flatnonzero(rows)
    if len(positions) <= MOST_ROWS:
        return positions
    return np.sort(np.random.default_rng(0).choice(positions, MOST_ROWS, replace=False))


def shortest_run(sides: Sides) -> float:
    """The least share of the seeking rows that a region must hold to count."""
    seeking, pool = np.count_nonzero(sides.seeking), np.count_nonzero(sides.pool)
    return max(LEAST_SHARE, 0.75 * SURPRISE / log1p(pool / seeking) / seeking)


def screen(directions: Sequence[Sides], controls: Sequence[Column]) -> Screened:
    """`directions` has one search, or two in which the arms swap roles."""
    arms = thinned(directions[0].seeking), thinned(directions[0].pool)
    categories = [column for column in controls if column.levels]
    numbers = [column for column in controls if not column.levels]
    found = Screened([list(categories) for _ in directions], {one: _of_levels(one, *arms) for one in categories})
    rows = np.concatenate(arms)
    for chunk in chunks(len(numbers), COLUMNS_AT_ONCE):
        lines = np.array([column.values.take(rows) for column in numbers[chunk]])
        first, second = lines[:, : len(arms[0])], lines[:, len(arms[0]) :]
        first.sort()
        second.sort()
        found.association.update(zip(numbers[chunk], _of_numbers(first, second).tolist(), strict=True))
        orders = ((first, second), (second, first))
        for sides, suspects, (seeking, pool) in zip(directions, found.suspects, orders, strict=False):
            suspects += [numbers[chunk][j] for j in np.flatnonzero(_has_run(seeking, pool, shortest_run(sides)))]
    return found


def _has_run(seeking: Matrix, pool: Matrix, share: float) -> Mask:
    """For sorted lines. A run of that share holds three checkpoints in a row, with none of the pool among them."""
    checkpoints = seeking[:, :: max(int(share * seeking.shape[1] / 3), 1)]
    pool = pool[:, MOST_STRAYS:-MOST_STRAYS]
    following = np.array([line.searchsorted(some) for line, some in zip(pool, checkpoints[:, :-2], strict=True)])
    next_of_pool = np.take_along_axis(pool, np.minimum(following, pool.shape[1] - 1), axis=1)
    return np.asarray(((following == pool.shape[1]) | (next_of_pool > checkpoints[:, 2:])).any(axis=1))


def _of_numbers(first: Matrix, second: Matrix) -> Vector:
    """The lines are sorted, so a few values of each give its spread."""
    spread = np.hstack([lines[:, :: max(lines.shape[1] // 32, 1)] for lines in (first, second)]).std(axis=1)
    error = spread * np.sqrt(1 / first.shape[1] + 1 / second.shape[1])
    return np.asarray((first.mean(axis=1) - second.mean(axis=1)) / np.where(error > 0, error, np.inf))


def _of_levels(column: Column, first: Rows, second: Rows) -> float:
    """The root of what Pearson's χ² has over its degrees of freedom."""
    one, other = (
        np.bincount(column.values[rows].astype(np.intp), None, len(column.levels)) for rows in (first, second)
    )
    sizes, share = one + other, len(first) / (len(first) + len(second))
    chi_square = np.sum((one - share * sizes) ** 2 / sizes.clip(1)) / (share * (1 - share))
    return float(np.sqrt(max(chi_square - np.count_nonzero(sizes) + 2, 0)))
