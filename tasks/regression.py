"""The steps of the exact regressions."""

from functools import partial

from neyman.methods.panels.fixed_effects import absorbed_whole
from neyman.methods.regression import first_stage, poisson, results
from neyman.methods.regression.coefficients import Regression, solved
from neyman.methods.regression.collinearity import LEFT
from neyman.methods.regression.errors import Errors
from neyman.methods.regression.partialling import Partialled, partialled
from neyman.methods.regression.terms import Terms
from neyman.runtime.cache import Arrays
from neyman.sample import Sample, Vector, as_tuple
from neyman.tasks.step import Step, cached, step

solve = Step("estimate score", solved)
find_errors = Step("find errors", Errors.of)
solve_instrumented = Step("estimate score", first_stage.estimated)
judge_instruments = Step("Anderson-Rubin set", first_stage.judged)
diagnose = Step("diagnose", results.beside)


@step("residualize")
def residualize(sample: Sample, terms: Terms, threads: int) -> Partialled:
    found = _partialled(sample, terms, sample.outcome.values, sample.w if sample.weights else None, threads)
    if found.within_squares < LEFT**2 * sample.n * sample.outcome.values.var():
        raise absorbed_whole(sample.outcome.name, sample)
    return found


def _partialled(sample: Sample, terms: Terms, outcome: Vector, weights: Vector | None, threads: int) -> Partialled:
    from neyman.methods.panels.absorber import Absorber  # scipy.sparse is slow to import

    absorber = Absorber.of(sample.fixed_effects, sample.n, weights)
    return partialled(sample, terms, outcome, weights, partial(absorber.each, threads=threads))


@step("maximize likelihood")
def fit_poisson(sample: Sample, terms: Terms, threads: int) -> tuple[Sample, Regression, Vector]:
    """The rows that carry information, and Newton's last regression with its outcome."""

    def regress(rows: Sample, own: Terms, outcome: Vector, weights: Vector) -> Regression:
        return solved(_partialled(rows, own, outcome, weights, threads))

    def compute() -> Arrays:
        return dict(zip(("rows", "index"), poisson.fitted(sample, terms, regress), strict=True))

    columns = (sample.outcome, *as_tuple(sample.exposure), *sample.fixed_effects)
    values = (term.values for term in (*terms.treatments, *terms.controls))
    found = cached(compute, "poisson", bool(sample.exposure), [column.digest for column in columns], sample.w, *values)
    if len(rows := found["rows"]) < sample.n:
        sample, terms = sample.narrowed(rows), terms.take(rows)
    return sample, *poisson.newton_step(sample, terms, found["index"], regress)
