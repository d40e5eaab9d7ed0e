"""Numbers and dates as people write them. A spelling with two readings is refused, never guessed."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.sample import Reading, Vector

_SPACES = "[ \u00a0\u202f\u2009'’]"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_TIME = r"(?:[ t,].*\d.*)?"
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})" + _TIME + "$"
_PLAIN_DATE = (
    rf"(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
    rf"|(?:[a-z]+,? )?(?:\d{{1,2}}(?:st|nd|rd|th)?[-. ]*{_MONTH}|{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?)"
    rf"[-, ]*\d{{2,4}}{_TIME})"
)


def numbers(name: str, cells: pd.Series, decimal: str) -> tuple[pd.Series, Reading]:
    """Each cell's number, or NaN. Currency signs, grouping, accountants' brackets and percentages are read."""
    bare = _bare(cells)
    by_point, by_comma = _read(bare, "."), _read(bare, ",")
    if by_point.count() != by_comma.count():
        decimal = "." if by_point.count() > by_comma.count() else ","
    elif not (decimal or by_point.equals(by_comma)):
        if bare.str.contains(",").any() or bare.str.fullmatch(r"[-+]?\d{1,3}").any():
            raise InputError(
                f"The numbers in '{name}' can be read with a decimal point or a decimal comma. "
                "Say which: `decimal: '.'` or `decimal: ','`.",
                cells=f"One is {cells[by_point.ne(by_comma)].iloc[0]!r}.",
            )
        decimal = "."  # 1.234 and 5.678, with no whole number beside them
    found = by_comma if decimal == "," else by_point
    return found.where(~cells.str.endswith("%"), found / 100), Reading(decimal=decimal)


def decimal_mark(columns: Iterable[object]) -> str:
    """The mark that the first rows prove, as 0,5 proves a comma; none if they prove both, or neither."""
    texts = (column for column in columns if isinstance(column, pd.Series) and column.dtype.kind == "O")
    heads = [column.head(500).dropna().astype("str") for column in texts]
    if not heads:
        return ""
    bare = _bare(pd.concat(heads, ignore_index=True).str.strip())
    point, comma = (bare.str.fullmatch(_pattern(mark)) for mark in ".,")
    proved = [mark for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()]
    return proved[0] if len(proved) == 1 else ""


def _bare(cells: pd.Series) -> pd.Series:
    bare = cells.str.replace("−", "-").str.replace(r"\s*(?:[$€£¥₹%]|\b(?:USD|EUR|GBP)\b)\s*", "", regex=True)
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return bare.str.removeprefix("'").str.replace(_SPACES, "_", regex=True)


def _pattern(mark: str) -> str:
    group = "[,_]" if mark == "." else "[._]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    return rf"[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"


def _read(bare: pd.Series, mark: str) -> pd.Series:
    valid = bare[bare.str.fullmatch(_pattern(mark))]
    plain = valid.str.replace("[,_]" if mark == "." else "[._]", "", regex=True).str.replace(",", ".")
    return plain.astype(np.float64).reindex(bare.index)


def dates(name: str, cells: pd.Series, order: str) -> tuple[pd.Series, Reading]:
    """Each cell's date in days since 1970, or NaN."""
    lowered = cells.str.lower()
    plain, short = lowered.str.fullmatch(_PLAIN_DATE), lowered.str.fullmatch(_DAY_AND_MONTH)
    found = pd.Series(np.nan, index=cells.index)
    order = _order(name, cells[short], order) if short.any() else ""
    for chosen, day_first in ((plain, False), (short, order == "day_first")):
        if chosen.any():
            found[chosen] = days(
                pd.to_datetime(cells[chosen], format="mixed", dayfirst=day_first, utc=True, errors="coerce")
            )
    return found, Reading("time", "day", dates=order)


def _order(name: str, cells: pd.Series, order: str) -> str:
    parts = cells.str.lower().str.extract(_DAY_AND_MONTH)
    first, second = parts[0].astype(int), parts[2].astype(int)
    possible = {"day_first": (second <= 12).all(), "month_first": (first <= 12).all()}
    if order == "auto" and all(possible.values()) and (parts[1].eq(".").all() or first.equals(second)):
        return "day_first"
    fitting = [key for key, fits in possible.items() if fits and order in ("auto", key)]
    if len(fitting) != 1:
        problem = (
            "can be read day first or month first" if fitting else "do not all follow that one order of day and month"
        )
        raise InputError(
            f"The dates in '{name}' {problem}. Write them as 2024-01-31, or set `dates: day_first` or `month_first`.",
            cells=f"One is {cells.iloc[0]!r}.",
        )
    return fitting[0]


def days(moments: pd.Series) -> Vector:
    elapsed = moments - pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
    return np.asarray(elapsed / pd.Timedelta(days=1).as_unit("s"), dtype=np.float64)
