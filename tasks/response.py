"""Weight for missing outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.missing_outcomes import MissingOutcomes
from neyman.methods.crossfit import CrossFit
from neyman.methods.learners import require_learnable
from neyman.methods.nuisance import Mean
from neyman.methods.scores import doubly_robust, response
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.scores.response import Response
from neyman.methods.splits import Split
from neyman.methods.treatments import assignments
from neyman.options.cross_fitting import CrossFitOptions
from neyman.sample import Column, Sample, as_tuple
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.split import split_folds
from neyman.tasks.step import step


def fit_with_response(
    sample: Sample, known: Column, means: Mapping[str, Mean], splits: Sequence[Split], options: CrossFitOptions
) -> tuple[list[CrossFit], MissingOutcomes]:
    """Cross-fit `means`, which include the outcome in every arm, and complete the outcome from those same fits."""
    responding = Response(known, _outcome_by_arm(sample))
    fits = fit_nuisances(sample, responding.nuisances(means), splits, options)
    return complete_outcome(sample, responding, residualize(sample, fits, options))


def with_completed_outcome(sample: Sample, options: CrossFitOptions) -> tuple[Sample, list[Evidence]]:
    """For a method that does not fit the outcome in each arm: the sample with Y* as its outcome, if any is missing."""
    if not sample.outcome.has_gaps:
        return sample, []
    sample, known = response.filled(sample)
    splits = split_folds(sample, options, repeats=1)
    if sample.outcome.binary:
        _require_regressor(sample, options)
    (crossed,), found = fit_with_response(sample, known, _outcome_by_arm(sample), splits, options)
    return replace(sample, outcome=replace(sample.outcome, values=crossed.predictions[response.COMPLETED])), [found]


@step("complete outcome")
def complete_outcome(
    sample: Sample, responding: Response, crossed: Sequence[CrossFit]
) -> tuple[list[CrossFit], MissingOutcomes]:
    completed = []
    for one in crossed:
        added = responding.completing(sample, one.predictions)
        candidates = {name: dict[str, np.ndarray]() for name in added} | one.candidates
        completed.append(replace(one, predictions=one.predictions | added, candidates=candidates))
    missing, least = int(np.sum(responding.known.values == 0)), responding.own_chance(completed[0].predictions).min()
    return completed, MissingOutcomes(sample.outcome.name, missing, sample.n, float(least), sample.outcome.binary)


def _require_regressor(sample: Sample, options: CrossFitOptions) -> None:
    """Y* is always an amount. A learner that fails the outcome as it is gets its own refusal."""
    learner, weighted = options.learner.outcome, sample.weights is not None
    require_learnable(Mean(sample.outcome, "outcome"), [], learner, weighted=weighted)
    amount = replace(sample.outcome, values=sample.outcome.values / 2)
    try:
        require_learnable(Mean(amount, "outcome"), [], learner, weighted=weighted)
    except InputError:
        raise InputError(
            f"learner: Weighting for the missing '{amount.name}' makes it an amount, which a classifier cannot learn. "
            "Give the outcome a regressor, or use `method: ate` or `att`, or `missing: drop`."
        ) from None


def _outcome_by_arm(sample: Sample) -> dict[str, Mean]:
    """A dose has no arms, and is one more column to condition on, as a mediator is."""
    if not (sample.treatments[0].levels or sample.treatments[0].binary):
        return {"outcome where known": Mean(sample.outcome, "outcome", also=sample.treatments)}
    means = doubly_robust.outcomes(sample, assignments(sample)[0], Target())
    if sample.mediator is None:
        return means
    return {name: replace(mean, also=as_tuple(sample.mediator)) for name, mean in means.items()}
