"""What is learned and scored at one time: a panel's cohort in all its periods, or one cell of cross-sections."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from neyman.methods.did.cohorts import Cohort, rows_of
from neyman.methods.did.layout import Layout
from neyman.methods.nuisance import Mean
from neyman.options.did import DidOptions
from neyman.sample import Column, Mask, Rows, Sample, Vector

FEWEST_TO_LEARN = 5
Moments = list[tuple[int, str, Mask]]
"""The times at which each arm's mean is taken, each with its sign, its name and its rows."""


@dataclass(frozen=True, eq=False)
class Group:
    """One of the means whose signed sum is the effect."""

    sign: int
    treated: bool
    rows: Mask
    fit: str | None
    """The nuisance that predicts it. With none, the controls are taken not to matter."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One cohort in one period, on the rows of the comparison's sample."""

    period: int
    outcome: Vector
    """In a panel, the change since the base period."""
    groups: tuple[Group, ...]
    propensity: str | None
    changed: Mask
    """Whose treatment in this period is not what it was at first."""


@dataclass(frozen=True, eq=False)
class Comparison:
    cohort: Cohort
    name: str
    sample: Sample
    """The members and all that they may be compared with. In a panel, as they were in the base period."""
    subjects: Rows
    factor: Vector
    """By which each subject's weight is multiplied here."""
    cells: list[Cell] = field(default_factory=list)
    nuisances: dict[str, Mean] = field(default_factory=dict)

    def learn(self, name: str, mean: Mean) -> str | None:
        """Ask for a nuisance, once however many cells share it. A few rows or clusters teach nothing."""
        if not self.sample.controls:
            return None
        rows = mean.within(np.arange(self.sample.n))
        rows = rows[mean.target.values[rows] == 1] if mean.role == "treatment" else rows
        if np.count_nonzero(np.bincount(self.sample.units[rows])) < FEWEST_TO_LEARN:
            return None
        same = (key for key, other in self.nuisances.items() if (other.role, other.digest) == (mean.role, mean.digest))
        name = next(same, f"{name} for {self.name}")
        self.nuisances.setdefault(name, mean)
        return name


def comparisons_of(layout: Layout, cohort: Cohort, options: DidOptions, group: str = "") -> Iterator[Comparison]:
    """One at a time, so that the fits of each can be let go before the next is made."""
    among = f", {group}" if group else ""
    if layout.panel:
        yield _of_changes(layout, cohort, f"cohort {cohort.label}{among}", options)
        return
    for period in cohort.periods:
        name = f"cohort {cohort.label} in {layout.schedule.labels[period]}{among}"
        yield _of_levels(layout, cohort, period, name, options)


def _of_changes(layout: Layout, cohort: Cohort, name: str, options: DidOptions) -> Comparison:
    rows, y = cohort.eligible(layout), layout.outcome
    comparison = _comparison(layout, cohort, name, rows, np.ones(len(rows)))
    for period in cohort.periods:
        now, before = rows_of(layout, cohort, period)
        seen, changed = np.zeros((2, len(rows)), dtype=bool)
        change, at = np.zeros(len(rows)), np.searchsorted(rows, before)
        seen[at], change[at], changed[at] = True, y[now] - y[before], layout.schedule.treated[now] != cohort.initially
        moments = [(1, f"change to {layout.schedule.labels[period]}", seen)]
        comparison.cells.append(_cell(layout, comparison, period, change, moments, changed, options))
    return comparison


def _of_levels(layout: Layout, cohort: Cohort, period: int, name: str, options: DidOptions) -> Comparison:
    """Each unit's rows in the base are weighted to its size in the later period, so that its own level cancels."""
    now, before = rows_of(layout, cohort, period)
    rows, labels, w = np.sort(np.concatenate([now, before])), layout.schedule.labels, layout.sample.w
    is_now, factor, changed = layout.schedule.period[rows] == period, np.ones(len(rows)), np.ones(len(rows), dtype=bool)
    if (unit := layout.unit) is not None:
        size_now, size_before = (np.bincount(unit[some], w[some])[unit[rows]] for some in (now, before))
        factor = np.where(is_now, 1.0, size_now / size_before)
        changed = np.bincount(unit[now], layout.schedule.treated[now] != cohort.initially)[unit[rows]] > 0
    comparison = _comparison(layout, cohort, name, rows, factor)
    moments = [(1, f"outcome in {labels[period]}", is_now), (-1, f"outcome in {labels[cohort.base]}", ~is_now)]
    comparison.cells.append(_cell(layout, comparison, period, layout.outcome[rows], moments, changed, options))
    return comparison


def _comparison(layout: Layout, cohort: Cohort, name: str, rows: Rows, factor: Vector) -> Comparison:
    subjects, member = layout.subject[rows], _marking(f"cohort {cohort.label}", cohort.members(layout, rows))
    controls = tuple(column.take(rows) for column in layout.sample.controls)
    own = replace(layout.subjects.take(subjects), controls=controls, treatments=(member,))
    if np.ptp(factor) > 0:
        own = replace(own, weights=Column("weights", own.w * factor / np.mean(own.w * factor)))
    return Comparison(cohort, name, own, subjects, factor)


def _cell(
    layout: Layout, comparison: Comparison, period: int, y: Vector, moments: Moments, changed: Mask, options: DidOptions
) -> Cell:
    cohort, (member,) = comparison.cohort, comparison.sample.treatments
    target, groups = Column(layout.sample.outcome.name, y), []
    for treated in (True, False):
        for sign, name, when in moments:
            rows, name = when & (member.values == treated), name + (" if treated" if treated else " if untreated")
            # In a panel the treated's own fit cancels from the effect.
            mean = Mean(target, "outcome", _marking(name, rows), for_bounds=treated and layout.panel)
            needed = not mean.for_bounds or (options.confounding and period >= cohort.first)
            fit = comparison.learn(name, mean) if needed else None
            groups.append(Group(sign if treated != cohort.initially else -sign, treated, rows, fit))
    label = layout.schedule.labels[period]
    inside = _marking(f"a value in {label}", np.any([group.rows for group in groups], axis=0))
    name = f"propensity in {label}" if layout.panel else "propensity"
    chance = comparison.learn(name, Mean(member, "treatment", inside, inverted=True))
    return Cell(period, y, tuple(groups), chance, changed)


def _marking(name: str, rows: Mask) -> Column:
    return Column(name, rows.astype(np.float64))
