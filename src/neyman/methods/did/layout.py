"""Who is seen when, and when each is first treated."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.sample import Column, Mask, Rows, Sample, Vector


@dataclass(frozen=True, eq=False)
class Schedule:
    """What the time and treatment columns say of each row. Time is counted in ticks, each of which is one `step`."""

    labels: tuple[str, ...]
    ticks: Vector
    """Of each period."""
    step: str
    period: Rows
    """Each row's, counted from 0."""
    onset: Vector
    """The tick at which its unit's or group's treatment first changes; infinite if it never does."""
    treated: Mask
    """Whether it is treated in its own period."""
    initially: Mask
    """Whether its unit is treated until the onset, which is then an end of treatment."""
    with_controls: Mask
    """Whether its controls can be used."""


@dataclass(frozen=True, eq=False)
class Layout:
    sample: Sample
    schedule: Schedule
    unit: Rows | None
    """Each row's, if units are followed over time, so that their own levels cancel."""
    subject: Rows
    """Each row's place in `subjects`."""
    subjects: Sample
    """What scores are summed over, with its weight and clusters: a panel's units, or else the rows."""
    panel: bool

    @cached_property
    def unit_count(self) -> int:
        return 0 if self.unit is None else int(self.unit.max()) + 1

    @cached_property
    def first(self) -> Vector:
        """For each row, the period of its onset. Those after the last are counted on at the usual distance."""
        ticks, onset = self.schedule.ticks, self.schedule.onset
        later = len(ticks) - 1 + np.ceil((onset - ticks[-1]) / np.median(np.diff(ticks)))
        return np.asarray(np.where(onset > ticks[-1], later, np.searchsorted(ticks, onset)))

    @cached_property
    def rows_in(self) -> list[Rows]:
        """Of each period."""
        period = self.schedule.period
        return np.split(np.argsort(period, kind="stable"), np.cumsum(np.bincount(period))[:-1])

    @cached_property
    def outcome(self) -> Vector:
        """In cross-sections of groups, less each group's mean: it would cancel, but would blur the fits."""
        y = self.sample.outcome.values
        if self.panel or self.unit is None:
            return y
        return np.asarray(y - (np.bincount(self.unit, y) / np.bincount(self.unit))[self.unit])


def layout_of(sample: Sample, schedule: Schedule) -> Layout:
    """Rows are a panel if each unit has one in a period, and repeated cross-sections if it has many or is seen once."""
    bare = replace(sample, controls=(), treatments=(), groups=(), time=None, unit=None, benchmarks=(), placebos=())
    by_row = Layout(sample, schedule, None, np.arange(sample.n), bare, False)
    if (named := sample.unit) is None:
        return by_row
    unit, period = np.unique(named.values, return_inverse=True)[1], schedule.period
    seen, rows = len(pd.unique(unit * len(schedule.ticks) + period)), len(pd.unique(sample.rows))
    if seen == unit.max() + 1:
        return by_row
    if rows - seen > rows / 2:
        return replace(by_row, unit=unit)
    if rows > seen:
        raise InputError(
            f"{rows - seen:,} of {rows:,} rows repeat another's '{named.name}' and period. A panel has one row "
            "for each unit and period; cross-sections of groups have many."
        )
    if rows < sample.n:  # a bootstrap's copies of a unit are units of their own
        unit = pd.factorize(unit + (unit.max() + 1) * pd.Series(sample.rows).groupby(sample.rows).cumcount())[0]
    order = np.lexsort((period, unit))
    anchors = order[np.flatnonzero(np.diff(unit[order], prepend=-1))]
    for column in (*sample.clusters, *sample.folds):
        _require_constant(column, column.values[anchors][unit], named)
    return Layout(sample, schedule, unit, unit, bare.take(anchors), True)


def _require_constant(column: Column, at_first: Vector, unit: Column) -> None:
    if not np.array_equal(at_first, column.values):
        raise InputError(f"'{column.name}' must be the same in all the rows of a unit of '{unit.name}'.")
