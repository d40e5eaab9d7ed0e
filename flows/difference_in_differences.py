"""Doubly robust difference-in-differences, with two periods or staggered adoption."""

from neyman.estimation import Estimation
from neyman.method import ONE, USUAL, Feature, Method, Roles
from neyman.methods.crossfit import CrossFit
from neyman.options.did import DidOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.did import aggregate, diagnose_cohorts, form_cohorts, score_cohorts
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.split import split_folds


def difference_in_differences(sample: Sample, options: DidOptions) -> Estimation:
    """The effect on the treated under parallel trends, overall and by time since treatment began."""
    layout, cohorts = form_cohorts(sample, options)
    crossed: list[list[CrossFit]] = [[] for _ in cohorts]
    for position, cohort in enumerate(cohorts):
        if cohort.nuisances:
            splits = split_folds(cohort.sample, options, repeats=max(map(len, crossed)))  # as many for every cohort
            fits = fit_nuisances(cohort.sample, cohort.nuisances, splits, options)
            crossed[position] = residualize(cohort.sample, fits, options)
    scores = score_cohorts(layout, cohorts, crossed, options)
    effects, by_period = aggregate(sample.treatments[0].name, layout, cohorts, scores, options)
    design = diagnose_cohorts(sample, layout, cohorts, crossed, scores[0], options)
    return Estimation(estimands.under_parallel_trends(panel=layout.panel), effects, [*design, *by_period])


DID = Method(
    name="did",
    options=DidOptions,
    roles=Roles(treatment=ONE, time=ONE),
    supports=USUAL - {Feature.GRAPH} | {Feature.SENSITIVITY},
    body=difference_in_differences,
    instead={"fixed_effects": "It removes the effects of `unit` and `time` itself."},
)
