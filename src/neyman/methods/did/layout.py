"""Who is seen when, and when each is first treated."""

import re
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.options.did import DidOptions
from neyman.periods import periods
from neyman.sample import Column, Rows, Sample, Vector, as_tuple

MOST_PERIODS = 500
BEFORE_AFTER = (("pre", "post"), ("before", "after"))


@dataclass(frozen=True, eq=False)
class Layout:
    periods: tuple[str, ...]
    period: Rows
    """Each row's, counted from 0."""
    first: Vector
    """For each row, the period in which its unit or group is first treated; infinite if never."""
    subject: Rows
    """Each row's place in `subjects`."""
    subjects: Sample
    """What scores are summed over, with its weight and clusters: a panel's units, or else the rows."""
    panel: bool


def layout_of(sample: Sample, options: DidOptions) -> Layout:
    """Rows are a panel if each unit has one in a period, and repeated cross-sections if it has many."""
    (time,), named = as_tuple(sample.time), sample.unit
    times, labels, period = _periods(time)
    unit = None if named is None else _codes(named)
    first = _first_treated(sample.treatments[0], unit, times, period, options)
    bare = replace(sample, controls=(), treatments=(), time=None, unit=None, benchmarks=(), placebos=())
    if named is not None and unit is not None:
        if np.any(np.diff(sample.rows) <= 0):  # a bootstrap's copies of a unit are units of their own
            unit = pd.factorize(unit + (unit.max() + 1) * pd.Series(sample.rows).groupby(sample.rows).cumcount())[0]
        if not (repeated := sample.n - len(pd.unique(unit * len(times) + period))):
            order = np.lexsort((period, unit))
            anchors = order[np.flatnonzero(np.diff(unit[order], prepend=-1))]
            for column in (*sample.clusters, *sample.folds):
                if not np.array_equal(column.values[anchors][unit], column.values):
                    raise InputError(f"'{column.name}' must be the same in all the rows of a unit of '{named.name}'.")
            return Layout(labels, period, first, unit, bare.take(anchors), True)
        if repeated <= sample.n / 2:
            raise InputError(
                f"{repeated:,} of {sample.n:,} rows repeat another's '{named.name}' and period. A panel has one row "
                "for each unit and period; cross-sections of groups have many."
            )
    return Layout(labels, period, first, np.arange(sample.n), bare, False)


def _codes(column: Column) -> Rows:
    if missing := np.count_nonzero(np.isnan(column.values)):
        raise InputError(f"'{column.name}' is missing in {missing:,} rows. Use `missing: drop`.")
    return np.asarray(np.unique(column.values, return_inverse=True)[1])


def _periods(time: Column) -> tuple[Vector, tuple[str, ...], Rows]:
    """The periods' values and labels, in order, and each row's place among them."""
    labels = tuple(sorted(time.levels))
    if words := next((pair for pair in BEFORE_AFTER if set(pair) == {label.casefold() for label in labels}), None):
        labels = tuple(sorted(labels, key=lambda label: words.index(label.casefold())))
    elif spans := periods(labels):
        labels = tuple(label for _, label in sorted(zip((span.start for span in spans), labels, strict=True)))
    elif len({re.sub(r"\d", "0", label) for label in labels}) > 1 or not all(re.match(r"\D*\d{4}", x) for x in labels):
        raise InputError(f"time: The order of the labels in '{time.name}' is unknown. Give numbers or dates.")
    if labels:
        time = Column(time.name, np.array([labels.index(level) + 1.0 for level in time.levels])[time.codes])
    period, times = _codes(time), np.unique(time.values)
    if not 2 <= len(times) <= MOST_PERIODS:
        raise InputError(f"time: did needs from 2 to {MOST_PERIODS} periods, but '{time.name}' has {len(times):,}.")
    if time.reading.unit and not labels:
        labels = tuple(pd.to_datetime(times, unit="D").round("s").astype(str))
    return times, labels or tuple(f"{value:.12g}" for value in times), period


def _first_treated(treatment: Column, unit: Rows | None, times: Vector, period: Rows, options: DidOptions) -> Vector:
    """From a treatment that says who is treated now, who is in the treated group, or when each starts."""
    values = treatment.values
    if unit is not None and (by_unit := pd.Series(values).groupby(unit)).nunique().max() > 1:
        if not treatment.binary or options.start is not None:
            raise InputError(
                f"'{treatment.name}' changes within units, so it must be yes or no (treated in that period), and "
                "`start` does not apply. For a dose, use `method: plr` with fixed effects."
            )
        first = pd.Series(np.where(values == 1, period, np.inf)).groupby(unit).transform("min").to_numpy()
        if left := len(np.unique(unit[(period >= first) & (values == 0)])):
            raise InputError(
                f"{left:,} of {by_unit.ngroups:,} units are untreated after being treated. did needs a treatment "
                "that lasts: filter those units out, or mark every period from the first treated one on."
            )
        return first
    starts = _starts(treatment, times, options)
    step = np.median(np.diff(times))
    later = len(times) - 1 + np.ceil((starts - times[-1]) / step)
    return np.asarray(np.where(starts > times[-1], later, np.searchsorted(times, starts)))


def _starts(treatment: Column, times: Vector, options: DidOptions) -> Vector:
    numbers = np.asarray(pd.to_numeric(pd.Series(treatment.levels), errors="coerce"), dtype=np.float64)
    dated = options.start is None
    if treatment.binary:  # two values are two groups, unless they can only be periods
        are_periods = bool(np.isin(numbers, [0, *times[1:]]).all()) and set(numbers) not in ({0, 1}, {1, 2})
        dated = dated and are_periods and options.treated is None
    if treatment.binary and not dated:
        if options.start is None and len(times) > 2:
            raise InputError(
                f"'{treatment.name}' only marks the treated group, and there are {len(times)} periods. Give the first "
                "treated one as `start`."
            )
        start = (options.start - date(1970, 1, 1)).days if isinstance(options.start, date) else options.start
        return np.where(treatment.values == 1, times[1] if start is None else start, np.inf)
    starts = numbers[treatment.codes] if treatment.levels else treatment.values
    inside = starts[(starts > times[0]) & (starts <= times[-1]) & (starts != 0)]
    if not dated or np.isnan(numbers).any() or not len(inside) or len(np.unique(inside)) > 2 * len(times):
        raise InputError(
            f"'{treatment.name}' must be yes or no, or, without `start`, hold the first treated period (0 for never)."
        )
    return np.where(starts == 0, np.inf, starts)
