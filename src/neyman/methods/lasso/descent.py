"""Coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010), on moments or on rows.

Both minimise half the mean loss + Σ (l1 |b| + l2 b²/2), and stop when no coordinate's move is worth more than
`tolerance`, as a mean squared change in the fit.
"""

from functools import partial

import numpy as np

from neyman.methods.portable import compiled
from neyman.methods.portable.ties import TOLERANCE
from neyman.sample import Matrix, Rows, Vector

MOST_SWEEPS = 1000
kernel = partial(compiled.kernel, fastmath={"reassoc", "contract"})


@kernel
def _best(pull: float, curvature: float, l1: float, l2: float) -> float:
    """The b that minimises (curvature + l2) b²/2 − pull × b + l1 |b|.

    The pull on a copy of a column in the model is l1 itself, and rounding must not let the copy in.
    """
    if abs(pull) <= l1 * (1 + TOLERANCE) or curvature <= 1e-12:
        return 0.0
    return (pull - l1 if pull > 0 else pull + l1) / (curvature + l2)


@kernel
def on_moments(
    covariance: Matrix, gradient: Vector, slopes: Vector, l1: Vector, l2: float, tolerance: float, sweeps: int
) -> bool:
    """Update `slopes` and `gradient`, the columns' covariance with the residual. Return whether they settled."""
    for _ in range(sweeps):
        largest = 0.0
        for j in range(len(slopes)):
            variance = covariance[j, j]
            move = _best(gradient[j] + variance * slopes[j], variance, l1[j], l2) - slopes[j]
            if move != 0.0:
                slopes[j] += move
                largest = max(largest, variance * move * move)
                for k in range(len(slopes)):
                    gradient[k] -= move * covariance[j, k]
        if largest <= tolerance:
            return True
    return False


@kernel
def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def held_out_error(
    covariances: Matrix,
    gradients: Matrix,
    slopes: Matrix,
    means: Matrix,
    held: Matrix,
    l1: float,
    l2: float,
    tolerance: float,
) -> float:
    """Move each inner fit to this penalty, and sum their squared errors on the moment matrices `held`."""
    error, contrast, each = 0.0, np.empty(held.shape[1]), np.full(slopes.shape[1], l1)
    for k in range(len(held)):
        on_moments(covariances[k], gradients[k], slopes[k], each, l2, tolerance, MOST_SWEEPS)
        contrast[0], contrast[-1] = means[k, -1] - _dot(slopes[k], means[k]), -1.0
        for j in range(slopes.shape[1]):
            contrast[j + 1] = slopes[k, j]
        for j in range(len(contrast)):
            if contrast[j] != 0.0:
                error += contrast[j] * _dot(held[k, j], contrast)
    return error


@kernel
def on_rows(columns: Matrix, w: Vector, pull: Vector, slopes: Vector, l1: float, l2: float, tolerance: float) -> float:
    """Update `slopes` and `pull`, the weighted residual, in place, and return the move in the intercept.

    `columns` has a line per column. Each is centred as it is used, so the intercept is always at its best.
    """
    p, n = columns.shape
    means, variances = np.zeros(p), np.zeros(p)
    mass = shift = 0.0
    for i in range(n):
        mass += w[i]
        shift += pull[i]
    shift /= mass
    for i in range(n):
        pull[i] -= shift * w[i]
    for j in range(p):
        mean, variance = _dot(columns[j], w) / mass, 0.0
        for i in range(n):
            variance += w[i] * (columns[j, i] - mean) ** 2
        means[j], variances[j] = mean, variance
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for j in range(p):
            move = _best(_dot(columns[j], pull) + variances[j] * slopes[j], variances[j], l1, l2) - slopes[j]
            if move != 0.0:
                mean = means[j]
                slopes[j] += move
                shift -= move * mean
                largest = max(largest, variances[j] * move * move)
                for i in range(n):
                    pull[i] -= move * w[i] * (columns[j, i] - mean)
        if largest <= tolerance:
            break
    return shift


@kernel
def on_levels(codes: Rows, w: Vector, pull: Vector, effects: Vector, scale: Vector, l1: float, l2: float) -> None:
    """One update of all the levels of a category, whose dummies have standard deviations `scale`."""
    mass, moves = np.zeros(len(effects)), np.zeros(len(effects))
    for i in range(len(codes)):
        mass[codes[i]] += w[i]
        moves[codes[i]] += pull[i]
    for j in range(len(effects)):
        if mass[j] > 0:
            best = _best(moves[j] + mass[j] * effects[j], mass[j], l1 * scale[j], l2 * scale[j] ** 2)
            moves[j], effects[j] = best - effects[j], best
    for i in range(len(codes)):
        pull[i] -= w[i] * moves[codes[i]]
