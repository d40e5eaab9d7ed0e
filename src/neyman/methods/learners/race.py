"""Which of the stack's candidates are worth fitting on every fold, judged by how they did on the first.

Where two candidates' errors are independent, the weight of one in their best mixture is the share of the other's
excess error that it removes. So a costly candidate stays if it earns a fair weight, and by more than chance.
"""

from collections.abc import Mapping

import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners.regression import effective
from neyman.methods.learners.stack import non_negative
from neyman.methods.nuisance import Problem
from neyman.methods.portable.ties import TOLERANCE, first_largest
from neyman.sample import Vector

MOST_ROWS_UNRACED = 2_000
FEWEST_TO_JUDGE = 100
"""Held-out rows, and for a 0/1 target a quarter as many of its rarer value. With fewer, every candidate stays."""
CHEAP = ("linear", "ridge", "lasso")
SHORTLISTED = ("additive", "splines")
"""After the first fold, these search only the columns that either of them found there."""
LEAST_EVIDENCE = 1.0
"""A χ² on the held-out rows."""
LEAST_WEIGHT = 0.15


def survivors(features: Features, problem: Problem, predictions: Mapping[str, Vector]) -> list[str]:
    """The cheap candidates, the best costly one, and those that add to them, in the order given."""
    own = np.isin(problem.test, problem.mean.within(problem.test))
    y, w = problem.y[problem.test[own]], features.w[problem.test[own]]
    if len(y) < FEWEST_TO_JUDGE or (problem.binary and min(y.sum(), (1 - y).sum()) < FEWEST_TO_JUDGE / 4):
        return list(predictions)
    w = effective(w)
    errors = {label: np.sqrt(w) * (y - values[own]) for label, values in predictions.items()}
    left = [label for label in errors if label not in CHEAP]
    kept = [label for label in errors if label in CHEAP]
    while left:
        mixtures = [_mixture([errors[one] for one in (*kept, label)]) for label in left]
        best = first_largest(-np.array([loss for loss, _ in mixtures]))
        (loss, weights), label = mixtures[best], left.pop(best)
        evidence = w.sum() * (_mixture([errors[one] for one in kept])[0] - loss)
        if all(one in CHEAP for one in kept) or (weights[-1] > LEAST_WEIGHT and evidence > LEAST_EVIDENCE * loss):
            kept.append(label)
    return [label for label in predictions if label in kept]


def _mixture(errors: list[Vector]) -> tuple[float, Vector]:
    """The least squared error of any weighted mean of the candidates, and its weights.

    With E for the errors' products, that is the least b'Eb on the simplex. Minimising b'Eb + s(Σb − 1)² over b ≥ 0
    gives a multiple of the same b.
    """
    lines = np.array(errors)
    products = lines @ lines.T
    products /= products.max() or 1.0
    weights = non_negative(products + 1 + TOLERANCE * np.eye(len(lines)), np.ones(len(lines)))
    weights /= weights.sum()
    return float(np.sum((weights @ lines) ** 2)), weights
