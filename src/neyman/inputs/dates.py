"""Dates and times as people write them, as days since 1970. A spelling with two readings is refused."""

from datetime import date

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.periods import MONTH_NAMES
from neyman.sample import Reading, Vector

_MONTH = f"(?:{'|'.join(MONTH_NAMES)})[a-z]*\\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_TIME = r"(?:[ t,].*\d.*)?"
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})" + _TIME + "$"
_PLAIN_DATE = (
    rf"(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|"
    rf"(?:[a-z]+,? )?(?:{_DAY}[-./ ]*{_MONTH}[-,/ ]*|{_MONTH}[- ]{_DAY}[-, ]+)(?:\d{{4}}|\d{{2}})){_TIME}"
)
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:[zZ]|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)$"
AS_WRITTEN = "as written"
"""The zone of times that each carry their own offset."""
FEWEST_YEARS_UNUSED, MOST_YEARS_AHEAD = 15, 10


def dates(name: str, cells: pd.Series, known: Reading, *, local: bool) -> tuple[pd.Series, Reading]:
    """Each cell's moment, or NaN: in UTC, or as the `local` clock showed it. `known` may settle the spelling."""
    lowered = cells.str.lower()
    plain, short = lowered.str.fullmatch(_PLAIN_DATE), lowered.str.fullmatch(_DAY_AND_MONTH)
    found = pd.Series(np.nan, index=cells.index)
    if (plain | short).sum() * 2 <= len(cells):
        return found, known
    on_the_clock = cells.str.replace(_OFFSET, r"\1", regex=True)
    order = _order(name, cells[short], known.dates) if short.any() else ""
    for chosen, day_first in ((plain, False), (short, order == "day_first")):
        written = (on_the_clock if local else cells)[chosen]
        found[chosen] = days(pd.to_datetime(written, format="mixed", dayfirst=day_first, utc=True, errors="coerce"))
    two_digits, first_year = found.notna() & ~on_the_clock.str.contains(r"\d{4}"), 0
    if two_digits.any():
        moments = pd.to_datetime(found[two_digits], unit="D")
        first_year = known.first_year or _first_year(name, moments.dt.year.to_numpy() % 100)
        for centuries, some in moments.groupby((moments.dt.year - first_year) // 100):
            found[some.index] += (some - pd.DateOffset(years=100 * int(str(centuries))) - some).dt.days
    zone = "" if on_the_clock.equals(cells) else AS_WRITTEN
    return found, Reading("time", "day", dates=order, zone=zone, first_year=first_year)


def _first_year(name: str, two_digits: np.ndarray) -> int:
    """The start of the hundred years that keep the dates together, and end in the past or the near future."""
    years = np.unique(two_digits)
    gaps = np.diff(years, append=years[0] + 100)
    if gaps.max() < FEWEST_YEARS_UNUSED:
        raise InputError(f"The years in '{name}' have two digits, and could be of either century. Write all four.")
    horizon = date.today().year + MOST_YEARS_AHEAD
    last = horizon - (horizon - int(years[gaps.argmax()])) % 100
    return last + int(gaps.max()) // 2 - 99


def _order(name: str, cells: pd.Series, order: str) -> str:
    parts = cells.str.lower().str.extract(_DAY_AND_MONTH)
    first, second = parts[0].astype(int), parts[2].astype(int)
    possible = {"day_first": (second <= 12).all(), "month_first": (first <= 12).all()}
    if not order and all(possible.values()) and (parts[1].eq(".").all() or first.equals(second)):
        return "day_first" if parts[1].eq(".").all() else ""
    fitting = [key for key, fits in possible.items() if fits and order in ("", key)]
    if len(fitting) != 1:
        problem = "can be read day first or month first" if fitting else "do not all follow one order of day and month"
        raise InputError(
            f"The dates in '{name}' {problem}. Write them as 2024-01-31, or set `dates: day_first` or `month_first`.",
            cells=f"One is {cells.iloc[0]!r}.",
        )
    return fitting[0]


def stored_dates(series: pd.Series, *, local: bool) -> tuple[Vector, Reading]:
    """Of a column that its source knows to hold dates or times."""
    if series.dtype.kind == "M":
        zone = str(series.dt.tz or "")
        series = series.dt.tz_localize(None) if local else series
    else:
        zone = AS_WRITTEN if getattr(series.dropna().iloc[0], "tzinfo", None) else ""
        series = series.map(lambda moment: moment.replace(tzinfo=None), "ignore") if local and zone else series
    return days(pd.to_datetime(series, utc=True)), Reading("time", "day", zone=zone)


def days(moments: pd.Series) -> Vector:
    elapsed = moments - pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
    return np.asarray(elapsed / pd.Timedelta(days=1).as_unit("s"), dtype=np.float64)


def numbers_as_dates(values: Vector) -> Vector | None:
    """If all are written like 2024, 202403 or 20240315: the day on which each begins."""
    codes, known = pd.factorize(values)
    if not len(known) or np.any(known % 1):
        return None
    for digits, spelling in ((4, "%Y"), (6, "%Y%m"), (8, "%Y%m%d")):
        if 1500 <= known.min() // 10 ** (digits - 4) <= known.max() // 10 ** (digits - 4) < 2300:
            written = pd.Series(known.astype(np.int64).astype(str))
            found = days(pd.to_datetime(written, format=spelling, utc=True, errors="coerce"))
            return None if np.isnan(found).any() else np.append(found, np.nan)[codes]
    return None
