"""What the reader needs in order to judge a cross-fitted estimate."""

import numpy as np

from neyman.estimation import Evidence
from neyman.methods.crossfit import CrossFit, Solved
from neyman.methods.diagnostics import counterparts, fits, instrument_strength, overlap
from neyman.methods.diagnostics.comparisons import arms, comparisons
from neyman.methods.scores import response
from neyman.methods.scores.doubly_robust import Target
from neyman.sample import Sample
from neyman.tasks.step import Step, step

anderson_rubin = Step("Anderson-Rubin set", instrument_strength.first_stage)
describe_compliance = Step("compliance", instrument_strength.compliance)


@step("diagnose")
def diagnose(solved: Solved, *, plot_residuals: bool = False) -> list[Evidence]:
    """For any score. It refuses a treatment that the controls determine."""
    sample, first = solved.sample, solved.crossed[0]
    evidence = [*overlap.require_variation(sample, first, solved.options), comparisons(sample, solved.options)]
    if plot_residuals:
        evidence += fits.residual_bins(sample, first)
    return [*evidence, *fits.evidence(solved)]


@step("diagnose")
def diagnose_average(solved: Solved, target: Target) -> list[Evidence]:
    sample, first = solved.sample, solved.crossed[0]
    waived = list(overlap.require_variation(sample, first, solved.options))
    if not target.within_overlap:
        waived += counterparts.require_fitted_counterparts(
            sample, first.predictions, solved.options, on_treated=target.on_treated, advice=counterparts.BY_TRIMMING
        )
    return [
        *waived,
        arms(solved, target),
        comparisons(_with_outcomes(sample, first), solved.options),
        overlap.clipping(solved, target),
        overlap.weighted_balance(sample, first, target),
        *fits.evidence(solved),
    ]


@step("diagnose")
def diagnose_front_door(solved: Solved) -> list[Evidence]:
    evidence, fitted = diagnose(solved), solved.crossed[0].predictions
    return [*counterparts.require_fitted_counterparts(solved.sample, fitted, solved.options), *evidence]


@step("diagnose")
def diagnose_instrumented(solved: Solved) -> list[Evidence]:
    return [
        *instrument_strength.require_variation(solved),
        comparisons(solved.sample, solved.options),
        *fits.evidence(solved),
    ]


def _with_outcomes(sample: Sample, crossed: CrossFit) -> Sample:
    known = crossed.predictions.get(response.KNOWN)
    return sample if known is None else sample.take(np.flatnonzero(known))
