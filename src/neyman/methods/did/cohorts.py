"""The cohorts: who is compared with whom, and in which periods.

A cohort's treatment first changes at one time. It is compared with units that began as it did and have not changed,
which allows for treatments that end (de Chaisemartin and D'Haultfœuille 2024).
"""

from dataclasses import dataclass, replace

import numpy as np

from neyman.errors import InputError
from neyman.methods.did.layout import Layout
from neyman.options.did import DidOptions
from neyman.sample import Mask, Rows

MOST_CELLS = 2_000


@dataclass(frozen=True, eq=False)
class Cohort:
    label: str
    onset: float
    """In ticks."""
    first: int
    base: int
    """The last period before its treatment and any anticipation."""
    initially: bool
    """Whether it begins treated, so that its first change is an end of treatment."""
    against_never_treated: bool
    periods: tuple[int, ...] = ()
    """Those that are compared with the base."""
    among: Mask | None = None
    """The rows of one of the `groups`, if its members must lie in it."""
    compared_among: Mask | None = None

    def members(self, layout: Layout, rows: Rows) -> Mask:
        schedule = layout.schedule
        return np.asarray((schedule.onset[rows] == self.onset) & (schedule.initially[rows] == self.initially))

    def eligible(self, layout: Layout, period: int | None = None) -> Rows:
        """The rows of a period, by default the base, of its members and of all that they may be compared with."""
        rows, anticipation = layout.rows_in[self.base if period is None else period], self.first - self.base - 1
        latest = len(layout.rows_in) - 1 + anticipation if self.against_never_treated else self.first
        compared = (layout.first[rows] > latest) & (layout.schedule.initially[rows] == self.initially)
        members = self.members(layout, rows)
        if layout.panel and period is not None:  # a unit's controls and group are those of the base period
            return np.compress(members | compared, rows)
        if self.among is not None:
            members &= self.among[rows]
        if self.compared_among is not None:
            compared &= self.compared_among[rows]
        return np.compress((members | compared) & layout.schedule.with_controls[rows], rows)

    def event_time(self, layout: Layout, period: int) -> float:
        """In the time column's units."""
        return float(f"{layout.schedule.ticks[period] - self.onset:.9g}")


def rows_of(layout: Layout, cohort: Cohort, period: int) -> tuple[Rows, Rows]:
    """A cell's rows in its period and in the base, of the units that are seen in both. A panel's are in pairs."""
    reacts = period + cohort.first - cohort.base - 1
    now, before = (
        rows[cohort.members(layout, rows) | (layout.first[rows] > reacts)]
        for rows in (cohort.eligible(layout, period), cohort.eligible(layout))
    )
    if (unit := layout.unit) is None:
        return now, before
    row_now, seen_before = np.full(layout.unit_count, -1), np.zeros(layout.unit_count, dtype=bool)
    row_now[unit[now]], seen_before[unit[before]] = now, True
    before = before[row_now[unit[before]] >= 0]
    return row_now[unit[before]] if layout.panel else now[seen_before[unit[now]]], before


def with_both_arms(layout: Layout, cohort: Cohort) -> Cohort:
    """The cohort in those of its periods that have members and a comparison group, both then and in the base."""

    def has_both(period: int) -> bool:
        return all(0 < cohort.members(layout, rows).sum() < len(rows) for rows in rows_of(layout, cohort, period))

    return replace(cohort, periods=tuple(filter(has_both, cohort.periods)))


def cohorts_of(layout: Layout, options: DidOptions) -> list[Cohort]:
    count, (before, after) = len(layout.rows_in), _window(layout, options)
    cohorts = []
    for cohort in _candidates(layout, options):
        periods = range(max(0, cohort.first - before), min(count, cohort.first + after + 1))
        cohorts.append(replace(cohort, periods=tuple(period for period in periods if period != cohort.base)))
    if (cells := sum(len(cohort.periods) for cohort in cohorts)) > MOST_CELLS:
        raise InputError(f"There are {cells:,} cohort-periods; the limit is {MOST_CELLS:,}. Set `window`.")
    cohorts = [seen for cohort in cohorts if (seen := with_both_arms(layout, cohort)).periods]
    if not _any_after(cohorts):
        raise InputError(
            "No treated cohort is seen both before and after its treatment, beside an untreated comparison group. "
            + (
                "Without `unit`, the treatment must mark the treated group in every period."
                if layout.unit is None
                else "If each period has units of its own, give their column as `cluster` in place of `unit`."
            )
        )
    return _balanced(layout, cohorts, options) if options.balanced else cohorts


def _window(layout: Layout, options: DidOptions) -> tuple[int, int]:
    window = len(layout.rows_in) if options.window is None else options.window
    return (window, window) if isinstance(window, int) else window


def _any_after(cohorts: list[Cohort]) -> bool:
    return any(period >= cohort.first for cohort in cohorts for period in cohort.periods)


def _candidates(layout: Layout, options: DidOptions) -> list[Cohort]:
    schedule, count, found = layout.schedule, len(layout.rows_in), []
    for initially in (False, True):
        alike = schedule.initially == initially
        exist = bool(np.any(alike & (layout.first - options.anticipation >= count)))
        changing = alike & (layout.first > options.anticipation) & (layout.first < count)
        if options.compare_with == "never_treated" and not exist and changing.any():
            if initially:
                continue
            raise InputError("No unit is never treated. Use `compare_with: not_yet_treated`.")
        never = exist and options.compare_with != "not_yet_treated"
        for onset in np.unique(schedule.onset[changing]).tolist():
            first = int(np.searchsorted(schedule.ticks, onset))
            label = _label(layout, onset, first) + (" (off)" if initially else "")
            found.append(Cohort(label, onset, first, first - options.anticipation - 1, initially, never))
    return found


def _label(layout: Layout, onset: float, first: int) -> str:
    """That of its first period, less the time by which its onset came earlier."""
    tick, label = layout.schedule.ticks[first], layout.schedule.labels[first]
    if tick == onset:
        return label
    return f"{onset:.12g}" if label == f"{tick:.12g}" else f"{label} − {tick - onset:.6g}"


def _balanced(layout: Layout, cohorts: list[Cohort], options: DidOptions) -> list[Cohort]:
    """The cohorts that are seen throughout the window, at the event times that they all have."""
    cohorts = [cohort for cohort in cohorts if _any_after([cohort])]
    if options.window is not None:
        before, after = _window(layout, options)
        cohorts = [
            one for one in cohorts if {*range(one.first - before, one.first + after + 1)} <= {one.base, *one.periods}
        ]
    times = [{cohort.event_time(layout, period): period for period in cohort.periods} for cohort in cohorts]
    cohorts = [
        replace(cohort, periods=tuple(period for time, period in own.items() if all(time in other for other in times)))
        for cohort, own in zip(cohorts, times, strict=True)
    ]
    if not _any_after(cohorts):
        raise InputError(
            "balanced: No cohort is seen throughout the `window`, or the cohorts share no time since treatment. "
            "Narrow the window, as with `window: [1, 0]`."
        )
    return cohorts
