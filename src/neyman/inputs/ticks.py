"""Counting time in the unit that it comes in, so that March is one after February however many days that is."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd

from neyman.periods import MONTHS_IN, Unit
from neyman.sample import Vector

Step = Unit | Literal["working_day", "hour", "minute", "second"]
SECONDS_IN: dict[Step, int] = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
LONGEST_FIRST: tuple[Unit, ...] = ("year", "quarter", "month")


def ticks_of(days: Vector, step: Step, origin: float) -> Vector:
    """The number of the step in which each moment lies. Weeks and shorter steps are counted from `origin`."""
    if step in SECONDS_IN:
        return np.asarray(np.round((days - origin) * 86_400) // SECONDS_IN[step])
    dates = np.floor(days).astype(np.int64).astype("datetime64[D]")
    if step == "working_day":
        return np.busday_count("1970-01-01", dates).astype(np.float64)
    if step == "stata_week":
        years = dates.astype("datetime64[Y]")
        return np.asarray(52.0 * years.astype(np.int64) + np.minimum((dates - years).astype(np.int64) // 7, 51))
    months = dates.astype("datetime64[M]").astype(np.int64) + 12.0 * 1970
    return np.asarray(months // next(count for unit, count in MONTHS_IN.items() if unit == step))


def step_of(days: Vector) -> Step:
    """The longest step that tells these moments apart, and that they keep to. They are distinct and in order."""
    gaps, seconds = np.diff(days), np.round((days - days[0]) * 86_400)
    for unit in LONGEST_FIRST:
        steps = np.diff(ticks_of(days, unit, 0.0))
        if steps.min() > 0 and np.all(np.abs(gaps - steps * MONTHS_IN[unit] * 30.44) < _slack(unit, gaps)):
            return unit
    if not np.any(seconds % SECONDS_IN["week"]):
        return "week"
    if np.any(seconds % SECONDS_IN["day"]):
        return next(step for step, length in SECONDS_IN.items() if not np.any(seconds % length))
    moments = pd.to_datetime(days, unit="D")
    if gaps.min() >= 7 and np.all(moments.day_of_year % 7 == 1):
        return "stata_week"
    return "working_day" if moments.day_of_week.max() < 5 and gaps.min() == 1 else "day"


def _slack(unit: Unit, gaps: Vector) -> float:
    """In days. A survey's dates wander, but every fourth week is no month."""
    if unit == "month":
        return 0.0 if np.all(gaps == 28) and len(gaps) > 1 else 16.0
    return 62.0 if unit == "year" else 16.0


def on_the_clock(days: Vector, zone: str) -> Vector:
    """Moments in UTC as the local clock showed them. Of an unknown zone, whole days are rounded to the nearest."""
    if not zone:
        return days
    with suppress(KeyError, ValueError):
        local = pd.to_datetime(days, unit="D", utc=True).round("s").tz_convert(zone).tz_localize(None)
        return np.asarray((local - pd.Timestamp(0)) / pd.Timedelta(days=1), dtype=np.float64)
    return days if np.any(np.diff(np.unique(days)) < 0.9) else np.round(days)


def evenly(numbers: Vector) -> Vector:
    """Fractions may be rounded twelfths or the like, such as 2020.083 for February."""
    for parts in (1, 12, 52):
        if np.allclose(numbers * parts, np.round(numbers * parts), rtol=0, atol=0.0006 * parts):
            snapped = np.round(numbers * parts) / parts
            return snapped if len(np.unique(snapped)) == len(np.unique(numbers)) else numbers
    return numbers
