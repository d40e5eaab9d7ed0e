"""What `learner: auto` means: short-stacking (Ahrens, Hansen, Schaffer and Wiemann 2025).

Every candidate is cross-fitted on its own, and one set of non-negative weights is fitted to the pooled
out-of-fold predictions. This module imports no learner, so a fully cached run stays light.
"""

from itertools import product

import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners.design import with_levels
from neyman.methods.learners.regression import effective, logistic, logit, probability
from neyman.methods.nuisance import Mean
from neyman.options.learners import Additive, Boosting, BuiltIn, Forest, Lasso, Linear, Network, Ridge, Splines
from neyman.sample import Matrix, Rows, Vector

FEWEST_ROWS_FOR_CURVES = 50
MOST_ROWS_FOR_FOREST = 2000
MOST_RIDGE_RANK = 3000
PULL_TO_ONE = 10.0
"""The precision of a prior that the weights sum to 1, for when the rows say little."""


def candidates(features: Features) -> dict[str, BuiltIn]:
    """The learners worth stacking for this many rows and columns, by name."""
    n, p = features.n, sum(max(1, len(column.levels) - 1) for column in features.columns)
    if not p:
        return {"linear": Linear()}
    chosen: list[BuiltIn] = []
    if n >= 10 * p:
        chosen.append(Linear())
    if n < 100 * p and min(n, len(features.columns)) <= MOST_RIDGE_RANK:
        chosen.append(Ridge())
    chosen.append(Lasso())
    if n >= FEWEST_ROWS_FOR_CURVES:
        trees = Forest(trees=40) if n <= MOST_ROWS_FOR_FOREST else Boosting()
        chosen += [Additive(), Splines(), Network(), trees]
    return {learner.kind: learner for learner in chosen}


def repeats(n: int) -> int:
    """How many times to split. The split's share in the estimate's variance falls as the rows grow."""
    return 3 if n < 500 else 2 if n < 10_000 else 1


def blend(features: Features, mean: Mean, predictions: dict[str, Vector]) -> tuple[Vector, dict[str, float]]:
    """The stacked prediction on every row, and each candidate's share in it.

    The weights need not sum to 1, so they undo shrinkage that the candidates have in common. Probabilities are
    mixed in the weights' proportions, and then calibrated.
    """
    rows = mean.within(np.arange(features.n))
    lines, y, w = np.array(list(predictions.values())), mean.target.values[rows], features.w[rows]
    if len(lines) == 1 or np.ptp(y) == 0:
        return lines.mean(axis=0), dict.fromkeys(predictions, 1 / len(lines))
    w = effective(w)
    level, centres = np.average(y, weights=w), np.average(lines[:, rows], axis=1, weights=w)
    about = lines - centres[:, None]
    weights = _weights(about[:, rows], y - level, w)
    shares = weights / weights.sum()
    stacked = _calibrated(shares @ lines, rows, y, w) if mean.target.binary else level + weights @ about
    return stacked, dict(zip(predictions, shares.tolist(), strict=True))


def _weights(lines: Matrix, y: Vector, w: Vector) -> Vector:
    """Minimise Σw(y − b'lines)²/σ² + |b|² + PULL_TO_ONE × (Σb − 1)² over b ≥ 0, with σ² the least error."""
    noise = max(((y - lines) ** 2 @ w).min(), 1e-12 * (w @ y**2)) / w.sum()
    gram = (lines * w) @ lines.T / noise + PULL_TO_ONE
    gram += np.diag(1 + 1e-12 * np.diag(gram))
    return non_negative(gram, lines @ (w * y) / noise + PULL_TO_ONE)


def non_negative(gram: Matrix, cross: Vector) -> Vector:
    """Minimise b'Gb − 2b'c over b ≥ 0.

    The optimum solves the normal equations on its own support, and there are few enough supports to try all.
    """
    count = len(cross)
    supports = np.array(list(product((1.0, 0.0), repeat=count))[:-1])
    systems = np.where(supports[:, :, None] * supports[:, None, :], gram, np.eye(count))
    solutions = np.linalg.solve(systems, (supports * cross)[:, :, None])[:, :, 0]
    solutions = solutions[(solutions >= 0).all(axis=1)]
    if not len(solutions):  # every candidate points the wrong way: take a trace of each
        return np.full(count, 1e-12)
    return np.asarray(solutions[(solutions @ cross).argmax()])


def _calibrated(chance: Vector, rows: Rows, y: Vector, w: Vector) -> Vector:
    """Platt's (1999) logistic regression on the log odds, with a standard normal prior on its slope less 1."""
    log_odds = logit(chance.clip(1e-6, 1 - 1e-6))
    x = with_levels(log_odds[:, None], ())
    return probability(log_odds + x.times(logistic(x.take(rows), y, w, 1.0, log_odds[rows])))
