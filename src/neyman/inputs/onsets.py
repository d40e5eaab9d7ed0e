"""Telling a column of first treated periods from a yes/no treatment, and finding what in it means never."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.cells import label
from neyman.inputs.timeline import DAYS, Timeline
from neyman.options.analysis import AnalysisOptions
from neyman.periods import NEVER, NEVER_WORDS
from neyman.sample import Column, Mask, Reading, Vector

NUMBERS = Reading("time")
NINES = [10.0**digits - 1 for digits in range(2, 10)]
NO_PERIOD = [0.0, -1.0, -9.0, *(-nines for nines in NINES)]
BLANK = "blank"


def first_treated(column: Column, time: Column, unit: Column | None, options: AnalysisOptions) -> Column | None:
    """The column as numbers or days, with `NEVER` for never and NaN for unknown. None if it is yes or no."""
    stated: str | None = getattr(options, "never", None)
    count = len(pd.unique(column.values[~np.isnan(column.values)]))
    named_level = options.treated is not None or options.baseline is not None
    if stated is None and (column.reading.meaning == "yes_no" or (named_level and count <= 2)):
        return None
    if count == 2 and stated is None and _changes_within(column.values, unit):
        return None
    timeline = Timeline.of(time)
    codes, distinct = pd.factorize(column.values)
    values, reading = _moments(column, distinct, timeline)
    ticks = timeline.place(values, reading)
    if stated is None:
        never = _usual_codes(values, ticks, timeline, dated=bool(reading.unit))
    else:
        never = _stated_code(column, distinct, values, stated, timeline) | (ticks >= NEVER)
    inside = ~never & (ticks > timeline.ticks[0]) & (ticks <= timeline.ticks[-1])
    if stated is None and count <= 2 and _are_groups(values, never, inside, ticks):
        return None
    _require_periods(column, distinct, ticks, never, inside, timeline, dated=bool(reading.unit))
    if stated is None and not reading.unit:
        _require_one_meaning(column, values, never, inside, timeline, unit)
    onsets = np.append(np.where(never, NEVER, values), np.nan)[codes]
    if unit is not None:
        begins = np.append(np.where(never, np.inf, ticks), np.nan)[codes]
        _require_one_for_each_unit(column, begins, timeline.ticks[timeline.period], unit)
        onsets = pd.Series(onsets).groupby(unit.values).transform("min").to_numpy()
    if (stated or "").casefold() == BLANK or (stated is None and not never.any()):
        onsets = np.nan_to_num(onsets, nan=NEVER)
    return Column(column.name, onsets, reading=reading)


def yes_or_no(column: Column) -> Column:
    """Two values with a word or a code for never have that as their baseline. Beside 1 alone, a blank is 0."""
    if column.levels:
        return column
    values = np.sort(pd.unique(column.values[~np.isnan(column.values)]))
    if len(values) == 2 and (values[1] >= NEVER or values[1] in NINES) and values[0] not in NO_PERIOD:
        return replace(
            column, values=np.where(np.isnan(column.values), np.nan, column.values == values[0]), levels=("no", "yes")
        )
    if len(values) == 1 and values[0] == 1 and column.has_gaps:
        return replace(column, values=np.nan_to_num(column.values))
    return column


def _texts(column: Column, values: Vector) -> list[str]:
    return [column.levels[int(value)] if column.levels else label(value) for value in values.tolist()]


def _changes_within(values: Vector, unit: Column | None) -> bool:
    return unit is not None and bool(pd.Series(values).groupby(unit.values).nunique().max() > 1)


def _moments(column: Column, distinct: Vector, timeline: Timeline) -> tuple[Vector, Reading]:
    """The distinct values as numbers or days. A label that names no period is NaN."""
    if not column.levels:
        return distinct, column.reading if column.reading.unit else NUMBERS
    values, is_day = np.full(len(distinct), NEVER), np.zeros(len(distinct), dtype=bool)
    for position, code in enumerate(distinct.tolist()):
        if not re.fullmatch(NEVER_WORDS, text := column.levels[int(code)], re.IGNORECASE):
            values[position], reading = timeline.read(text)
            is_day[position] = bool(reading.unit)
    if not is_day[~np.isnan(values)].any():
        return values, NUMBERS
    is_code = np.isin(values, [NEVER, *NO_PERIOD, *NINES])
    return np.where(is_day, values, np.where(is_code, NEVER, timeline.days_of(values))), DAYS


def _usual_codes(values: Vector, ticks: Vector, timeline: Timeline, *, dated: bool) -> Mask:
    """A code such as −1 or 9999 means never unless the periods reach it. So does 0, unless another code is there."""
    never = (ticks >= NEVER) | (values >= NEVER)
    if dated:
        return never
    first, last = timeline.ticks[0], timeline.ticks[-1]
    in_reach = (ticks >= first) & (ticks <= last)
    near = (ticks >= 0.8 * first) & (ticks <= last + 1)
    never |= (np.isin(values, NO_PERIOD) & ~in_reach) | (np.isin(values, NINES) & ~near)
    return never if never.any() else np.asarray(values == 0)


def _stated_code(column: Column, distinct: Vector, values: Vector, stated: str, timeline: Timeline) -> Mask:
    if stated.casefold() == BLANK:
        return np.zeros(len(values), dtype=bool)
    never = np.array([text.casefold() == stated.casefold().removesuffix(".0") for text in _texts(column, distinct)])
    if not never.any():
        never = values == (NEVER if re.fullmatch(NEVER_WORDS, stated.casefold()) else timeline.read(stated)[0])
    if not never.any():
        raise InputError(f"never: '{column.name}' does not hold '{stated}'. For empty cells, give `never: {BLANK}`.")
    return never


def _are_groups(values: Vector, never: Mask, inside: Mask, ticks: Vector) -> bool:
    """One or two values are groups, unless they can only be periods."""
    return bool(set(values.tolist()) == {1, 2} or not inside.any() or np.isnan(ticks[~never]).any())


def _require_periods(
    column: Column, distinct: Vector, ticks: Vector, never: Mask, inside: Mask, timeline: Timeline, *, dated: bool
) -> None:
    unknown = distinct[np.isnan(ticks) & ~never]
    is_dose = not dated and np.count_nonzero(inside) > 2 * len(timeline.ticks)
    if len(unknown) or is_dose or not inside.any():
        shown = [] if dated and not column.levels else _texts(column, unknown)
        raise InputError(
            f"'{column.name}' must be yes or no, or hold the first treated period, spelt as in '{timeline.time.name}' "
            "(0 or a blank for never). For a dose, use `method: plr` with fixed effects.",
            cells=f"It holds {shown[0]!r}." if shown else "",
        )


def _require_one_meaning(
    column: Column, values: Vector, never: Mask, inside: Mask, timeline: Timeline, unit: Column | None
) -> None:
    if {0, 1} < set(values.tolist()) and np.isin(values[~never], (0, 1, 7, 8, 9)).all() and inside.sum() == 1:
        raise InputError(
            f"'{column.name}' is 0 or 1 but for rows with what looks like a code for no answer. Make those missing, "
            "or, if it holds first treated periods, say what marks the never treated with `never`."
        )
    blank = np.isnan(column.values)
    if not (blank.any() and 0 in values[never] and 0 in timeline.values):
        return
    if unit is None or pd.Series(blank).groupby(unit.values).all().any():
        raise InputError(
            f"'{column.name}' has both blanks and 0, which is also a period of '{timeline.time.name}'. Say which "
            f"marks the never treated, with `never: 0` or `never: {BLANK}`."
        )


def _require_one_for_each_unit(column: Column, begins: Vector, now: Vector, unit: Column) -> None:
    """A unit's first treated period may be written in only some of its rows, or be "never" until it comes."""
    earliest = pd.Series(begins).groupby(unit.values).transform("min").to_numpy()
    if np.any((begins > earliest) & (np.isfinite(begins) | (now >= earliest))):
        raise InputError(
            f"'{column.name}' changes within units, so it must be yes or no (treated in that period). For a dose, "
            "use `method: plr` with fixed effects."
        )
