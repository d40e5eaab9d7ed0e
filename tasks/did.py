"""The steps of difference-in-differences."""

from collections.abc import Sequence

from neyman.estimation import Evidence
from neyman.methods.crossfit import CrossFit
from neyman.methods.did import aggregation
from neyman.methods.did.cell_scores import Scores, scores
from neyman.methods.did.cohorts import Cohort, cohorts_of
from neyman.methods.did.layout import Layout, layout_of
from neyman.options.did import DidOptions
from neyman.sample import Sample
from neyman.tasks.step import Step, step

Crossed = Sequence[Sequence[CrossFit]]
"""For each cohort and repeat. A cohort with nothing to learn has no fits."""

aggregate = Step("aggregate", aggregation.aggregate)


@step("form cohorts")
def form_cohorts(sample: Sample, options: DidOptions) -> tuple[Layout, list[Cohort]]:
    layout = layout_of(sample, options)
    return layout, cohorts_of(sample, layout, options)


@step("score cohorts")
def score_cohorts(layout: Layout, cohorts: Sequence[Cohort], crossed: Crossed, options: DidOptions) -> list[Scores]:
    return [
        scores(layout, cohorts, [own[repeat].predictions if own else {} for own in crossed], options)
        for repeat in range(max(1, *map(len, crossed)))
    ]


@step("diagnose")
def diagnose_cohorts(
    sample: Sample, layout: Layout, cohorts: Sequence[Cohort], crossed: Crossed, first: Scores, options: DidOptions
) -> list[Evidence]:
    return [
        aggregation.design(sample, layout, cohorts, first, options),
        *aggregation.learned(cohorts, crossed, options),
    ]
