"""From the cells' scores to the overall effect, the event study, and the effects by cohort and calendar period."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import TypeVar

import numpy as np

from neyman.estimation import Effect, Evidence, Index
from neyman.evidence.parallel_trends import CohortEffects, EventStudy, PreTrends
from neyman.methods.diagnostics import fits
from neyman.methods.did.averages import Average, Blocks, family, fewest_for_an_error, separately
from neyman.methods.did.cell_scores import CellScore, switches_back
from neyman.methods.did.layout import Layout
from neyman.methods.sensitivity.bounds import sensitivity
from neyman.methods.sensitivity.parts import Parts
from neyman.options.did import DidOptions

Key = TypeVar("Key", bound=Hashable)


def divided(cells: Iterable[CellScore], key: Callable[[CellScore], Key]) -> dict[Key, list[CellScore]]:
    found: dict[Key, list[CellScore]] = {}
    for cell in cells:
        found.setdefault(key(cell), []).append(cell)
    return found


def overall(cells: Iterable[CellScore]) -> Average:
    """Over all treated periods of all units."""
    return Average([cell for cell in cells if cell.after], per_treated_period=True)


def aggregate(layout: Layout, cells: Sequence[CellScore], options: DidOptions) -> tuple[list[Effect], list[Evidence]]:
    """The overall effect, and then the event study. One band holds them all."""
    name, blocks = layout.sample.treatments[0].name, Blocks.of(layout)
    by_time = dict(sorted(divided(cells, lambda cell: cell.cohort.event_time(layout, cell.period)).items()))
    by_time = by_time if len(by_time) > 1 else {}
    headline = {Index(name): overall(cells)}
    study = {_at_event_time(name, time): Average(own) for time, own in by_time.items()}
    effects = family(blocks, headline | study, options).effects
    # The test of pre-trends is the largest |t|. Wald's would invert a covariance that few treated units leave noisy.
    before = {at: one for at, one in study.items() if all(cell.period < cell.cohort.base for cell in one.cells)}
    early = family(blocks, before, options).effects if before else []
    p_values = (one.p_value if one.p_adjusted is None else one.p_adjusted for one in early)
    bases = sorted({cell.cohort.event_time(layout, cell.cohort.base) for cell in cells})
    by_subject = Blocks.singly(layout.subjects).solutions(headline)
    evidence = [
        fits.influence_table(layout.subjects, by_subject),
        EventStudy(
            effects,
            list(by_time),
            bases,
            layout.schedule.step,
            switches_back(cells),
            fewest_for_an_error(blocks, options),
        ),
        PreTrends([p for p in p_values if p is not None]),
        _by_cohort_and_period(layout, blocks, cells, options),
    ]
    if options.confounding:
        parts = list(_summed_parts(layout, cells, len(by_subject)))
        evidence.append(sensitivity(layout.subjects, by_subject, parts, options, withheld=effects[0].se is None))
    return effects, evidence


def _at_event_time(name: str, time: float) -> Index:
    if time % 1:
        return Index(f"{name}, period {time:+.6g}")
    return Index(f"{name}, period {time:+.0f}", event_time=int(time))


def _by_cohort_and_period(
    layout: Layout, blocks: Blocks, cells: Sequence[CellScore], options: DidOptions
) -> CohortEffects:
    labels, after = layout.schedule.labels, [cell for cell in cells if cell.after]
    cohorts = divided(after, lambda cell: cell.cohort.label)
    cohorts = {label: own for label, own in cohorts.items() if any(cell.changed.any() for cell in own)}
    periods = divided(sorted(after, key=lambda cell: cell.period), lambda cell: labels[cell.period])
    each = separately(blocks, [Average([cell]) for cell in cells], [str(at) for at in range(len(cells))], options)
    return CohortEffects(
        by_cohort=separately(blocks, [overall(own) for own in cohorts.values()], list(cohorts), options),
        by_period=separately(blocks, [Average(own) for own in periods.values()], list(periods), options),
        by_cell=[
            (cell.cohort.label, labels[cell.period], len(cell.slope), effect)
            for cell, effect in zip(cells, each, strict=True)
        ],
    )


def _summed_parts(layout: Layout, cells: Sequence[CellScore], splits: int) -> Iterator[Parts]:
    """For each split, over the cells after treatment."""
    for split in range(splits):
        totals = {field.name: np.zeros(layout.subjects.n) for field in fields(Parts)}
        for cell in (cell for cell in cells if cell.parts):
            for name, total in totals.items():
                total[cell.subjects] += getattr(cell.parts[split % len(cell.parts)], name)
        yield Parts(**totals)
