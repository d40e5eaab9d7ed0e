"""Cross-fitting: from the folds' fits to out-of-fold predictions, and from those to an estimate."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from neyman.estimation import Effect
from neyman.methods.features import Features
from neyman.methods.inference import Estimates, Moment, Solution, median, pointwise, solve, with_errors
from neyman.methods.learners import stack
from neyman.methods.learners.recalibration import recalibrated
from neyman.methods.nuisance import Mean
from neyman.methods.panels.fixed_effects import demeaning
from neyman.methods.scores import Predictions
from neyman.methods.splits import Split
from neyman.options.cross_fitting import CrossFitOptions
from neyman.sample import Column, Rows, Sample, Vector

Score = Callable[[Sample, Predictions], Moment]

MOST_CELLS_KEPT = 10_000_000
"""Rows × controls. In a larger sample, what the fits shared is let go, and nothing is recalibrated."""
_features: WeakKeyDictionary[Sample, dict[tuple[Column, ...], Features]] = WeakKeyDictionary()


def features_of(sample: Sample, also: tuple[Column, ...] = ()) -> Features:
    """The sample's controls: one object for as long as the sample lives, so that all its fits share their work."""
    features = Features(sample.controls + sample.unabsorbed + also, sample.n, sample.weights)
    return _features.setdefault(sample, {}).setdefault(also, features)


class FoldFit(NamedTuple):
    name: str
    mean: Mean
    split: Split
    predictions: dict[str, Vector]
    """Of the split's test rows, by candidate."""


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One repeat. Everything but `folds` is by the nuisance's name."""

    folds: Rows
    means: dict[str, Mean]
    predictions: dict[str, Vector]
    candidates: dict[str, dict[str, Vector]]
    weights: dict[str, dict[str, float]]


def assemble(sample: Sample, fits: Sequence[FoldFit], stacked_roles: Collection[str]) -> CrossFit:
    crossed = CrossFit(np.empty(sample.n, dtype=np.intp), {fit.name: fit.mean for fit in fits}, {}, {}, {})
    if _large(sample):
        _features.pop(sample, None)
    for fit in fits:
        rows = fit.split.test_rows
        crossed.folds[rows] = fit.split.fold
        for label, values in fit.predictions.items():
            crossed.candidates.setdefault(fit.name, {}).setdefault(label, np.empty(sample.n))[rows] = values
    for name, mean in crossed.means.items():
        candidates = crossed.candidates[name]
        if sample.unabsorbed:
            within = demeaning(sample)
            candidates.update({label: within(values) for label, values in candidates.items()})
        if mean.role in stacked_roles:
            features = features_of(sample, mean.also)
            crossed.predictions[name], crossed.weights[name] = stack.blend(features, mean, candidates)
        else:
            (crossed.predictions[name],) = candidates.values()
            crossed.weights[name] = dict.fromkeys(candidates, 1.0)
    return crossed


def recalibrate(sample: Sample, crossed: CrossFit, stacked_roles: Collection[str]) -> CrossFit:
    """A large sample needs none, and curves of the controls would bring absorbed effects back."""
    stacked = {name: mean for name, mean in crossed.means.items() if mean.role in stacked_roles}
    if not (stacked and sample.controls) or _large(sample) or sample.fixed_effects:
        return crossed
    units = min((one.codes for one in sample.clusters), key=lambda codes: len(np.unique(codes)), default=sample.units)
    corrected = recalibrated(features_of(sample), stacked, crossed.predictions, units)
    return replace(crossed, predictions=crossed.predictions | corrected)


def _large(sample: Sample) -> bool:
    return sample.n * len(sample.controls) > MOST_CELLS_KEPT


def loss(sample: Sample, mean: Mean, predictions: Vector, rows: Rows | slice = slice(None)) -> float:
    """The weighted mean squared error of the predictions for `rows`, among those that the nuisance is about."""
    weights = sample.w[rows] if mean.where is None else sample.w[rows] * mean.where.values[rows]
    total = weights.sum()
    return float(weights @ (mean.target.values[rows] - predictions) ** 2 / total) if total else np.nan


def constant_loss(sample: Sample, mean: Mean) -> float:
    """That of predicting the target's mean."""
    rows = mean.within(np.arange(sample.n))
    return loss(sample, mean, np.full(sample.n, np.average(mean.target.values[rows], weights=sample.w[rows])))


@dataclass(frozen=True, eq=False)
class Solved:
    """A score solved on each repeat's predictions, with all that it takes to solve another on the same fits."""

    sample: Sample
    crossed: Sequence[CrossFit]
    score: Score
    options: CrossFitOptions
    solutions: list[Solution]
    by_split: list[Estimates]
    estimates: Estimates
    """The median over the splits."""

    @property
    def effects(self) -> list[Effect]:
        """Each with its own interval."""
        return pointwise(self.estimates, self.options.level)

    def with_score(self, score: Score) -> "Solved":
        return solve_repeats(self.sample, self.crossed, score, self.options)


def outcome_residual(sample: Sample, crossed: CrossFit) -> Vector | None:
    """The outcome less its fit in the row's own arm, or less its first fit where that arm has none."""
    fitted = None
    for name, mean in crossed.means.items():
        if mean.target is sample.outcome and name in crossed.predictions:
            values = crossed.predictions[name]
            fitted = values if fitted is None or mean.where is None else np.where(mean.where.values, values, fitted)
    return None if fitted is None else sample.outcome.values - fitted


def solve_repeats(sample: Sample, crossed: Sequence[CrossFit], score: Score, options: CrossFitOptions) -> Solved:
    averaged = options.averaged
    solutions = []
    for one in crossed:
        solution = solve(score(sample, one.predictions), sample.w, one.folds if averaged else None)
        solutions.append(replace(solution, held_out=not sample.fixed_effects, residual=outcome_residual(sample, one)))
    by_split = [with_errors(solution, sample, small_sample=options.small_sample) for solution in solutions]
    return Solved(sample, crossed, score, options, solutions, by_split, median(by_split))
