"""Which of the stack's candidates are worth fitting on every fold, judged by how they did on the first.

An orthogonal score's bias, in standard errors, is at most about √n times the nuisances' excess squared error as a
share of their noise. So a costly candidate stays only if it lowers that share by more than chance would, and by
enough to matter at this n.
"""

from collections.abc import Mapping

import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners.regression import effective
from neyman.methods.nuisance import Problem
from neyman.methods.portable.ties import first_largest
from neyman.sample import Vector

MOST_ROWS_UNRACED = 2_000
FEWEST_TO_JUDGE = 100
"""Held-out rows, and for a 0/1 target a quarter as many of its rarer value. With fewer, every candidate stays."""
CHEAP = ("linear", "ridge", "lasso")
SHORTLISTED = ("additive", "splines")
"""After the first fold, these search only the columns that either of them found there."""
LEAST_EVIDENCE = 1.0
"""A χ² on the held-out rows."""
LEAST_BIAS = 0.05
"""In standard errors."""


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
    needed = max(LEAST_EVIDENCE, LEAST_BIAS * w.sum() / np.sqrt(features.n))
    while left:
        losses = np.array([_mixed_loss([errors[one] for one in (*kept, label)]) for label in left])
        best = first_largest(-losses)
        is_first = all(label in CHEAP for label in kept)
        if (
            not is_first
            and w.sum() * (_mixed_loss([errors[one] for one in kept]) - losses[best]) <= needed * losses[best]
        ):
            break
        kept.append(left.pop(best))
    return [label for label in predictions if label in kept]


def _mixed_loss(errors: list[Vector]) -> float:
    """The least squared error of any weighted mean of the candidates.

    With E for the errors' products, that is the least b'Eb on the simplex. Minimising b'Eb + s(Σb − 1)² over b ≥ 0
    gives a multiple of the same b.
    """
    from scipy.optimize import nnls

    lines = np.array(errors)
    size = np.linalg.norm(lines[0]) or 1.0
    triangle = np.linalg.qr(lines.T / size, mode="r")
    weights = nnls(np.vstack([triangle, np.ones(len(lines))]), np.append(np.zeros(len(triangle)), 1.0))[0]
    return float(np.sum((weights @ lines / weights.sum()) ** 2))
