"""From a sample's time and treatment to when each unit's treatment first changes."""

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.missing import blank
from neyman.inputs.timeline import Timeline
from neyman.methods.did.layout import Layout, Schedule, layout_of
from neyman.options.did import DidOptions
from neyman.sample import PLAIN_NUMBER, Column, Mask, Rows, Sample, Vector, as_tuple


def laid_out(sample: Sample, options: DidOptions) -> Layout:
    """Of the rows with an outcome. A row without one can still tell when treatment began."""
    (time,), (treatment,) = as_tuple(sample.time), sample.treatments
    timeline = Timeline.of(time)
    now = timeline.ticks[timeline.period]
    unit = None if sample.unit is None else np.unique(sample.unit.values, return_inverse=True)[1]
    if treatment.levels and unit is not None and _varies(treatment.values, unit):
        _require_one_status(treatment, unit * len(timeline.ticks) + timeline.period, options)
        treated = treatment.values == 1
        onset, initially = _first_changes(treated, unit, now, timeline.ticks)
    else:
        onset = (
            _group_onsets(treatment, timeline, options) if treatment.levels else _onsets(treatment, timeline, options)
        )
        treated, initially = now >= onset, np.zeros(sample.n, dtype=bool)
    rows = np.flatnonzero(~np.isnan(sample.outcome.values))
    sample = sample.take(rows) if len(rows) < sample.n else sample
    kept, period = np.unique(timeline.period[rows], return_inverse=True)
    if len(kept) < 2:
        raise InputError(f"The outcome '{sample.outcome.name}' is known in only one period.")
    with_controls = np.ones(sample.n, dtype=bool)
    if options.missing != "indicator":
        for column in sample.controls:
            with_controls &= ~blank(column)
    schedule = Schedule(
        labels=tuple(timeline.labels[position] for position in kept),
        ticks=timeline.ticks[kept],
        step=timeline.step,
        period=period,
        onset=onset[rows],
        treated=treated[rows],
        initially=initially[rows],
        with_controls=with_controls,
    )
    return layout_of(sample, schedule)


def _varies(values: Vector, within: Rows) -> bool:
    one = np.empty(within.max() + 1)
    one[within] = values
    return not np.array_equal(one[within], values)


def _require_one_status(treatment: Column, unit_and_period: Rows, options: DidOptions) -> None:
    if _varies(treatment.values, pd.factorize(unit_and_period)[0]):
        raise InputError(
            f"'{treatment.name}' differs between rows that repeat another's unit and period. `unit` must be what is "
            "treated as a whole, such as a state, or a kind of worker within a state."
        )
    if options.start is not None:
        raise InputError(f"start: '{treatment.name}' changes within units, so it says when each is treated. Remove it.")


def _first_changes(treated: Mask, unit: Rows, now: Vector, ticks: Vector) -> tuple[Vector, Mask]:
    """A unit that is treated when it joins the panel late may have begun at any time, so it begins on joining."""

    def earliest(values: Vector) -> Vector:
        found = np.full(unit.max() + 1, np.inf)
        np.minimum.at(found, unit, values)
        return found

    initially = earliest(np.where(treated, now, np.inf)) == ticks[0]
    onset = earliest(np.where(treated != initially[unit], now, np.inf))
    last_before = -earliest(np.where(now < onset[unit], -now, np.inf))
    for direction in (initially, ~initially):
        onset[direction] = _within_gaps(onset[direction], last_before[direction], ticks)
    return onset[unit], initially[unit]


def _within_gaps(onset: Vector, last_before: Vector, ticks: Vector) -> Vector:
    """A unit that was unseen just before its change joins the one cohort that began meanwhile, if there is just one."""
    exact = np.searchsorted(ticks, onset) - np.searchsorted(ticks, last_before) == 1
    known = np.unique(onset[exact & np.isfinite(onset) & np.isfinite(last_before)])
    if not len(known):
        return onset
    low, high = (np.searchsorted(known, end, side="right") for end in (last_before, onset))
    joins = (high - low == 1) & np.isfinite(onset) & np.isfinite(last_before)
    return np.where(joins, known[low.clip(max=len(known) - 1)], onset)


def _group_onsets(treatment: Column, timeline: Timeline, options: DidOptions) -> Vector:
    if len(timeline.ticks) > 2 and options.unit is None and not np.any(treatment.values[timeline.period == 0] == 1):
        raise InputError(
            f"No row of the first period has '{treatment.name}', so it seems to say who is treated at the time. "
            "That needs `unit`. Without one, it must mark the treated group in every period."
        )
    if options.start is None and len(timeline.ticks) > 2:
        raise InputError(
            f"'{treatment.name}' only marks the treated group, and there are {len(timeline.ticks)} periods. Give the "
            "first treated one as `start`."
        )
    start = timeline.ticks[1] if options.start is None else _start(options.start, timeline)
    return np.where(treatment.values == 1, start, np.inf)


def _start(given: float | str, timeline: Timeline) -> float:
    value, reading = timeline.read(given) if isinstance(given, str) else (given, PLAIN_NUMBER)
    start = float(timeline.place(np.array([value]), reading)[0])
    if not timeline.ticks[0] < start <= timeline.ticks[-1]:
        raise InputError(
            f"start: It must be a period of '{timeline.time.name}' after the first, spelt as that column is.",
            cells=f"They run from {timeline.labels[0]} to {timeline.labels[-1]}.",
        )
    return start


def _onsets(treatment: Column, timeline: Timeline, options: DidOptions) -> Vector:
    """From first treated periods. Where each unit has a date of its own, cohorts are formed by period."""
    codes, values = pd.factorize(treatment.values)
    onsets, ticks = timeline.place(values, treatment.reading), timeline.ticks
    inside = (onsets > ticks[0]) & (onsets <= ticks[-1])
    if options.start is not None:
        if len(values[inside]) != 1 or np.any(onsets <= ticks[0]):
            raise InputError(
                f"start: '{treatment.name}' holds first treated periods, so it needs none. If it marks two groups, "
                "name the treated one with `treated`."
            )
        onsets[inside] = _start(options.start, timeline)
    elif len(np.unique(onsets[inside])) > len(ticks):
        onsets[inside] = ticks[np.searchsorted(ticks, onsets[inside])]
    return onsets[codes]
