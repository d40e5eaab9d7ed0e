"""The comparisons: each cohort in each period, against its last untreated period and the units still untreated."""

from dataclasses import dataclass, field, replace

import numpy as np

from neyman.errors import InputError
from neyman.methods.did.layout import Layout
from neyman.methods.nuisance import Mean
from neyman.options.did import DidOptions
from neyman.sample import Column, Mask, Rows, Sample, Vector

FEWEST_TO_LEARN = 5
MOST_CELLS = 2_000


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
    """One cohort in one period, on the rows of the cohort's sample."""

    period: int
    outcome: Vector
    """In a panel, the change since the base period."""
    groups: tuple[Group, ...]
    propensity: str | None


@dataclass(frozen=True, eq=False)
class Cohort:
    label: str
    first: int
    sample: Sample
    """Its members and all that they may be compared with. In a panel, as they were in the base period."""
    subjects: Rows
    cells: list[Cell] = field(default_factory=list)
    nuisances: dict[str, Mean] = field(default_factory=dict)

    def learn(self, name: str, mean: Mean) -> str | None:
        """Ask for a nuisance, once however many cells share it. A few rows or clusters teach nothing."""
        rows = mean.within(np.arange(self.sample.n))
        rows = rows[mean.target.values[rows] == 1] if mean.role == "treatment" else rows
        if not self.sample.controls or np.count_nonzero(np.bincount(self.sample.units[rows])) < FEWEST_TO_LEARN:
            return None
        same = (key for key, other in self.nuisances.items() if (other.role, other.digest) == (mean.role, mean.digest))
        name = next(same, f"{name} for cohort {self.label}")
        self.nuisances.setdefault(name, mean)
        return name


def never_treated(layout: Layout, options: DidOptions) -> Mask:
    return layout.first - options.anticipation >= len(layout.periods)


def against_never_treated(layout: Layout, options: DidOptions) -> bool:
    exist = bool(never_treated(layout, options).any())
    if options.compare_with == "never_treated" and not exist:
        raise InputError("No unit is never treated. Use `compare_with: not_yet_treated`.")
    return exist and options.compare_with != "not_yet_treated"


def cohorts_of(sample: Sample, layout: Layout, options: DidOptions) -> list[Cohort]:
    count = len(layout.periods)
    firsts = [int(first) for first in np.unique(layout.first) if options.anticipation < first < count]
    window = count if options.window is None else options.window
    if (cells := len(firsts) * min(count, 2 * window + 1)) > MOST_CELLS:
        raise InputError(f"There are {cells:,} cohort-periods; the limit is {MOST_CELLS:,}. Set `window`.")
    found = [_cohort(sample, layout, first, window, options) for first in firsts]
    if not any(cell.period >= cohort.first for cohort in found for cell in cohort.cells):
        raise InputError(
            "No treated cohort is seen both before and after its treatment, beside an untreated comparison group. "
            "Without `unit`, the treatment must mark the treated group in every period."
        )
    return [cohort for cohort in found if cohort.cells]


def _cohort(sample: Sample, layout: Layout, first: int, window: int, options: DidOptions) -> Cohort:
    base = first - options.anticipation - 1
    eligible = never_treated(layout, options) if against_never_treated(layout, options) else layout.first > first
    rows = np.flatnonzero((eligible | (layout.first == first)) & ((layout.period == base) | (not layout.panel)))
    subjects, starts = layout.subject[rows], layout.first[rows]
    if not len(rows):
        return Cohort(layout.periods[first], first, layout.subjects, subjects)
    member = Column(f"cohort {layout.periods[first]}", 1.0 * (starts == first))
    controls = tuple(column.take(rows) for column in sample.controls)
    own = replace(layout.subjects.take(subjects), controls=controls, treatments=(member,))
    cohort, y = Cohort(layout.periods[first], first, own, subjects), sample.outcome.values
    for period in range(max(0, first - window), min(len(layout.periods), first + window + 1)):
        if period == base:
            continue
        arms = {True: starts == first, False: starts > max(period + options.anticipation, first)}
        if layout.panel:
            then = np.full(layout.subjects.n, np.nan)
            then[layout.subject[layout.period == period]] = y[layout.period == period]
            change = then[subjects] - y[rows]
            outcome, seen = np.nan_to_num(change), [(1, f"change to {layout.periods[period]}", ~np.isnan(change))]
        else:
            pair = ((1, period), (-1, base))
            outcome, seen = y[rows], [(s, f"outcome in {layout.periods[t]}", layout.period[rows] == t) for s, t in pair]
        if all((arm & when).any() for arm in arms.values() for _, _, when in seen):
            target, groups = Column(sample.outcome.name, outcome), []
            for treated, arm in arms.items():
                for sign, name, when in seen:
                    name += " if treated" if treated else " if untreated"
                    # In a panel the treated's own fit cancels from the effect.
                    mean = Mean(target, "outcome", _marking(name, arm & when), for_bounds=treated and layout.panel)
                    needed = not mean.for_bounds or (options.confounding and period >= first)
                    fit = cohort.learn(name, mean) if needed else None
                    groups.append(Group(sign if treated else -sign, treated, arm & when, fit))
            inside = _marking(f"a value in {layout.periods[period]}", np.any([group.rows for group in groups], axis=0))
            membership = Mean(member, "treatment", inside, inverted=True)
            chance = cohort.learn(f"propensity in {layout.periods[period]}", membership)
            cohort.cells.append(Cell(period, outcome, tuple(groups), chance))
    return cohort


def _marking(name: str, rows: Mask) -> Column:
    return Column(name, rows.astype(np.float64))
