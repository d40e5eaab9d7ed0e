"""The lasso, solved to convergence: minimise ‖y − Xb‖²/2n + Σ penaltyⱼ|bⱼ|.

The target enters through its moments X'y/n alone. Coordinate descent runs on a working set, which grows until
no column outside it violates the optimality conditions. Descent crawls when columns are nearly collinear, so
Newton steps on the current signs finish the job.
"""

import numpy as np

from neyman.methods.lasso.candidates import Candidates
from neyman.methods.lasso.descent import on_moments
from neyman.methods.portable.ties import descending, first_largest
from neyman.sample import Matrix, Vector

TOLERANCE = 1e-11
"""Relative to the largest moment, so that it has no units."""

SWEEPS = 40
ROUNDS = 200
RIDGE = 1e-11
"""Keeps a Newton step finite along collinear columns, where it then runs until a coefficient reaches 0."""


def solve(candidates: Candidates, moments: Vector, penalties: Vector, start: Vector | None = None) -> Vector:
    """The coefficients. An infinite penalty bars a column, provided that it starts at 0."""
    b = np.zeros(candidates.p) if start is None else start.copy()
    small = TOLERANCE * float(np.abs(moments).max(initial=0.0))
    if candidates.whole_gram is not None:
        _minimise(candidates.whole_gram, moments, penalties, b, small)
        return b
    working = np.flatnonzero(b)
    while True:
        part = b[working]
        _minimise(candidates.gram(working), moments[working], penalties[working], part, small)
        b[working] = part
        explained = candidates.moments(candidates.combine(working, part)) if part.any() else 0.0
        excess = np.abs(moments - explained) - penalties
        excess[working] = 0.0
        if not len(violators := np.flatnonzero(excess > small)):
            return b
        worst = violators[descending(excess[violators])[: max(100, len(working))]]
        working = np.union1d(working, worst)


def _minimise(gram: Matrix, moments: Vector, penalties: Vector, b: Vector, small: float) -> None:
    for _ in range(ROUNDS):
        active = np.flatnonzero(b)
        gradient = moments - b[active] @ gram[active]
        if on_moments(gram, gradient, b, penalties, 0.0, small**2, SWEEPS):
            break
        _newton(gram, moments, penalties, b)
    b[np.abs(b) <= 100 * small] = 0.0


def _newton(gram: Matrix, moments: Vector, penalties: Vector, b: Vector) -> None:
    """Move to the minimum given the signs, dropping each coefficient that reaches 0 on the way."""
    while len(active := np.flatnonzero(b)):
        block, current = gram[active[:, None], active], b[active]
        slope = moments[active] - block @ current - penalties[active] * np.sign(current)
        step = np.linalg.solve(block + RIDGE * np.eye(len(active)), slope)
        shrinkage = -step / current
        first = first_largest(shrinkage)
        if shrinkage[first] <= 1.0:
            b[active] = current + step
            return
        b[active] = current + step / shrinkage[first]
        b[active[first]] = 0.0
