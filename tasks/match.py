"""The steps of matching and weighting."""

from collections.abc import Iterator, Sequence

from neyman.estimation import Evidence
from neyman.methods.crossfit import CrossFit, features_of
from neyman.methods.diagnostics import counterparts, fits, overlap
from neyman.methods.diagnostics.comparisons import comparisons
from neyman.methods.matching import analysis, logit
from neyman.methods.matching.analysis import Adjusted
from neyman.methods.matching.logit import Logit
from neyman.methods.nuisance import Mean
from neyman.options.matching import MatchingOptions, WeightingOptions
from neyman.sample import Sample
from neyman.tasks.step import Step, cached, step

match = Step("match", analysis.match)
weight = Step("weight", analysis.weight)


@step("fit propensity")
def fit_logit(sample: Sample) -> Logit:
    key = ("logit", features_of(sample).digest, sample.treatments[0].digest)
    return Logit(sample, cached(lambda: {"chance": logit.fit(sample)}, *key)["chance"])


@step("diagnose")
def diagnose_adjusted(
    sample: Sample, crossed: Sequence[CrossFit], adjusted: Adjusted, options: WeightingOptions
) -> list[Evidence]:
    chance, means = adjusted.chance, {"propensity": Mean(sample.treatments[0], "treatment")}
    evidence = [
        *overlap.require_variation(sample, CrossFit(sample.rows, means, {"propensity": chance}, {}, {}), options),
        *_require_alike(sample, adjusted, options),
        *analysis.evidence(sample, adjusted, options),
        comparisons(sample, options),
        overlap.histogram(sample.treatments[0], 1 - chance),
    ]
    return [*evidence, fits.learners(sample, crossed)] if crossed else evidence


def advice_on_overlap(options: WeightingOptions) -> str:
    return counterparts.BY_CALIPER if isinstance(options, MatchingOptions) else counterparts.BY_FILTER


def _require_alike(sample: Sample, adjusted: Adjusted, options: WeightingOptions) -> Iterator[Evidence]:
    if not analysis.leaves_rows_out(options):
        on_treated, advice = options.estimand == "att", advice_on_overlap(options)
        fitted = {"propensity": adjusted.chance}
        yield from counterparts.require_fitted_counterparts(
            sample, fitted, options, on_treated=on_treated, advice=advice
        )
    if isinstance(options, MatchingOptions) and not options.replacement:
        yield from counterparts.require_enough_to_share(sample, adjusted.chance, adjusted.weights, options)
