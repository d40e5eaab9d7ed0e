"""Automatic debiased machine learning of a linear functional of the outcome's regression."""

from collections.abc import Iterator
from functools import partial

from neyman.estimation import Estimation, Evidence
from neyman.method import NO_ABSORPTION, USUAL, WEIGHTED_OUTCOMES, YES_NO_OR_NUMBER, Feature, Method, Roles
from neyman.methods.diagnostics.counterparts import require_counterparts
from neyman.methods.learners import require_learnable
from neyman.methods.nuisance import Mean
from neyman.methods.riesz.score import moment
from neyman.methods.sensitivity import parts
from neyman.options.riesz import RieszOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.estimate import bootstrap, bound_bias, estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.representer import (
    check_overlap,
    diagnose_representer,
    fit_representers,
    read_functional,
    stack_representers,
)
from neyman.tasks.residualize import residualize
from neyman.tasks.response import with_completed_outcome
from neyman.tasks.split import split_folds


def debiased_functional(sample: Sample, options: RieszOptions) -> Estimation:
    """An average effect, derivative or shift, debiased by a learned Riesz representer."""
    sample, missing = with_completed_outcome(sample, options)
    functional, support = read_functional(sample, options)
    folds, waived = split_folds(sample, options), []
    splits = functional.extended(folds)
    if functional.moves_treatment and sample.controls:
        # A learned representer stays smooth where the true one is infinite, so it cannot show a lack of overlap.
        require_learnable(functional.outcome, splits, options.learner.outcome, weighted=sample.weights is not None)
        means = {"propensity": Mean(sample.treatments[0], "treatment")}
        fits = fit_nuisances(sample, means, [split for split in folds if not split.repeat], options)
        waived = check_overlap(sample, fits, options)
    fits = fit_nuisances(functional.points, {"outcome": functional.outcome}, splits, options)
    outcomes = residualize(functional.points, fits, options, recalibrated=False)  # most points have no outcome
    representers = fit_representers(functional, splits, options)
    stacked, crossed = stack_representers(sample, functional, outcomes, representers)
    solved = estimate_score(sample, crossed, partial(moment, name=functional.name), options)
    effects = bootstrap(solved, options)
    evidence = [*missing, *waived, *diagnose_representer(solved, functional, stacked, effects[0]), support]
    if options.confounding:
        evidence.append(bound_bias(solved, parts.of_representer))
    return Estimation(estimands.of_functional(functional.kind, options.shift), effects, evidence)


def _require_counterparts(sample: Sample, options: RieszOptions) -> Iterator[Evidence]:
    """For the average effect. A function of the user's own may ask about any rows."""
    if isinstance(options.functional, str):
        yield from require_counterparts(sample, options)


RIESZ = Method(
    name="riesz",
    options=RieszOptions,
    roles=Roles(treatment=YES_NO_OR_NUMBER, gaps=WEIGHTED_OUTCOMES),
    supports=USUAL | {Feature.SENSITIVITY, Feature.SHUFFLES},
    waivable=(_require_counterparts,),
    body=debiased_functional,
    instead={"treatment": "For several, use `method: ate` or `plr`.", "fixed_effects": NO_ABSORPTION},
)
