"""Doubly robust difference-in-differences, with two periods or staggered adoption."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from neyman.errors import InputError
from neyman.estimation import Estimation, Evidence
from neyman.inputs.panel_gaps import settle
from neyman.method import ONE, ONSET, USUAL, Feature, Gaps, Method, Roles
from neyman.methods.crossfit import CrossFit
from neyman.methods.did.cell_scores import CellScore, switches_back
from neyman.methods.did.cohorts import Cohort
from neyman.methods.did.comparisons import Comparison, comparisons_of
from neyman.methods.did.layout import Layout
from neyman.options.did import DidOptions
from neyman.report.did_estimand import did_estimand
from neyman.sample import Sample
from neyman.tasks.batches import in_batches
from neyman.tasks.did import (
    aggregate,
    aggregate_groups,
    bound_trends,
    diagnose_cohorts,
    form_cohorts,
    form_groups,
    score_cells,
)
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.split import split_folds

FEW_CELLS = 12
"""With more pairs of a cohort and a period, fits are not tasks of their own."""


def difference_in_differences(sample: Sample, options: DidOptions) -> Estimation:
    """The effect on the treated under parallel trends, overall and by time since treatment began."""
    layout, cohorts = form_cohorts(sample, options)
    scored = _scored(layout, cohorts, options)
    effects, evidence = aggregate(layout, scored.cells, options)
    if options.trend_bounds:
        evidence.append(bound_trends(layout, scored.cells, options.trend_bounds, options))
    if options.groups and layout.sample.groups:
        evidence.append(_by_group(layout, cohorts, scored.repeats, options))
    target = did_estimand(panel=layout.panel, switches_back=switches_back(scored.cells))
    return Estimation(target, effects, [*diagnose_cohorts(layout, scored.cells, scored.of_fits), *evidence])


@dataclass
class Scored:
    repeats: int
    """Once anything has been fitted. Every comparison is split as often."""
    cells: list[CellScore] = field(default_factory=list)
    of_fits: list[Evidence] = field(default_factory=list)


def _scored(
    layout: Layout, cohorts: Sequence[Cohort], options: DidOptions, repeats: int = 0, group: str = ""
) -> Scored:
    scored = Scored(repeats)

    def add(cohort: Cohort) -> None:
        for comparison in comparisons_of(layout, cohort, options, group):
            crossed = _cross_fitted(layout, comparison, scored.repeats, options) if comparison.nuisances else []
            cells, of_fits = score_cells(comparison, crossed, options)
            scored.repeats = scored.repeats or len(crossed)
            scored.cells += cells
            scored.of_fits += of_fits

    if sum(len(cohort.periods) for cohort in cohorts) > FEW_CELLS:
        in_batches("score cohorts", [partial(add, cohort) for cohort in cohorts])
    else:
        for cohort in cohorts:
            add(cohort)
    return scored


def _cross_fitted(layout: Layout, comparison: Comparison, repeats: int, options: DidOptions) -> list[CrossFit]:
    if not repeats and not layout.panel:  # the noise of a split averages out over all the cells' rows
        repeats = split_folds(layout.subjects, options)[-1].repeat + 1
    splits = split_folds(comparison.sample, options, repeats=repeats)
    fits = fit_nuisances(comparison.sample, comparison.nuisances, splits, options)
    return residualize(comparison.sample, fits, options)


def _by_group(layout: Layout, cohorts: Sequence[Cohort], repeats: int, options: DidOptions) -> Evidence:
    """A group that is too small for the folds, or has no overlap, gets no estimate."""
    groups, plain = form_groups(layout, cohorts), options.model_copy(update={"sensitivity": None, "benchmark": ()})
    cells = []
    for group in groups:
        try:
            cells.append(_scored(layout, group.cohorts, plain, repeats, group.name).cells)
        except InputError:
            cells.append([])
    return aggregate_groups(layout, groups, cells, options)


GAPS = Gaps({"outcome", "treatment", "controls", "benchmark", "groups", "placebo"}, settle=settle)
DID = Method(
    name="did",
    options=DidOptions,
    roles=Roles(treatment=ONSET, time=ONE, gaps=GAPS),
    supports=USUAL - {Feature.GRAPH} | {Feature.SENSITIVITY, Feature.NAMED_GROUPS},
    body=difference_in_differences,
    instead={"fixed_effects": "It removes the effects of `unit` and `time` itself."},
)
