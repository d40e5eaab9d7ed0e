"""An instrumented regression, with the strength of its instruments and the sets that hold however weak they are."""

from dataclasses import replace
from types import SimpleNamespace

from neyman.estimation import Evidence
from neyman.evidence.instruments import FirstStage
from neyman.evidence.regression import FirstStageCoefficients, ManyInstruments
from neyman.methods.diagnostics.instrument_strength import first_stage, strong_enough
from neyman.methods.inference.intervals import pointwise
from neyman.methods.inference.variance import Estimates
from neyman.methods.regression import instrumental
from neyman.methods.regression.coefficients import Regression, solved
from neyman.methods.regression.errors import Errors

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


def judged(errors: Errors, estimates: Estimates, estimator: str) -> tuple[FirstStage, list[Evidence]]:
    found, options = errors.partialled, errors.options
    fake = SimpleNamespace(
        sample=replace(errors.sample, weights=None),
        options=options,
        estimates=estimates,
        crossed=[SimpleNamespace(predictions=None)],
    )
    stage = first_stage(fake, lambda *_: (found.outcome, found.treatments, found.instruments))  # type: ignore
    evidence: list[Evidence] = []
    count, weakest = stage.instruments, min(stage.strength)
    if count <= MOST_LISTED:
        evidence.append(_coefficients(errors))
    if estimator == "two_stage" and count > 2 and weakest < strong_enough(count) / 10:
        evidence.append(ManyInstruments(count, weakest))
    return stage, evidence


def _coefficients(errors: Errors) -> FirstStageCoefficients:
    found, by_treatment = errors.partialled, {}
    terms = replace(found.terms, treatments=found.terms.instruments)
    for term, values in zip(found.terms.treatments, found.treatments.T, strict=True):
        regression = solved(stage := replace(found, terms=terms, outcome=values, treatments=found.instruments))
        estimates = replace(errors, partialled=stage).of(regression.treatments, regression.residual)
        by_treatment[term.index.name] = pointwise(estimates, errors.options.level)
    return FirstStageCoefficients(by_treatment)
