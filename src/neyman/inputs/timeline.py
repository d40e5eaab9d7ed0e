"""A time column's periods in order, and the place among them of anything that is spelt like one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.dates import dates
from neyman.inputs.ticks import Step, evenly, on_the_clock, step_of, ticks_of
from neyman.period_labels import label_numbers, out_of_order, two_year_spans
from neyman.periods import NEVER, Span, period, period_of_number, periods
from neyman.sample import PLAIN_NUMBER, Column, Reading, Rows, Vector

MOST_PERIODS = 500
IN_ORDER = Reading("time")
"""Of labels whose source has put them in order."""
DAYS = Reading("time", "day")
LAST_DAY = 100_000
"""In the year 2243. A later date stands for never."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Time is counted in ticks: the column's own numbers, or else years, quarters, months, weeks or days."""

    time: Column
    labels: tuple[str, ...]
    values: Vector
    """Each period as the column has it. For a label, that is the day on which it begins, or its number."""
    ticks: Vector
    period: Rows
    """Each row's, counted from 0."""
    step: Step = ""
    days: Vector | None = None
    """When each period begins, if it lies in the calendar."""
    instants: bool = False
    """Whether the periods are dates, rather than spans that contain dates."""

    @classmethod
    def of(cls, time: Column, most_periods: int = MOST_PERIODS) -> Self:
        spans, cells = None, time.values
        if time.levels:
            spans = None if two_year_spans(time.levels) else periods(time.levels)
            cells = time.mapped([span.start for span in spans] if spans else _numbers_of_labels(time))
        values, rows, place = np.unique(cells, return_index=True, return_inverse=True)
        if time.reading != IN_ORDER and not (spans or time.reading.unit) and out_of_order(values):
            raise InputError(
                f"time: The periods in '{time.name}' seem to be written in a way that does not sort by time, as 99 "
                "before 00 or 2003.9 before 2003.10 are. Write them as 2003, 2003Q4 or 2003-10, or count them."
            )
        if not 2 <= len(values) <= most_periods:
            raise InputError(
                f"time: did needs from 2 to {MOST_PERIODS} periods, but '{time.name}' has {len(values):,}."
            )
        labels = [time.levels[code] for code in time.codes[rows]] if time.levels else [f"{x:.12g}" for x in values]
        plain = cls(time, tuple(labels), values, evenly(values), place)
        if spans:
            return plain._in_calendar(values, spans[0].unit)
        if time.reading.unit and not time.levels:
            days = on_the_clock(values, time.reading.zone)
            days = days if np.all(np.diff(days) > 0) else values  # an hour repeats when the clocks go back
            written = tuple(pd.to_datetime(days, unit="D").round("s").astype(str))
            return replace(plain, labels=written)._in_calendar(days, time.reading.unit)
        if spans := _periods_of_numbers(values):
            return plain._in_calendar(np.array([span.start for span in spans], dtype=np.float64), spans[0].unit)
        return plain

    def _in_calendar(self, days: Vector, unit: Step) -> Self:
        step = step_of(days) if unit == "day" else unit
        return replace(self, ticks=ticks_of(days, step, days[0]), step=step, days=days, instants=unit == "day")

    def read(self, text: str) -> tuple[float, Reading]:
        """What a label means on this timeline, as a number or as a day. It is NaN if it means nothing."""
        if (label := text.strip().casefold()) in (known := [one.casefold() for one in self.labels]):
            at = known.index(label)
            return (self.values[at], PLAIN_NUMBER) if self.days is None else (self.days[at], DAYS)
        with suppress(ValueError):
            return float(text), PLAIN_NUMBER
        if self.time.levels:
            numbers = label_numbers([*self.labels, text])
            if numbers and np.array_equal(numbers[:-1], self.values):
                return numbers[-1], PLAIN_NUMBER
        if span := period(text, self.step if self.step in ("week", "stata_week") else ""):
            return span.start, DAYS
        return float(dates(self.time.name, pd.Series([text]), self.time.reading, local=True)[0].iloc[0]), DAYS

    def place(self, values: Vector, reading: Reading) -> Vector:
        """The tick of the first period that something is in force if it begins at each value. NaN if it is none."""
        if reading.unit:
            near = np.abs(values) <= LAST_DAY
            days = np.where(near, 0.0, values)
            days[near] = on_the_clock(values[near], reading.zone)
            return self._place_days(days)
        if self.days is None:
            nearest = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
            return np.where(values == self.values[nearest], self.ticks[nearest], values)
        if self.step == "year" and not self.instants:
            unknown = np.ceil(values)
        else:
            unknown = np.where(values >= NEVER, np.inf, np.nan)
        days = self.days_of(values)
        return np.where(np.isnan(days), unknown, self._place_days(days))

    def days_of(self, numbers: Vector) -> Vector:
        """When each period that is written like 2024 or 202403 begins. NaN for any other number."""
        spans = [_period_of_number(number, self.step) for number in numbers.tolist()]
        return np.array([span.start if span else np.nan for span in spans], dtype=np.float64)

    def _place_days(self, days: Vector) -> Vector:
        if self.days is None:
            return np.where(days > LAST_DAY, np.inf, np.nan)
        ticks = ticks_of(np.nan_to_num(days).clip(-10 * LAST_DAY, LAST_DAY), self.step, self.days[0])
        if self.instants:  # what began after a date was not yet in force on it
            earlier = np.append(-np.inf, self.ticks)[np.searchsorted(self.days, days - 1e-6)]
            ticks = np.maximum(ticks, earlier + 1)
        return np.select([np.isnan(days), days > LAST_DAY], [np.nan, np.inf], ticks)


def _numbers_of_labels(time: Column) -> list[float]:
    numbers = label_numbers(time.levels)
    stated = time.reading == IN_ORDER and list(time.levels) != sorted(time.levels)  # the alphabet's is no choice
    if numbers and (numbers == sorted(numbers) or not stated):
        return numbers
    if time.reading != IN_ORDER and len(time.levels) > 1:
        raise InputError(
            f"time: The order of the labels in '{time.name}' is unknown. Give numbers, dates or an ordered category.",
            cells=f"Two are {time.levels[0]!r} and {time.levels[1]!r}.",
        )
    return [position + 1.0 for position in range(len(time.levels))]


def _periods_of_numbers(values: Vector) -> list[Span] | None:
    """If all are written like 2024, 20241, 2024.1, 202403 or 20240315."""
    if not 1500 <= values[0] <= values[-1] < 1e8:
        return None
    steps: tuple[Step, ...] = ("", "week", "quarter")
    for step in steps:
        spans = [span for value in values.tolist() if (span := _period_of_number(value, step))]
        if len(spans) == len(values) and len({span.unit for span in spans}) == 1:
            return spans
    return None


def _period_of_number(number: float, step: Step) -> Span | None:
    if not 1500 <= number < 1e8:
        return None
    if step == "quarter" and number % 1:
        number = round(10 * number, 6)
    return period_of_number(number, weeks=step == "week")
