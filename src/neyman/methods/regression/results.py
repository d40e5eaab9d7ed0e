"""From a solved regression to its effects, its controls' coefficients, and the evidence beside them."""

from dataclasses import replace

import numpy as np

from neyman.estimation import Effect, Evidence, Index
from neyman.evidence.general import Clusters
from neyman.evidence.regression import Collinear, GoodnessOfFit, JointTests, KindOfErrors
from neyman.methods.inference.intervals import pointwise
from neyman.methods.inference.variance import Estimates, effective_clusters
from neyman.methods.regression import joint_tests
from neyman.methods.regression.coefficients import Coefficients, Regression, side_by_side
from neyman.methods.regression.errors import Errors
from neyman.sample import Sample, Vector


def effects_of(regression: Regression) -> Coefficients:
    """The treatments' coefficients. Before event times stands their mean over the treated rows."""
    found, own = regression.partialled, regression.treatments
    if own.index[0].event_time is None:
        return own
    terms = found.terms.treatments
    shares = np.array([found.weights @ term.values * ((term.index.event_time or 0) >= 0) for term in terms])
    return side_by_side([own.combined([Index(terms[0].column)], shares[None] / shares.sum()), own])


def beside(
    regression: Regression, errors: Errors, estimates: Estimates, outcome: Vector
) -> tuple[list[Effect], list[Evidence]]:
    """The controls' coefficients, and the evidence. The bootstrap resamples the effects alone."""
    found, options, sample = regression.partialled, errors.options, errors.sample
    evidence: list[Evidence] = [estimates.withheld] if estimates.withheld else []
    if found.collinear:
        evidence.append(Collinear(found.collinear))
    if errors.serial:
        kind = "newey_west" if options.errors == "auto" else options.errors
        evidence.append(KindOfErrors(kind, errors.serial.lags, errors.serial.periods))
    elif options.errors == "conventional":
        evidence.append(KindOfErrors(options.errors))
    first = regression.treatments.among([0])
    solution = errors.solution(first, first.directions)
    for position, cluster in enumerate(sample.clusters):
        count = int(np.count_nonzero(cluster.sizes))
        evidence.append(Clusters(cluster.name, position, count, effective_clusters(solution, cluster, sample)))

    controls = regression.controls(None if sample.fixed_effects else outcome)
    if families := joint_tests.families([*found.terms.treatments, *found.terms.controls], options.test):
        every, conventional = side_by_side([regression.treatments, controls]), options.errors != "auto"
        tested = {
            label: errors.of(every.among(positions), regression.residual) for label, positions in families.items()
        }
        evidence.append(JointTests([joint_tests.wald(*one, conventional=conventional) for one in tested.items()]))
    if options.resamples:
        return [], evidence
    return one_by_one(controls, errors, regression.residual), evidence


def one_by_one(coefficients: Coefficients, errors: Errors, residual: Vector) -> list[Effect]:
    """So that a term that rests on one cluster costs no other its interval."""
    each = (errors.of(coefficients.among([position]), residual) for position in range(len(coefficients.index)))
    return [pointwise(one, errors.options.level)[0] for one in each]


def goodness_of_fit(regression: Regression, sample: Sample) -> GoodnessOfFit:
    y, left = sample.outcome.values, float(regression.residual @ regression.residual)
    mean = float(sample.w @ y / sample.n)
    within = 1 - left / regression.partialled.within_squares if sample.fixed_effects else None
    return GoodnessOfFit(mean, 1 - left / float(sample.w @ (y - mean) ** 2), within)


def as_ratio(effect: Effect) -> Effect:
    """e^θ − 1, with the interval's ends carried over."""
    ends = (None if end is None else float(np.expm1(end)) for end in (effect.estimate, effect.ci_low, effect.ci_high))
    estimate, low, high = ends
    return replace(effect, estimate=estimate, se=None, ci_low=low, ci_high=high)
