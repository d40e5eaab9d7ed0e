"""The steps of difference-in-differences."""

from collections.abc import Sequence

from neyman.estimation import Evidence
from neyman.inputs.schedule import laid_out
from neyman.methods.crossfit import CrossFit
from neyman.methods.did import aggregation, design, subgroups, trend_bounds
from neyman.methods.did.cell_scores import CellScore, scores
from neyman.methods.did.cohorts import Cohort, cohorts_of
from neyman.methods.did.comparisons import Comparison
from neyman.methods.did.layout import Layout
from neyman.options.did import DidOptions
from neyman.sample import Sample
from neyman.tasks.step import Step, step

aggregate = Step("aggregate", aggregation.aggregate)
diagnose_cohorts = Step("diagnose", design.design)
form_groups = Step("form groups", subgroups.subgroups_of)
aggregate_groups = Step("aggregate groups", subgroups.subgroup_effects)
bound_trends = Step("bound trends", trend_bounds.trend_bounds)


@step("form cohorts")
def form_cohorts(sample: Sample, options: DidOptions) -> tuple[Layout, list[Cohort]]:
    layout = laid_out(sample, options)
    cohorts = cohorts_of(layout, options)
    if options.trend_bounds:
        trend_bounds.require_earlier_periods(cohorts)
    return layout, cohorts


@step("score cells")
def score_cells(
    comparison: Comparison, crossed: Sequence[CrossFit], options: DidOptions
) -> tuple[list[CellScore], list[Evidence]]:
    """With the evidence on its fits. A comparison with nothing to learn has none."""
    evidence = list(design.learned(comparison, crossed, options))
    return scores(comparison, [one.predictions for one in crossed], options), evidence
