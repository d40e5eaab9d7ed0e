"""The levels or ranges of one column that hold rows of one arm only, beyond what chance would do.

Every sample has a few such rows: a rare level, or the end of a tail. A region counts in two cases. Either the other
arm stops abruptly at its edge, which is a rule and not a tendency, or it holds two fifths of its arm.
"""

from dataclasses import dataclass, replace
from math import lgamma, log

import numpy as np
import pandas as pd

from neyman.sample import Column, Mask, Rows, Vector

LEAST_SHARE = 0.02
"""Of the population, for a region with an abrupt edge."""
LARGE_IN_ARM, LARGE_IN_POPULATION = 0.4, 0.1
"""Any other region must have both shares."""
SURPRISE = -log(1e-8)
NEIGHBOURS = 20
"""The rows of the other arm, next to a range, that show how common it is there."""
MOST_STRAYS, EXPECTED_FOR_A_STRAY = 2, 100
"""A level is as good as empty with one row of the other arm for each hundred expected, up to two."""
LONGEST_RUNS = 3
FEWEST_GROUPS, TOGETHER = 8, 0.8


@dataclass(frozen=True, eq=False)
class Sides:
    """The rows that need counterparts, and the pool in which to find them."""

    seeking: Mask
    pool: Mask
    share: Vector
    """Each row's share of the population that the effect is averaged over."""
    units: Rows
    large: float
    """The share of the population from which a region needs no abrupt edge."""
    lacking: int
    """The code of the pool's arm."""

    @classmethod
    def of(cls, seeking: Mask, pool: Mask, share: Vector, units: Rows, lacking: int) -> "Sides":
        return cls(
            seeking, pool, share, units, max(LARGE_IN_ARM * float(share @ seeking), LARGE_IN_POPULATION), lacking
        )

    def within(self, rows: Mask) -> "Sides":
        return replace(self, seeking=self.seeking & rows, pool=self.pool & rows)

    @property
    def nobody(self) -> Mask:
        return np.zeros_like(self.seeking)


def surprise(inside: int, seeking_outside: int, pool_outside: int) -> float:
    """−ln of the chance that, were the arms shuffled, none of the pool would fall among the rows inside."""
    outside = seeking_outside + pool_outside
    ways_outside = lgamma(outside + 1) - lgamma(seeking_outside + 1)
    return lgamma(outside + inside + 1) - lgamma(seeking_outside + inside + 1) - ways_outside


def design_effect(sides: Sides, rows: Mask, ties: Vector | None = None) -> float:
    """How many of these rows are worth one independent assignment: 1 + ρ(Σm² / Σm − 1), for m rows in a cluster.

    ρ is the correlation of the arm between rows of one cluster (Kish 1965). Rows with equal `ties` are a cluster too
    if elsewhere they all but always share their arm, as copies and the members of an assigned group do.
    """
    used, effect = sides.seeking | sides.pool, 1.0
    if (size := _typical_size(sides.units[rows])) > 1:
        effect += _correlation(sides.seeking[used], sides.units[used]) * (size - 1)
    if ties is not None:
        groups, elsewhere = pd.factorize(ties)[0], used & ~rows
        many = np.count_nonzero(np.bincount(groups[elsewhere]) > 1) >= FEWEST_GROUPS
        if many and _correlation(sides.seeking[elsewhere], groups[elsewhere]) > TOGETHER:
            effect = max(effect, _typical_size(groups[rows]))
    return effect


def _typical_size(groups: Rows) -> float:
    sizes = np.bincount(groups)
    return float(sizes @ sizes / len(groups))


def _correlation(arm: Mask, groups: Rows) -> float:
    """One less the share of the arm's variance that lies within groups."""
    sizes, totals = np.bincount(groups), np.bincount(groups, arm)
    within = np.sum(totals - totals**2 / sizes.clip(1)) / (len(arm) - np.count_nonzero(sizes))
    return float(max(1 - within / arm.var(), 0.0)) if arm.any() else 1.0


def stranded(sides: Sides, column: Column) -> Mask:
    """The seeking rows that this column, which has no gaps, sets apart from the whole pool."""
    if not (sides.seeking.any() and sides.pool.any()):
        return sides.nobody
    return in_levels(sides, column.codes) if column.levels or column.binary else in_ranges(sides, column.values)


def in_levels(sides: Sides, codes: Rows) -> Mask:
    """Levels that are each too large to lack the pool by chance, or small ones that together are too many."""
    size = int(codes.max()) + 1
    seeking, pool = (np.bincount(codes[rows], minlength=size) for rows in (sides.seeking, sides.pool))
    all_seeking, all_pool = int(seeking.sum()), int(pool.sum())
    strays = np.minimum(seeking * all_pool / all_seeking / EXPECTED_FOR_A_STRAY, MOST_STRAYS)
    empty = (seeking > 0) & (pool <= strays)
    if not empty.any() or sides.share[rows := sides.seeking & empty[codes]].sum() < LEAST_SHARE:
        return sides.nobody
    dependence = design_effect(sides, rows)
    if sides.share[rows].sum() >= sides.large and _too_many_empty(seeking, pool, rows, sides, dependence):
        return rows
    surprises = np.zeros(size)
    surprises[empty] = [surprise(count, all_seeking - count, all_pool) for count in seeking[empty].tolist()]
    rows = sides.seeking & (surprises > SURPRISE * dependence)[codes]
    return rows if sides.share[rows].sum() >= LEAST_SHARE else sides.nobody


def _too_many_empty(seeking: Rows, pool: Rows, rows: Mask, sides: Sides, dependence: float) -> bool:
    """Whether a large share of the population is in empty levels, over and above what chance would leave there."""
    sizes = seeking + pool
    elsewhere = (seeking.sum() - rows.sum()) / (sizes.sum() - rows.sum())
    chance = elsewhere ** (sizes / np.minimum(dependence, sizes.clip(1)))
    excess, variance = rows.sum() - sizes @ chance, sizes**2 @ (chance * (1 - chance))
    large = excess * sides.share[rows].mean() >= sides.large
    return bool(large and excess**2 > 2 * SURPRISE * variance and excess / dependence > SURPRISE)


def in_ranges(sides: Sides, values: Vector, ties: Vector | None = None) -> Mask:
    """The longest runs of seeking rows between two of the pool's values, or beyond them all.

    `ties` is equal for rows that may have been assigned together. By default it is the values.
    """
    seeking, pool = np.sort(values[sides.seeking]), np.sort(values[sides.pool])
    starts = np.append(0, np.searchsorted(seeking, pool, "right"))
    stops = np.append(np.searchsorted(seeking, pool, "left"), len(seeking))
    found = sides.nobody
    for gap in np.argsort(starts - stops, kind="stable")[:LONGEST_RUNS].tolist():
        start, stop = int(starts[gap]), int(stops[gap])
        if (overall := surprise(max(stop - start, 0), len(seeking) - max(stop - start, 0), len(pool))) < SURPRISE:
            break
        rows = sides.seeking & (values >= seeking[start]) & (values <= seeking[stop - 1])
        share, evidence = sides.share[rows].sum(), _abruptness(seeking, pool, gap, start, stop)
        if share >= sides.large:
            evidence = max(evidence, overall)
        if share < LEAST_SHARE or evidence <= SURPRISE:
            continue
        if evidence > SURPRISE * design_effect(sides, rows, values if ties is None else ties):
            found |= rows
    return found


def _abruptness(seeking: Vector, pool: Vector, gap: int, start: int, stop: int) -> float:
    """The run's surprise beside its nearest neighbours, on whichever side the pool is the more common."""
    below = above = 0.0
    if gap > 0:
        edge = pool[max(gap - NEIGHBOURS, 0)]
        below = surprise(stop - start, start - int(seeking.searchsorted(edge)), gap - int(pool.searchsorted(edge)))
    if gap < len(pool):
        edge = pool[min(gap + NEIGHBOURS, len(pool)) - 1]
        near_seeking, near_pool = (int(side.searchsorted(edge, "right")) for side in (seeking, pool))
        above = surprise(stop - start, near_seeking - stop, near_pool - gap)
    return max(below, above)
