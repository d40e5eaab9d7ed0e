"""Which nuisances matching and weighting need, and which errors are valid with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.cross_fitting import Balance, Estimators, Matches
from neyman.evidence.general import RowTable, Withheld
from neyman.methods.diagnostics import balance
from neyman.methods.features import numeric
from neyman.methods.inference import Estimates, infer_splits, median, pointwise
from neyman.methods.matching import estimator, weighting
from neyman.methods.matching.estimator import Matching
from neyman.methods.matching.logit import Logit, require_enough_rows
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, doubly_robust, propensity
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.options.learners import Linear
from neyman.options.matching import MatchingOptions, WeightingOptions
from neyman.sample import Matrix, Sample, Vector, matrix

UNTREATED, TREATED = "outcome if untreated", "outcome if treated"
POOR_BALANCE = 0.25
LEARNED = Withheld("learned_propensity")


def is_logistic(sample: Sample, options: WeightingOptions) -> bool:
    return sample.propensity is None and (isinstance(options.learner.treatment, Linear) or not sample.controls)


def is_corrected(sample: Sample, options: WeightingOptions) -> bool:
    if options.bias_correction != "auto":
        return options.bias_correction
    if isinstance(options, MatchingOptions) and (options.match_on == "controls" or sample.clusters):
        return True
    return sample.propensity is None and not is_logistic(sample, options)


def target(options: WeightingOptions) -> Target:
    return Target("treated" if options.estimand == "att" else "all", options.clip)


def require_estimable_propensity(sample: Sample, options: WeightingOptions) -> None:
    if is_logistic(sample, options):
        require_enough_rows(sample)


def require_matchable(sample: Sample, options: MatchingOptions) -> None:
    if sample.clusters and not is_corrected(sample, options):
        raise InputError("Abadie-Imbens errors assume independent rows. With `cluster`, use `bias_correction: true`.")
    if options.match_on == "controls" and not sample.controls:
        raise InputError("`match_on: controls` needs some controls.")
    untreated, treated = np.bincount(sample.treatments[0].codes)
    if (pool := untreated if options.estimand == "att" else min(untreated, treated)) < options.neighbours:
        raise InputError(f"neighbours: {options.neighbours} were asked for, but an arm has only {pool} rows.")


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
    matchings = [estimator.match(sample, _variables(sample, chance, options), options) for chance in distinct]
    if is_corrected(sample, options):
        moments = (
            estimator.corrected(sample, matching, one[UNTREATED], one.get(TREATED, one[UNTREATED]))
            for matching, one in zip(cycle(matchings), fitted)
        )
        found["matching, bias-corrected"] = infer_splits(moments, sample, small_sample=options.small_sample)
    estimated = logit if options.small_sample and options.match_on == "propensity" else None
    plain = median([estimator.uncorrected(sample, one, estimated, options) for one in matchings])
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


def _variables(sample: Sample, chance: Vector, options: MatchingOptions) -> Matrix:
    if options.match_on == "propensity":
        return chance[:, None]
    x = matrix((part for column in sample.controls for part in numeric(column, all_levels=True)), sample.n)
    return np.asarray((x - x[0]) / np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1.0))


def _counted(matching: Matching, options: MatchingOptions) -> Matches:
    sizes = np.concatenate([matches.sizes for matches in matching.matches.values()])
    distinct = int(np.count_nonzero(matching.usage()))
    return Matches(options.match_on, len(sizes), int((sizes == 0).sum()), int(sizes.sum()), distinct)
