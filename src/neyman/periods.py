"""Calendar periods as people, pandas and Stata spell them. A moment is a number of days since 1970."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

Unit = Literal["", "day", "week", "stata_week", "month", "quarter", "half_year", "year"]
"""A week is ISO's, from Monday. Stata's are counted from 1 January, and the 52nd takes the days that are left."""
MONTHS_IN: dict[Unit, int] = {"month": 1, "quarter": 3, "half_year": 6, "year": 12}
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
EPOCH = date(1970, 1, 1)
NEVER = 1e30
"""Later than any period, on any scale, and yet a finite number."""
NEVER_WORDS = r"never(?:[-_ ]?\w+)?|not[-_ ]?treated|untreated|controls?|none|\+?inf(?:inity)?|∞"

_YEAR, _GAP = r"(?P<year>[12]\d{3})", "[-/._: ]?"
_MONTH_NAME = rf"(?P<number>{'|'.join(MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?,?"
_SPELLINGS: list[tuple[Unit, str]] = [
    ("year", _YEAR),
    ("half_year", rf"{_YEAR}{_GAP}[hs](?P<number>[12])"),
    ("half_year", rf"[hs](?P<number>[12]){_GAP}{_YEAR}"),
    ("quarter", rf"{_YEAR}{_GAP}q(?P<number>[1-4])"),
    ("quarter", rf"q(?P<number>[1-4]){_GAP}{_YEAR}"),
    ("quarter", rf"(?P<number>[1-4])q{_GAP}{_YEAR}"),
    ("month", rf"{_YEAR}(?:[-/]|{_GAP}m)(?P<number>0?[1-9]|1[0-2])"),
    ("month", rf"(?P<number>0?[1-9]|1[0-2])[-/]{_YEAR}"),
    ("month", rf"(?P<number>0[1-9]|1[0-2])\.{_YEAR}"),
    ("month", rf"{_YEAR}\.(?P<number>0[1-9]|1[0-2])"),
    ("month", rf"{_MONTH_NAME}{_GAP}{_YEAR}"),
    ("month", rf"{_YEAR}{_GAP}{_MONTH_NAME}"),
    ("stata_week", rf"{_YEAR}(?-i:w)(?P<number>[1-9]|[1-4]\d|5[0-2])"),
    ("week", rf"{_YEAR}{_GAP}w(?P<number>\d\d?)"),
    ("week", rf"w(?P<number>\d\d?)[-/._: ]{_YEAR}"),
]


@dataclass(frozen=True)
class Span:
    """From `start` up to, but not including, `end`."""

    start: float
    end: float
    unit: Unit = "day"

    @classmethod
    def of_day(cls, day: date) -> "Span":
        return cls((day - EPOCH).days, (day - EPOCH).days + 1)


def period(text: str, weeks: Unit = "") -> Span | None:
    """The period that the text names, if any. `weeks` says whose weeks it means, whatever the spelling."""
    if pair := re.fullmatch(r"(\d{4}-\d\d-\d\d)/(\d{4}-\d\d-\d\d)", text):  # as pandas writes a week
        return _week_between(*pair.groups())
    for unit, spelling in _SPELLINGS:
        if found := re.fullmatch(spelling, text.strip(), re.IGNORECASE):
            written = found.groupdict().get("number", "1").lower()
            number = int(written) if written.isdecimal() else MONTH_NAMES.index(written) + 1
            if unit in MONTHS_IN:
                return _months(int(found["year"]) * 12 + (number - 1) * MONTHS_IN[unit], unit)
            return _week(int(found["year"]), number, weeks or unit)
    return None


def periods(labels: tuple[str, ...]) -> list[Span] | None:
    """The period of each label, if all name periods of one kind."""
    if not labels or period(labels[0]) is None:
        return None
    if all(re.fullmatch(r"\d{4}[-/][1-4]", label) for label in labels) and len({label[:4] for label in labels}) > 1:
        labels = tuple(f"{label[:4]}Q{label[5]}" for label in labels)  # no year goes on to a fifth month
    spans = [period(label) for label in labels]
    if {span and span.unit for span in spans} == {"week", "stata_week"}:  # 2020w09 beside 2020w10
        spans = [period(label, weeks="week") for label in labels]
    known = [span for span in spans if span]
    return known if len(known) == len(labels) and len({span.unit for span in known}) == 1 else None


def period_of_number(number: float, *, weeks: bool = False) -> Span | None:
    """The period that is written like 2024, 20241 (a quarter), 202403 (a month, or a week) or 20240315."""
    digits = f"{number:.0f}"
    if number % 1 or not "1500" <= digits[:4] < "2300":
        return None
    if len(digits) == 8:
        try:
            return Span.of_day(date.fromisoformat(digits))
        except ValueError:
            return None
    letter = {4: "", 5: "Q", 6: "W" if weeks else "M"}.get(len(digits))
    return None if letter is None else period(digits[:4] + letter + digits[4:])


def _months(first: int, unit: Unit) -> Span:
    start, end = (date(month // 12, month % 12 + 1, 1) for month in (first, first + MONTHS_IN[unit]))
    return Span((start - EPOCH).days, (end - EPOCH).days, unit)


def _week(year: int, number: int, unit: Unit) -> Span | None:
    if unit == "stata_week":
        start = date(year, 1, 1) + timedelta(weeks=number - 1)
        end = date(year + 1, 1, 1) if number == 52 else start + timedelta(weeks=1)
        return Span((start - EPOCH).days, (end - EPOCH).days, unit)
    try:
        monday = (date.fromisocalendar(year, number, 1) - EPOCH).days
    except ValueError:
        return None
    return Span(monday, monday + 7, unit)


def _week_between(first: str, last: str) -> Span | None:
    try:
        start, end = Span.of_day(date.fromisoformat(first)).start, Span.of_day(date.fromisoformat(last)).end
    except ValueError:
        return None
    return Span(start, end, "week") if end - start == 7 else None
