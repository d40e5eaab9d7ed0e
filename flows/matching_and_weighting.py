"""Nearest-neighbour matching, and inverse probability weighting."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from neyman.estimation import Estimation, Evidence
from neyman.method import NO_ABSORPTION, USUAL, WEIGHTED_OUTCOMES, YES_NO, Feature, Method, Roles
from neyman.methods.diagnostics import counterparts
from neyman.methods.matching import analysis
from neyman.methods.matching.analysis import Adjusted
from neyman.methods.matching.logit import Logit
from neyman.methods.scores import Predictions
from neyman.options.matching import MatchingOptions, WeightingOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.estimate import bootstrap
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.match import advice_on_overlap, diagnose_adjusted, fit_logit, match, weight
from neyman.tasks.residualize import residualize
from neyman.tasks.response import with_completed_outcome
from neyman.tasks.split import split_folds

Own = TypeVar("Own", bound=WeightingOptions)


def weighted_effect(sample: Sample, options: WeightingOptions) -> Estimation:
    """The average effect of a yes/no treatment, by weighting rows by their inverse propensity."""
    return _adjusted_effect(sample, options, weight)


def matched_effect(sample: Sample, options: MatchingOptions) -> Estimation:
    """The average effect of a yes/no treatment, by matching each row with its nearest in the other arm."""
    return _adjusted_effect(sample, options, match)


def _adjusted_effect(
    sample: Sample, options: Own, adjust: Callable[[Sample, Sequence[Predictions], Logit | None, Own], Adjusted]
) -> Estimation:
    crossed, left_out = [], list[Evidence]()
    if analysis.leaves_rows_out(options):
        sample, notes = counterparts.with_counterparts(sample, on_treated=options.estimand == "att")
        left_out += notes
    sample, missing = with_completed_outcome(sample, options)
    if means := analysis.nuisances(sample, options):
        crossed = residualize(sample, fit_nuisances(sample, means, split_folds(sample, options), options), options)
    logit = fit_logit(sample) if analysis.is_logistic(sample, options) else None
    adjusted = adjust(sample, [one.predictions for one in crossed] or [{}], logit, options)
    some_unmatched = bool(left_out or (adjusted.matches and adjusted.matches.unmatched))
    estimand = estimands.average(analysis.target(options).population, among_matched=some_unmatched)
    effects = bootstrap(adjusted.headline, options)
    return Estimation(estimand, effects, left_out + missing + diagnose_adjusted(sample, crossed, adjusted, options))


def _require_counterparts(sample: Sample, options: WeightingOptions) -> Iterator[Evidence]:
    if not analysis.leaves_rows_out(options):
        on_treated, advice = options.estimand == "att", advice_on_overlap(options)
        yield from counterparts.require_counterparts(sample, options, on_treated=on_treated, advice=advice)


IPW = Method(
    name="ipw",
    options=WeightingOptions,
    roles=Roles(treatment=YES_NO, gaps=WEIGHTED_OUTCOMES),
    supports=USUAL | {Feature.KNOWN_PROPENSITY, Feature.SHUFFLES},
    checks=(analysis.require_estimable_propensity,),
    waivable=(_require_counterparts,),
    body=weighted_effect,
    instead={"treatment": "Use `method: ate` for several, or `plr` for a dose.", "fixed_effects": NO_ABSORPTION},
)
MATCHING = Method(
    name="matching",
    options=MatchingOptions,
    roles=IPW.roles,
    supports=IPW.supports - {Feature.WEIGHTS, Feature.RESAMPLES},
    checks=(analysis.require_matchable, analysis.require_estimable_propensity),
    waivable=IPW.waivable,
    body=matched_effect,
    instead={
        **IPW.instead,
        "weights": "A row's nearest neighbour ignores sampling weights. Use `method: ipw`, `ate` or `att`.",
        "resamples": "Copies of a row change the matches, so the bootstrap is not valid (Abadie and Imbens 2008).",
    },
)
