"""Which row is the same unit's, so many periods earlier. Where that period is absent, no other stands in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.timeline import Timeline
from neyman.sample import Column, Mask, Rows, Vector

TICKS_IN_ONE = 39 * 10**6
"""It makes whole numbers of twelfths, of fifty-seconds, and of decimals."""


@dataclass(frozen=True, eq=False)
class Panel:
    unit: Vector
    period: Vector
    """Counted so that neighbouring periods are 1 apart. Either is NaN where a row does not say."""
    step: float
    """The mean length of a period, in days or in the column's own numbers."""

    @classmethod
    def of(cls, unit: Column | None, time: Column, earlier_step: float = 0.0) -> Self:
        """Periods are as long as they were for earlier rows, of which these may be a few."""
        period, step = _period_numbers(time)
        if earlier_step and step:
            if step < 0.7 * earlier_step:
                raise InputError(f"The periods of '{time.name}' are shorter than those that the lags were defined on.")
            period, step = period * round(step / earlier_step), earlier_step
        panel = cls(np.zeros(len(time.values)) if unit is None else unit.values, period, step)
        if repeated := int(panel._known().index.duplicated().sum()):
            which = f"'{unit.name}' and '{time.name}'" if unit else f"'{time.name}' (is `unit` missing?)"
            raise InputError(f"A lag needs one row for each unit and period, but {repeated:,} rows repeat a {which}.")
        return panel

    def require_mostly_regular(self, time: Column) -> None:
        """If most rows lack the period before theirs, the step was misjudged, or the times are uneven."""
        earlier, outside = self.earlier(1)
        if np.count_nonzero((earlier < 0) & ~outside) > np.count_nonzero(~outside) / 2:
            raise InputError(
                f"The times in '{time.name}' are uneven. The longest step that fits them all is {self.step:.3g}"
                f"{' days' if time.reading.unit else ''}, and most rows have no row that much earlier. Give `time` as "
                "dates or as a count of periods, or leave out the stray times."
            )

    def earlier(self, steps: int) -> tuple[Rows, Mask]:
        """For each row, the earlier one or -1; and whether the wanted period lies outside all of its unit's."""
        known, wanted = self._known(), self.period - steps
        found = known.index.get_indexer(pd.MultiIndex.from_arrays([self.unit, wanted]))
        by_unit = pd.Series(self.period).groupby(self.unit, dropna=False)
        outside = (wanted < by_unit.transform("min")) | (wanted > by_unit.transform("max"))
        return np.append(known.to_numpy(), -1)[found], np.asarray(outside)

    def _known(self) -> "pd.Series[int]":
        rows = np.flatnonzero(~np.isnan(self.unit + self.period))
        return pd.Series(rows, pd.MultiIndex.from_arrays([self.unit[rows], self.period[rows]]))


def _period_numbers(time: Column) -> tuple[Vector, float]:
    """A period is the longest step that all the times are whole steps apart by: two years, in a biennial survey."""
    numbers, known = np.full(len(time.values), np.nan), np.flatnonzero(~np.isnan(time.values))
    if len(pd.unique(time.values[known])) < 2:
        return np.where(np.isnan(time.values), np.nan, 0.0), 0.0
    timeline = Timeline.of(time.take(known), most_periods=len(known))
    ticks = np.round((timeline.ticks - timeline.ticks[0]) * TICKS_IN_ONE).astype(np.int64)
    steps = ticks / np.gcd.reduce(ticks)
    numbers[known] = steps[timeline.period]
    return numbers, float(np.ptp(timeline.values if timeline.days is None else timeline.days) / steps[-1])
