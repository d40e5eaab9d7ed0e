"""Which row is the same unit's, so many periods earlier. Where that period is absent, no other stands in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.dates import numbers_as_dates
from neyman.periods import periods
from neyman.sample import Column, Mask, Rows, Vector


@dataclass(frozen=True, eq=False)
class Panel:
    unit: Vector
    period: Vector
    """Counted so that neighbouring periods are 1 apart. Either is NaN where a row does not say."""

    @classmethod
    def of(cls, unit: Column | None, time: Column) -> Self:
        panel = cls(np.zeros(len(time.values)) if unit is None else unit.values, _period_numbers(time))
        if repeated := int(panel._known().index.duplicated().sum()):
            which = f"'{unit.name}' and '{time.name}'" if unit else f"'{time.name}' (is `unit` missing?)"
            raise InputError(f"A lag needs one row for each unit and period, but {repeated:,} rows repeat a {which}.")
        return panel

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


def _period_numbers(time: Column) -> Vector:
    """A period is the longest step that all the times are whole steps apart by: two years, in a biennial survey."""
    values, is_date = time.values, time.reading.meaning == "time"
    if time.levels:
        if (spans := periods(time.levels)) is None:
            raise InputError(f"time: The order of the labels in '{time.name}' is unknown. Give numbers or dates.")
        values = time.mapped([span.start for span in spans])
    elif not is_date and (written := numbers_as_dates(values)) is not None:
        values, is_date = written, True
    codes, times = pd.factorize(values, sort=True)
    ticks = _calendar_ticks(times) if is_date else _number_ticks(times)
    ticks = (ticks - ticks[:1].sum()).astype(np.int64)
    return np.append(ticks / max(np.gcd.reduce(ticks), 1), np.nan)[codes]


def _number_ticks(times: Vector) -> Vector:
    """Fractions may be rounded twelfths or the like, such as 2020.083 for February."""
    for parts in (1, 12, 52):
        if np.allclose(times * parts, np.round(times * parts), rtol=0, atol=0.0006 * parts):
            return np.round(times * parts)
    return np.round(times * 1e6)


def _calendar_ticks(days: Vector) -> Vector:
    """The distinct times, in order, counted in the coarsest of months, weeks, working days and seconds that fits."""
    moments = pd.to_datetime(days, unit="D").round("s")
    months = (moments.year * 12 + moments.month).to_numpy()
    if len(days) < 2 or (np.diff(days).min() >= 26 and np.diff(months).min() > 0 and np.any(np.diff(days) % 7)):
        return np.asarray(months, dtype=np.float64)
    if np.all(moments.day_of_year % 7 == 1) and moments.day_of_year.max() < 365:  # Stata's weeks
        return np.asarray(moments.year * 52 + moments.day_of_year // 7, dtype=np.float64)
    if np.any(days % 1):
        return np.round(days * 86_400)
    if moments.day_of_week.max() < 5 and np.diff(days).min() == 1:
        return np.busday_count("1970-01-01", moments.to_numpy().astype("datetime64[D]")).astype(np.float64)
    return days
