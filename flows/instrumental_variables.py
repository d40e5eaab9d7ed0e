"""Cross-fitted instrumental variables."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from neyman.estimation import Estimation
from neyman.method import ANY, USUAL, YES_NO, YES_NO_OR_NUMBER, Feature, Method, Roles
from neyman.methods.diagnostics.counterparts import require_for_instrument
from neyman.methods.scores import compliers, partially_linear_iv
from neyman.options.cross_fitting import CrossFitOptions, PropensityOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.diagnose import anderson_rubin, describe_compliance, diagnose_instrumented
from neyman.tasks.estimate import estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.split import absorb_fixed_effects, split_folds


class InstrumentedOptions(CrossFitOptions):
    learned: ClassVar[tuple[str, ...]] = ("outcome", "treatment", "instrument")


class ComplierOptions(InstrumentedOptions, PropensityOptions):
    """The chance that is clipped is the instrument's."""


def instrumented_effect(sample: Sample, options: InstrumentedOptions) -> Estimation:
    """The partially linear model, with instruments for the treatment."""
    if sample.fixed_effects:
        sample = absorb_fixed_effects(sample, options)
    splits = split_folds(sample, options)
    fits = fit_nuisances(sample, partially_linear_iv.nuisances(sample), splits, options)
    solved = estimate_score(sample, residualize(sample, fits, options), partially_linear_iv.moment, options)
    evidence = diagnose_instrumented(solved)
    first_stage = anderson_rubin(solved, partially_linear_iv.residuals)
    return Estimation(estimands.INSTRUMENTED, first_stage.headline, [first_stage, *evidence])


def effect_on_compliers(sample: Sample, options: ComplierOptions) -> Estimation:
    """The average effect on the rows whose treatment a yes/no instrument moves."""
    sample = compliers.as_assigned(sample)
    splits = split_folds(replace(sample, treatments=sample.instruments), options)  # each fold sees both arms
    crossed = residualize(sample, fit_nuisances(sample, compliers.nuisances(sample), splits, options), options)
    solved = estimate_score(sample, crossed, partial(compliers.moment, clip=options.clip), options)
    evidence = [describe_compliance(solved, options.clip), *diagnose_instrumented(solved)]
    first_stage = anderson_rubin(solved, partial(compliers.residuals, clip=options.clip))
    estimand = estimands.of_compliers(yes_no=sample.treatments[0].binary)
    return Estimation(estimand, first_stage.headline, [first_stage, *evidence])


PLIV = Method(
    name="pliv",
    options=InstrumentedOptions,
    roles=Roles(instruments=ANY),
    supports=USUAL | {Feature.FIXED_EFFECTS},
    body=instrumented_effect,
)
LATE = Method(
    name="late",
    options=ComplierOptions,
    roles=Roles(treatment=YES_NO_OR_NUMBER, instruments=YES_NO),
    checks=(compliers.require_both_arms,),
    waivable=(require_for_instrument,),
    body=effect_on_compliers,
    instead=dict.fromkeys(("treatment", "instruments", "fixed_effects"), "Use `method: pliv`."),
)
