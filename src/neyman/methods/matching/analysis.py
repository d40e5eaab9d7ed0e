"""Which nuisances matching and weighting need, and which errors are valid with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pandas as pd

from neyman.errors import InputError, suggest
from neyman.estimation import Evidence
from neyman.evidence.cross_fitting import Balance, Estimators, Matches
from neyman.evidence.general import RowTable, Withheld
from neyman.methods.diagnostics import balance
from neyman.methods.inference import Estimates, Moment, infer, infer_splits, median, pointwise
from neyman.methods.matching import estimator, space, weighting
from neyman.methods.matching.estimator import Matching
from neyman.methods.matching.logit import Logit, require_enough_rows
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, doubly_robust, propensity
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.options.learners import Linear
from neyman.options.matching import MatchingOptions, WeightingOptions
from neyman.sample import Sample, Vector

UNTREATED, TREATED = "outcome if untreated", "outcome if treated"
POOR_BALANCE, FEWEST_MATCHED = 0.25, 10
LEARNED = Withheld("learned_propensity")

FEW_DIMENSIONS, MOST_ROWS_IN_MANY_DIMENSIONS = 6, 200_000


def is_logistic(sample: Sample, options: WeightingOptions) -> bool:
    return sample.propensity is None and (isinstance(options.learner.treatment, Linear) or not sample.controls)


def is_corrected(sample: Sample, options: WeightingOptions) -> bool:
    if options.bias_correction != "auto":
        return options.bias_correction
    if isinstance(options, MatchingOptions) and (sample.clusters or _matches_loosely(options)):
        return True
    return sample.propensity is None and not is_logistic(sample, options)


def _matches_loosely(options: MatchingOptions) -> bool:
    """Whether the gaps between matches can leave a bias as large as the error, however many rows there are."""
    return options.match_on != "propensity" or bool(options.exact) or not options.replacement


def leaves_rows_out(options: WeightingOptions) -> bool:
    """Whether the effect is for the rows that find a match."""
    return isinstance(options, MatchingOptions) and bool(options.caliper or options.exact)


def target(options: WeightingOptions) -> Target:
    return Target("treated" if options.estimand == "att" else "all", options.clip)


def require_estimable_propensity(sample: Sample, options: WeightingOptions) -> None:
    if is_logistic(sample, options):
        require_enough_rows(sample)


def require_matchable(sample: Sample, options: MatchingOptions) -> None:
    if sample.clusters and not is_corrected(sample, options):
        raise InputError("Abadie-Imbens errors assume independent rows. With `cluster`, use `bias_correction: true`.")
    if options.match_on != "propensity" and not sample.controls:
        raise InputError(f"`match_on: {options.match_on}` needs some controls.")
    untreated, treated = np.bincount(sample.treatments[0].codes)
    if (pool := untreated if options.estimand == "att" else min(untreated, treated)) < options.neighbours:
        raise InputError(f"neighbours: {options.neighbours} were asked for, but an arm has only {pool} rows.")
    if not (options.replacement or options.caliper) and untreated < options.neighbours * treated:
        raise InputError(
            f"replacement: {treated:,} treated rows need {options.neighbours * treated:,} matches, but only "
            f"{untreated:,} rows are untreated. Match with replacement, or give a `caliper`."
        )
    if options.exact:
        _require_shared_strata(sample, options)
    elif options.match_on != "propensity" and sample.n > MOST_ROWS_IN_MANY_DIMENSIONS:
        _require_few_dimensions(sample, options)


def _require_few_dimensions(sample: Sample, options: MatchingOptions) -> None:
    """In many dimensions an exact search compares nearly every pair of rows."""
    count = sum(not (column.levels or column.two_valued) for column in sample.controls)
    if count > FEW_DIMENSIONS:
        raise InputError(
            f"match_on: Matching on {count} numeric controls is limited to {MOST_ROWS_IN_MANY_DIMENSIONS:,} rows, and "
            f"there are {sample.n:,}. Match on the propensity or on up to {FEW_DIMENSIONS}, or use `method: att`."
        )


def _require_shared_strata(sample: Sample, options: MatchingOptions) -> None:
    controls = [column.name for column in sample.controls]
    if strangers := [name for name in options.exact if name not in controls]:
        raise InputError(f"exact: '{strangers[0]}' is not one of the controls. {suggest(strangers[0], controls)}")
    strata, treated = space.strata(sample, options.exact), sample.treatments[0].values == 1
    if (shared := np.count_nonzero(np.isin(strata[treated], strata[~treated]))) < min(FEWEST_MATCHED, treated.sum()):
        raise InputError(
            f"exact: Only {shared} treated rows equal an untreated one in {', '.join(map(repr, options.exact))}. "
            "Name fewer controls, or group a number's values with `define`."
        )


def nuisances(sample: Sample, options: WeightingOptions) -> dict[str, Mean]:
    """Those that are cross-fitted. A logistic propensity is fitted on all rows instead."""
    assignment = assignments(sample)[0]
    means = doubly_robust.outcomes(sample, assignment, target(options)) if is_corrected(sample, options) else {}
    return means | ({} if is_logistic(sample, options) else propensity.nuisances(sample, assignment))


@dataclass(frozen=True, eq=False)
class Adjusted:
    estimates: dict[str, Estimates]
    """By estimator, the headline first."""
    chance: Vector
    weights: Vector
    """What each row counts for in its arm's mean, in the first split."""
    matches: Matches | None = None

    @property
    def headline(self) -> Estimates:
        return next(iter(self.estimates.values()))


def weight(sample: Sample, fitted: Sequence[Predictions], logit: Logit | None, options: WeightingOptions) -> Adjusted:
    """`fitted` has an entry for each split."""
    chances, found = _chances(sample, fitted, logit), {}
    if is_corrected(sample, options):
        splits = ({**one, "propensity": chance} for one, chance in zip(fitted, chances, strict=True))
        moments = (doubly_robust.moment(sample, predictions, target(options)) for predictions in splits)
        found["weighting, bias-corrected"] = infer_splits(moments, sample, small_sample=options.small_sample)
    moments = (weighting.moment(sample, chance, logit, options) for chance in chances)
    plain = infer_splits(moments, sample, small_sample=options.small_sample)
    found["weighting"] = plain if logit or sample.propensity else replace(plain, withheld=LEARNED)
    return Adjusted(found, chances[0], weighting.weights(sample, chances[0], options)[0])


def match(sample: Sample, fitted: Sequence[Predictions], logit: Logit | None, options: MatchingOptions) -> Adjusted:
    """With the weighting estimators beside it. Matching on anything but a learned propensity is done once."""
    chances, found = _chances(sample, fitted, logit), {}
    on_learned = options.match_on == "propensity" and not (logit or sample.propensity)
    distinct = chances if on_learned else chances[:1]
    matchings = [estimator.match(sample, chance, options) for chance in distinct]
    if is_corrected(sample, options):
        moments = (_corrected(sample, matching, one, options) for matching, one in zip(cycle(matchings), fitted))
        found["matching, bias-corrected"] = infer_splits(moments, sample, small_sample=options.small_sample)
    plain = median([_uncorrected(sample, one, logit, options) for one in matchings])
    if options.small_sample:  # its degrees of freedom and skew are those of the same weights on the outcomes
        means = (np.full(sample.n, np.nanmean(sample.outcome.values[rows])) for rows in matchings[0].arms)
        linear = infer_splits([estimator.corrected(sample, matchings[0], *means)], sample, small_sample=True)
        plain = replace(plain, df=min(plain.df, linear.df), effective_df=linear.effective_df, skew=linear.skew)
    found["matching"] = replace(plain, withheld=LEARNED) if on_learned or sample.clusters else plain
    found |= weight(sample, fitted, logit, options).estimates
    return Adjusted(found, chances[0], matchings[0].counted + matchings[0].usage(), _counted(matchings[0], options))


def evidence(sample: Sample, adjusted: Adjusted, options: WeightingOptions) -> Iterator[Evidence]:
    if adjusted.headline.withheld:
        yield adjusted.headline.withheld
    effects = {label: pointwise(found, options.level)[0] for label, found in adjusted.estimates.items()}
    yield Estimators(effects, sample.n, int(weighting.weights(sample, adjusted.chance, options)[2].sum()))
    columns = {"propensity": adjusted.chance, "weight": adjusted.weights}
    yield RowTable("weights", pd.DataFrame(columns, index=sample.rows))
    if adjusted.matches:
        yield adjusted.matches
    gaps = balance.of_weights(sample, adjusted.weights)
    yield Balance(gaps, "matching" if adjusted.matches else "weighting", POOR_BALANCE)


def _chances(sample: Sample, fitted: Sequence[Predictions], logit: Logit | None) -> list[Vector]:
    if sample.propensity:
        return [sample.propensity.values for _ in fitted]
    return [logit.chance if logit else predictions["propensity"] for predictions in fitted]


def _corrected(sample: Sample, matching: Matching, fitted: Predictions, options: MatchingOptions) -> Moment:
    """Matched sets cut across clusters, so with clusters each row keeps its own part of the score."""
    if options.replacement or sample.clusters:
        return estimator.corrected(sample, matching, fitted[UNTREATED], fitted.get(TREATED, fitted[UNTREATED]))
    return estimator.by_matched_set(sample, matching, fitted[UNTREATED])


def _uncorrected(sample: Sample, matching: Matching, logit: Logit | None, options: MatchingOptions) -> Estimates:
    if options.replacement:
        estimated = logit if options.small_sample and options.match_on == "propensity" else None
        return estimator.uncorrected(sample, matching, estimated, options)
    found = infer(estimator.by_matched_set(sample, matching), sample, small_sample=False)
    if not options.small_sample:
        return found
    sets = int(matching.counted.sum())
    return replace(found, covariance=found.covariance * sets / (sets - 1), df=sets - 1)


def _counted(matching: Matching, options: MatchingOptions) -> Matches:
    sizes = np.concatenate([matches.sizes for matches in matching.matches.values()])
    distinct = int(np.count_nonzero(matching.usage()))
    return Matches(len(sizes), int((sizes == 0).sum()), int(sizes.sum()), distinct)
