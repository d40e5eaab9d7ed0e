"""Least squares, two-stage least squares and Poisson regression, with no learner and no split."""

from contextlib import suppress
from dataclasses import replace

from neyman.errors import InputError
from neyman.estimation import Effect, Estimand, Estimation, Evidence
from neyman.evidence.panels import BesideStaggered, Staggered
from neyman.evidence.regression import EventTerms, Multiplicative
from neyman.method import ANY, USUAL, Feature, Method, Roles
from neyman.methods.panels.staggered import panel_of
from neyman.methods.panels.time import period_numbers
from neyman.methods.regression import poisson, results
from neyman.methods.regression.coefficients import Regression
from neyman.methods.regression.errors import Errors
from neyman.methods.regression.terms import terms_of
from neyman.options.regression import InstrumentOptions, PoissonOptions, TermOptions
from neyman.report import regression_estimands as estimands
from neyman.sample import Column, Sample, Vector
from neyman.tasks import regression as steps
from neyman.tasks.estimate import bootstrap
from neyman.tasks.step import current_threads


def least_squares(sample: Sample, options: TermOptions) -> Estimation:
    """Ordinary least squares, with any fixed effects."""
    regression = steps.solve(steps.residualize(sample, terms_of(sample, options.event_window), current_threads()))
    found = _estimation(estimands.LEAST_SQUARES, sample, regression, sample.outcome.values, options)
    return found.adding(results.goodness_of_fit(regression, sample), *_did_beside(sample, options, found.effects[0]))


def poisson_regression(sample: Sample, options: PoissonOptions) -> Estimation:
    """The logarithm of the factor by which a treatment multiplies the mean of a count or a flow."""
    used, regression, working = steps.fit_poisson(sample, terms_of(sample, options.event_window), current_threads())
    found = _estimation(estimands.POISSON, used, regression, working, options)
    own = found.effects[: len(results.effects_of(regression).index)]
    return found.adding(Multiplicative(list(map(results.as_ratio, own)), sample.n - used.n, used.n))


def _estimation(
    estimand: Estimand, sample: Sample, regression: Regression, outcome: Vector, options: TermOptions
) -> Estimation:
    errors = Errors(_as_absorbed(sample), regression.partialled, options, linear=outcome is sample.outcome.values)
    own = results.effects_of(regression)
    estimates = steps.find_errors(errors, own, regression.residual)
    effects = (
        results.one_by_one(own, errors, regression.residual) if estimates.withheld else bootstrap(estimates, options)
    )
    controls, evidence = steps.diagnose(regression, errors, estimates, outcome)
    if options.event_window:
        evidence.append(EventTerms(effects[1:], options.event_window))
    return Estimation(estimand, [*effects, *controls], evidence)


def _as_absorbed(sample: Sample) -> Sample:
    return replace(sample, assigned=sample.treatments) if sample.fixed_effects else sample


def _did_beside(sample: Sample, options: TermOptions, slope: Effect) -> list[Evidence]:
    """Where the slope has negative weights, and `did` can use the panel."""
    if not any(isinstance(note, Staggered) for note in sample.notes) or not (found := panel_of(sample)):
        return []
    from neyman.flows.difference_in_differences import DID  # it needs the learners, which are slow to import

    unit, time = found
    keys = options.model_dump(include={"outcome", "treatment", "level", "small_sample", "seed"})
    with suppress(InputError):
        periods = Column(time.name, period_numbers(time).astype(float))
        panel = replace(sample, controls=(), modifiers=(), fixed_effects=(), event_time=None, unit=unit, time=periods)
        return [BesideStaggered(DID.estimate(panel, DID.options(**keys, controls=())).effects[0], slope)]
    return []


def instrumented(sample: Sample, options: InstrumentOptions) -> Estimation:
    """Two-stage least squares, LIML or the jackknife, with any fixed effects."""
    found = steps.residualize(sample, terms_of(sample), current_threads())
    errors = Errors(_as_absorbed(sample), found, options)
    regression, estimates = steps.solve_instrumented(errors, options.estimator)
    first_stage, strength = steps.judge_instruments(errors, regression, estimates, options.estimator)
    controls, evidence = steps.diagnose(regression, errors, estimates, sample.outcome.values)
    effects = [*first_stage.headline, *controls]
    return Estimation(estimands.INSTRUMENTED[options.estimator], effects, [first_stage, *strength, *evidence])


EXACT = {
    "learner": "Every control enters linearly. To learn their shape, use `method: plr` or `pliv`.",
    "groups": "Use `interact`.",
    "modifiers": "Use `interact`.",
}
OLS = Method(
    name="ols",
    options=TermOptions,
    supports=USUAL | {Feature.FIXED_EFFECTS, Feature.SHUFFLES},
    body=least_squares,
    instead=EXACT | {"instruments": "Use `method: tsls`."},
)
POISSON = Method(
    name="poisson",
    options=PoissonOptions,
    supports=OLS.supports,
    checks=(poisson.require_counts,),
    body=poisson_regression,
    instead=EXACT,
    in_logarithms=True,
)
TSLS = Method(
    name="tsls",
    options=InstrumentOptions,
    roles=Roles(instruments=ANY),
    supports=USUAL | {Feature.FIXED_EFFECTS},
    body=instrumented,
    instead={"learner": EXACT["learner"], "interact": "`define` the products, as treatments and as instruments."},
)
