"""The estimates that stand beside the headline: no adjustment, least squares, and each arm's mean outcome."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect
from neyman.evidence.cross_fitting import Arms
from neyman.evidence.general import Comparisons
from neyman.methods.crossfit import Solved
from neyman.methods.features import numeric
from neyman.methods.inference import Estimates, joined, median, pointwise, solve, with_errors
from neyman.methods.inference.contrasts import logarithms, ratios
from neyman.methods.learners import gram
from neyman.methods.scores.doubly_robust import Target, arm_means
from neyman.methods.scores.partially_linear import regression
from neyman.methods.treatments import effects_of, regressors
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Matrix, Sample, matrix

MOST_COLUMNS = 1_000
RUN_ROWS = 4_096


def comparisons(sample: Sample, options: AnalysisOptions) -> Comparisons:
    """Least squares is left out where the controls are too many for it, or leave the treatment no variation."""
    targets = matrix((sample.outcome, *regressors(sample)), sample.n)
    targets = targets - np.average(targets, axis=0, weights=sample.w)
    fits = [("unadjusted", targets, 0)]
    width = sum(len(column.levels) or 1 for column in sample.controls)
    if 0 < width <= min(MOST_COLUMNS, sample.n // 2):
        residuals = _residuals(sample, targets)
        if (residuals.std(axis=0) > 1e-6 * targets.std(axis=0)).all():
            fits.append(("OLS", residuals, width))
    by_estimator = {}
    uninstrumented = replace(sample, instruments=(), assigned=sample.assigned if sample.fixed_effects else ())
    for label, values, controls in fits:
        with suppress(InputError):
            moment = regression(effects_of(*sample.treatments), values[:, 0], values[:, 1:], sample.w)
            solution = replace(solve(moment, sample.w), residual=values[:, 0])
            found = with_errors(solution, uninstrumented, small_sample=options.small_sample)
            if options.small_sample:
                found = replace(found, covariance=found.covariance * sample.n / (sample.n - controls))
            by_estimator[label] = pointwise(found, options.level)
    return Comparisons(by_estimator)


def arms(solved: Solved, target: Target) -> Arms:
    """With the risk ratio for a yes/no outcome. Its interval is symmetric in logarithms."""
    means = solved.with_score(lambda sample, predictions: joined(arm_means(sample, predictions, target)))
    effects, risk_ratios = pointwise(_with_own_skews(means.estimates, solved), solved.options.level), []
    count = len(effects) // 2
    if solved.sample.outcome.binary and all((split.estimate > 0).all() for split in means.by_split):
        by_split = [logarithms(ratios(split, range(count), range(count, 2 * count))) for split in means.by_split]
        for log in pointwise(median(by_split), solved.options.level):
            ratio, low, high = (None if x is None else math.exp(x) for x in (log.estimate, log.ci_low, log.ci_high))
            risk_ratios.append(Effect(log.name, ratio, None, low, high))
    return Arms(effects[:count], effects[count:], risk_ratios)


def _with_own_skews(means: Estimates, solved: Solved) -> Estimates:
    """An arm's mean is skewed as the outcome is. So each takes the part of the effect's skew that has that sign."""
    if (skew := solved.estimates.skew) is None:
        return replace(means, skew=None)
    outcome, both = solved.sample.outcome.values, np.vstack([skew, -skew[:, ::-1]])
    to_the_right = np.mean((outcome - outcome.mean()) ** 3) > 0
    return replace(means, skew=both.clip(min=0) if to_the_right else both.clip(max=0))


def _residuals(sample: Sample, targets: Matrix) -> Matrix:
    """Of least squares on the controls, which are read a run of rows at a time and never held side by side."""
    columns = [part.values for control in sample.controls for part in numeric(control)]
    if not columns:
        return targets
    shifts = np.array([values[0] for values in columns])[:, None]  # exact for a constant, and for timestamps
    runs = [slice(start, start + RUN_ROWS) for start in range(0, sample.n, RUN_ROWS)]
    sums = np.zeros((len(columns) + 1 + targets.shape[1],) * 2)
    for rows in runs:
        lines = np.vstack([np.ones(len(targets[rows])), *(values[rows] for values in columns), targets[rows].T])
        lines[1 : len(columns) + 1] -= shifts
        if sample.weights:
            lines *= np.sqrt(sample.w[rows])
        sums += lines @ lines.T
    size = len(columns) + 1
    coefficients = gram.inverse(sums[:size, :size]) @ sums[:size, size:]
    residuals = targets.copy(order="F")
    for rows in runs:
        x = (np.array([values[rows] for values in columns]) - shifts).T
        residuals[rows] -= coefficients[0] + x @ coefficients[1:]
    return residuals
