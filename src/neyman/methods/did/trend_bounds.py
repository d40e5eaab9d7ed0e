"""From the cells to the bounds of `violations`: the earlier slopes, and the headline's exposure to the later ones."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index, named
from neyman.evidence.parallel_trends import Bound, TrendBounds
from neyman.methods.did import violations
from neyman.methods.did.aggregation import divided, overall
from neyman.methods.did.averages import Average, Blocks, family
from neyman.methods.did.cell_scores import CellScore
from neyman.methods.did.cohorts import Cohort
from neyman.methods.did.layout import Layout
from neyman.methods.inference.contrasts import contrasts
from neyman.options.did import DidOptions, Violations
from neyman.sample import Vector

SHARES = (0.0, 0.5, 1.0, 2.0)
"""Of the largest change of slope before treatment: the sizes of `smoothness` unless others are given."""


def require_earlier_periods(cohorts: Sequence[Cohort]) -> None:
    if not any(period < cohort.base for cohort in cohorts for period in cohort.periods):
        raise InputError("trend_bounds: They rest on earlier trends, so they need two periods before treatment.")


def trend_bounds(layout: Layout, cells: Sequence[CellScore], asked: Violations, options: DidOptions) -> TrendBounds:
    if (trends := _trends(layout, cells, options)) is None:
        return TrendBounds()
    changes, errors = np.abs(np.diff(trends.slopes)), trends.estimates.se
    usual = float(changes.max() if len(changes) else errors[-1])
    sizes = [share * usual for share in SHARES] if asked.smoothness is None else asked.smoothness
    relative, smooth = partial(violations.relative_interval, trends), partial(violations.smooth_interval, trends)
    return TrendBounds(
        slopes=len(trends.slopes),
        largest_slope=float(np.abs(trends.slopes).max()),
        largest_change=float(changes.max()) if len(changes) else None,
        relative=[Bound(size, violations.relative_bounds(trends, size), relative(size)) for size in asked.relative],
        smoothness=[Bound(size, violations.smooth_bounds(trends, size), smooth(size)) for size in sizes],
        relative_breakdown=violations.breakdown(relative, 1.0),
        smoothness_breakdown=violations.breakdown(smooth, abs(trends.estimates.estimate[0]) / trends.bending),
    )


def _trends(layout: Layout, cells: Sequence[CellScore], options: DidOptions) -> violations.Trends | None:
    """Cells are lined up by their number of periods from the base. None if the effect or every slope has no error."""
    by_steps = dict(sorted(divided(cells, lambda cell: cell.period - cell.cohort.base).items()))
    earlier = {Index(str(steps)): Average(own) for steps, own in by_steps.items() if steps < 0}
    headline = Index("effect")
    found = family(Blocks.of(layout), {headline: overall(cells)} | earlier, options, banded=False)
    estimates = found.estimates
    if estimates is None or estimates.withheld or estimates.index[0] != headline or len(estimates.index) < 2:
        return None
    # With uneven periods and cohorts that come and go, a point may lie no further back than the one after it.
    times, used = [0.0], list[int]()
    for position in range(len(estimates.index) - 1, 0, -1):
        if (time := _elapsed(layout, earlier[estimates.index[position]].cells)) < times[0]:
            times, used = [time, *times], [position, *used]
    unit = np.eye(len(estimates.index))
    slopes = np.diff(np.vstack([unit[used], 0 * unit[0]]), axis=0) / np.diff(times)[:, None]
    both = contrasts(estimates, named("effect", *map(str, used)), np.vstack([unit[0], slopes]))
    clusters = min(found.clusters[index] for index in estimates.index)
    return violations.Trends(both, _exposure(layout, overall(cells).cells), clusters, options.level)


def _weights(layout: Layout, cell: CellScore) -> Vector:
    return layout.subjects.w[cell.subjects[cell.member]] * cell.slope


def _clock(layout: Layout) -> Vector:
    """Each period's time, counted in the usual distance between two."""
    return np.asarray(layout.schedule.ticks / np.median(np.diff(layout.schedule.ticks)))


def _elapsed(layout: Layout, cells: Sequence[CellScore]) -> float:
    clock = _clock(layout)
    times = [clock[cell.period] - clock[cell.cohort.base] for cell in cells]
    return float(np.average(times, weights=[_weights(layout, cell).sum() for cell in cells]))


def _exposure(layout: Layout, after: Sequence[CellScore]) -> Vector:
    """By how much the headline moves with the slope over the first stretch after the base, the second, and so on."""
    lengths = np.diff(_clock(layout))
    exposure = np.zeros(max(cell.period - cell.cohort.base for cell in after))
    for cell in after:
        crossed = lengths[cell.cohort.base : cell.period]
        exposure[: len(crossed)] += _weights(layout, cell).sum() * crossed
    return np.asarray(exposure / sum(_weights(layout, cell) @ cell.changed for cell in after))
