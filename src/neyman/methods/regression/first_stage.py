"""An instrumented regression, with the strength of its instruments and the sets that hold however weak they are."""

from dataclasses import replace

import numpy as np

from neyman.estimation import Evidence, named
from neyman.evidence.instruments import FirstStage
from neyman.evidence.regression import FirstStageCoefficients, ManyInstruments
from neyman.methods.diagnostics import instrument_strength
from neyman.methods.inference.intervals import pointwise
from neyman.methods.inference.variance import Estimates
from neyman.methods.regression import instrumental
from neyman.methods.regression.coefficients import Regression, solved
from neyman.methods.regression.errors import Errors
from neyman.sample import Column

MOST_LISTED = 10


def estimated(errors: Errors, estimator: str) -> tuple[Regression, Estimates]:
    found, sample = errors.partialled, errors.sample
    basis = instrumental.basis_of(found)
    constructed = instrumental.CONSTRUCTORS[estimator](found, basis, sample)
    regression = solved(found, constructed)
    estimates = errors.of(regression.treatments, regression.residual)
    if estimator == "jackknife":
        added = instrumental.jackknife_covariance(regression, basis, constructed, sample)
        estimates = replace(estimates, covariance=estimates.covariance + added)
    return regression, estimates


def judged(
    errors: Errors, regression: Regression, estimates: Estimates, estimator: str
) -> tuple[FirstStage, list[Evidence]]:
    found, options = errors.partialled, errors.options
    root = np.sqrt(found.weights)[:, None]
    residuals = (errors.unscaled_outcome, found.treatments / root, found.instruments / root)
    sample = replace(errors.sample, serial_squares=errors.serial.squares if errors.serial else None)
    by_default = options.small_sample and options.errors == "auto" and not errors.serial
    solutions = [errors.solution(regression.treatments, regression.treatments.directions)] if by_default else []
    stage = instrument_strength.judged(sample, options, estimates, [residuals], solutions, errors.factor)
    evidence: list[Evidence] = []
    count, weakest = stage.instruments, min(stage.strength)
    if count <= MOST_LISTED:
        evidence.append(_coefficients(errors))
    if estimator == "two_stage" and count > 2 and weakest < instrument_strength.strong_enough(count) / 10:
        evidence.append(ManyInstruments(count, weakest))
    return stage, evidence


def _coefficients(errors: Errors) -> FirstStageCoefficients:
    found, by_treatment = errors.partialled, {}
    terms = replace(found.terms, treatments=found.terms.instruments)
    index = named(*(term.index.name for term in terms.treatments))
    for term, values in zip(found.terms.treatments, found.treatments.T, strict=True):
        regression = solved(stage := replace(found, terms=terms, outcome=values, treatments=found.instruments))
        sample = replace(
            errors.sample, treatments=(Column(term.column, terms.treatments[0].values),), assigned=(), instruments=()
        )
        estimates = Errors(sample, stage, errors.options).of(
            replace(regression.treatments, index=index), regression.residual
        )
        by_treatment[term.index.name] = pointwise(estimates, errors.options.level)
    return FirstStageCoefficients(by_treatment)
