"""Least squares and logistic regression on rows, with a given ridge penalty or none."""

import numpy as np

from neyman.methods.learners.design import Design
from neyman.methods.learners.gram import grams, inverse
from neyman.methods.portable.sums import dot
from neyman.sample import Vector

MOST_NEWTON_STEPS = 60
LEAST_CURVATURE = 1e-12
LEVELLED_OFF, STILL_MOVING = 1e-7, 0.5
"""A step that gains less than this share of the deviance, yet moves a row's log odds by this much, shows separation."""
TRACE = 1e-6
"""The ridge penalty under separation, for each unit of weight. It leaves a separated row a chance of about 1e-5."""


def probability(log_odds: Vector) -> Vector:
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -700.0))))


def logit(chance: Vector | float) -> Vector:
    """Finite even at 0 and 1."""
    chance = np.clip(chance, 1e-12, 1 - 1e-12)
    return np.log(chance / (1 - chance))


def effective(w: Vector) -> Vector:
    """The weights, scaled to sum to the effective number of rows."""
    return np.asarray(w * w.sum() / dot(w, w))


def deviance(y: Vector, log_odds: Vector, w: Vector) -> float:
    """−2 × the weighted log-likelihood of 0/1 outcomes."""
    against = (1 - 2 * y) * log_odds
    return float(2 * w @ (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))


def least_squares(x: Design, y: Vector, w: Vector, penalty: Vector | float = 0.0) -> Vector:
    """The coefficients b that minimise Σ w(y − xb)² + Σ penalty × b², with a free intercept."""
    level = w @ y / w.sum()
    coefficients = _solve(x, w, w * (y - level), _each(x, penalty), np.zeros(1 + x.p + x.levels))
    coefficients[0] += level
    return coefficients


def logistic(
    x: Design,
    y: Vector,
    w: Vector,
    penalty: Vector | float = 0.0,
    offset: Vector | float = 0.0,
    tolerance: float = 1e-13,
) -> Vector:
    """The coefficients that minimise deviance + Σ penalty × b², by Newton's method with step halving.

    Under separation there is no minimum, and rounding would decide where the coefficients end up. A trace of ridge
    then makes one, with probabilities near 0 and 1.
    """
    penalty = _each(x, penalty)
    coefficients = np.zeros(len(penalty))
    coefficients[0] = logit(np.average(y, weights=w)) - np.average(offset + np.zeros(len(y)), weights=w)
    log_odds = offset + x.times(coefficients)
    loss = first_loss = deviance(y, log_odds, w)
    for _ in range(MOST_NEWTON_STEPS):
        chance = probability(log_odds)
        curvature = w * np.maximum(chance * (1 - chance), LEAST_CURVATURE)
        step = _solve(x, curvature, w * (y - chance), penalty, coefficients)
        change, before = x.times(step), loss
        for size in 0.5 ** np.arange(30):
            trial = coefficients + size * step
            loss = deviance(y, log_odds + size * change, w) + penalty @ trial**2
            if loss <= before * (1 + 1e-12):
                break
        coefficients, log_odds = trial, log_odds + size * change
        if before - loss <= LEVELLED_OFF * first_loss and not penalty.any() and np.abs(change).max() > STILL_MOVING:
            penalty = _each(x, TRACE * np.append(np.full(x.p, w.sum()), x.totals(w)))
            loss += penalty @ coefficients**2
        elif before - loss <= tolerance * first_loss:
            break
    return coefficients


def _each(x: Design, penalty: Vector | float) -> Vector:
    each = np.zeros(1 + x.p + x.levels)
    each[1:] = penalty
    return each


def _solve(x: Design, w: Vector, pull: Vector, penalty: Vector, start: Vector) -> Vector:
    """The step s with (X'WX + penalty)s = X'pull − penalty × start.

    The dense columns are eliminated exactly. What is left, an equation per level, is nearly diagonal, and
    conjugate gradients solve it without ever forming the dummies.
    """
    edge = x.p + 1
    dense_inverse = inverse(grams(x.dense, w)[0], penalty[1:edge])
    shrinkage = penalty * start

    def dense_step(values: Vector, less: Vector | float = 0.0) -> Vector:
        return dense_inverse @ (np.append(values.sum(), values @ x.dense) - less)

    def unexplained(values: Vector, less: Vector | float = 0.0) -> Vector:
        step = dense_step(values, less)
        return x.totals(values - w * (step[0] + x.dense @ step[1:]))

    if not x.levels:
        return dense_step(pull, shrinkage)
    from scipy.sparse.linalg import LinearOperator, cg

    def product(effects: Vector) -> Vector:
        return unexplained(w * x.spread(effects)) + penalty[edge:] * effects

    diagonal = x.totals(w) + penalty[edge:]
    diagonal[diagonal == 0] = 1.0
    shape = (x.levels, x.levels)
    effects, _ = cg(
        LinearOperator(shape, product, dtype=np.float64),
        unexplained(pull, shrinkage[:edge]) - shrinkage[edge:],
        rtol=1e-5 if penalty[edge:].all() else 1e-10,
        atol=1e-11 * float(np.linalg.norm(pull)),
        maxiter=500,
        M=LinearOperator(shape, lambda values: values / diagonal, dtype=np.float64),
    )
    return np.append(dense_step(pull - w * x.spread(effects), shrinkage[:edge]), effects)
