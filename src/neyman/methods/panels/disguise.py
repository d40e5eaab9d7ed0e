"""Controls that are fixed effects in disguise: pairs, a panel's units, and ready-made dummies or trends.

No learner can find the effect of a group that is held out whole, or that has only a few rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neyman.methods.inference.variance import nested
from neyman.methods.panels.time import is_time
from neyman.sample import Column, Rows, Sample, Slopes

SMALL_BLOCK, FEWEST_GROUPS, MOST_FAMILIES = 20, 10, 12
NEARLY_ALL, SOME = 0.85, 0.05
"""Shares of the rows."""


@dataclass(frozen=True, eq=False)
class Disguised:
    effect: Column
    controls: Sequence[Column]
    """Those that it stands for."""
    within_clusters: bool = False


@dataclass(eq=False)
class _Family:
    """Columns of which at most one differs from zero in any row. Rows in none have the code 0."""

    dummies: bool
    codes: Rows
    members: list[Column] = field(default_factory=list)

    @property
    def share(self) -> float:
        return np.count_nonzero(self.codes) / len(self.codes)

    def groups(self) -> Column:
        names = [member.name for member in self.members]
        codes, found = pd.factorize(self.codes)
        levels = tuple(names[code - 1] if code else "(none)" for code in found.tolist())
        return Column.of_codes(names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}", codes, levels)


def disguised(sample: Sample) -> list[Disguised]:
    sparse = list(_sparse(sample))
    inside = {column for column, rows in sparse if any(np.ptp(one.values[rows]) == 0 for one in sample.clusters)}
    local = [one for one in _families([pair for pair in sparse if pair[0] in inside], sample.n) if one.share >= SOME]
    whole = [
        family
        for family in _families([pair for pair in sparse if pair[0] not in inside], sample.n)
        if family.share >= NEARLY_ALL and len(family.members) >= max(FEWEST_GROUPS - 1, len(sparse) / 10)
    ]
    found = [Disguised(family.groups(), family.members, True) for family in local if family.dummies]
    categories = [Disguised(column, [column]) for column in sample.controls if column.levels]
    categories += [Disguised(family.groups(), family.members) for family in whole if family.dummies]
    others = [*sample.fixed_effects, *(one.effect for one in categories)]
    found += [one for one in categories if _small_blocks(one.effect) or _units(one.effect, others, sample)]
    levels = [one for one in (*sample.fixed_effects, *(one.effect for one in found)) if not isinstance(one, Slopes)]
    for family in (*local, *whole):
        if not family.dummies and ((slopes := _slopes(family, levels)).grouping != slopes.name or family in local):
            found.append(Disguised(slopes, family.members, family in local))
    return found


def ready_made_categories(sample: Sample) -> list[Column]:
    """Each set of dummies that covers most rows, as one category."""
    return [one.groups() for one in _families(list(_sparse(sample)), sample.n) if one.dummies and one.share > 0.5]


def _sparse(sample: Sample) -> Iterator[tuple[Column, Rows]]:
    """The numeric controls that are mostly zero, with their other rows."""
    middle = sample.n // 2
    for column in sample.controls:
        values = column.values
        if column.levels or (values[0] and values[-1] and values[middle]) or column.has_gaps:
            continue
        if 0 < np.count_nonzero(values) <= sample.n / 3:
            yield column, np.flatnonzero(values)


def _families(sparse: Sequence[tuple[Column, Rows]], n: int) -> list[_Family]:
    """Each column joins the largest family that it does not overlap."""
    families: list[_Family] = []
    for column, rows in sparse:
        dummy = bool(np.all(column.values[rows] == column.values[rows[0]]))
        free = [family for family in families if family.dummies == dummy and not family.codes[rows].any()]
        if not free and len(families) < MOST_FAMILIES:
            families += (free := [_Family(dummy, np.zeros(n, dtype=np.intp))])
        if free:
            family = max(free, key=lambda one: len(one.members))
            family.members.append(column)
            family.codes[rows] = len(family.members)
    return families


def _small_blocks(column: Column) -> bool:
    """Whether most rows are in levels of a few rows. Levels of one row each are identifiers."""
    if len(column.levels) < FEWEST_GROUPS:
        return False
    sizes = column.sizes
    return bool(sizes[(sizes > 1) & (sizes <= SMALL_BLOCK)].sum() > len(column.values) / 2)


def _units(column: Column, others: Sequence[Column], sample: Sample) -> bool:
    """Whether each level has one row in each period, or in each level of another category, as in a panel."""
    if not FEWEST_GROUPS <= len(column.levels) <= sample.n / 2 or is_time(column, sample):
        return False
    trends = [one for one in (sample.time, *sample.controls) if one and not one.levels and is_time(one, sample)]
    for other in (*others, *trends):
        codes, periods = pd.factorize(other.values)
        mostly_filled = other is not column and sample.n <= len(periods) * len(column.levels) <= 2 * sample.n
        if mostly_filled and len(pd.unique(codes * len(column.levels) + column.codes)) == sample.n:
            return True
    return False


def _slopes(family: _Family, effects: Sequence[Column]) -> Slopes:
    """On the groups of one of the effects, if each column belongs to one of them alone."""
    own, along = family.groups(), np.zeros(len(family.codes))
    for member in family.members:
        along += member.values
    rows = np.flatnonzero(family.codes)
    same = (one for one in effects if nested(own.take(rows), one.take(rows)) and nested(one.take(rows), own.take(rows)))
    groups = next(same, own)
    return Slopes(own.name, groups.values, groups.levels, groups.reading, along=along, grouping=groups.name)
