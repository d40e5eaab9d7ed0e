"""The penalty with the least held-out error, in folds that divide no cluster and no copies of a row."""

import numpy as np

from neyman.methods.lasso.candidates import Background, Candidates
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.solver import solve
from neyman.methods.portable.ties import first_largest
from neyman.sample import Mask, Vector

FOLDS = 5
STEP = 0.85
"""The ratio of each penalty to the one before."""

STEPS = 50


def cross_validated_lasso(candidates: Candidates, target: Vector, rng: np.random.Generator) -> Lasso:
    """The lasso of a cleared target, refitted on all rows at the best penalty."""
    units = candidates.background.units
    fold = rng.permutation(int(units.max()) + 1)[units] % FOLDS
    grid = np.abs(candidates.moments(target)).max(initial=0.0) * STEP ** np.arange(STEPS)
    errors = sum(_path_errors(candidates, target, grid, fold != held) for held in np.unique(fold))
    return Lasso.at(candidates, target, float(grid[first_largest(-np.asarray(errors))]))


def _path_errors(candidates: Candidates, target: Vector, grid: Vector, train: Mask) -> Vector:
    """Held-out squared errors along the grid; infinite once a model uses up half of the training rows."""
    whole = candidates.background
    rows = Background.of(whole.root_weights[train] ** 2, whole.units[train])
    part = Candidates(candidates.names, candidates.columns.compress(train, axis=1), candidates.scales, rows)
    moments, coefficients = part.moments(target[train]), np.zeros(part.p)
    errors = np.full(len(grid), np.inf)
    for step, penalty in enumerate(grid):
        coefficients = solve(part, moments, np.full(part.p, penalty), coefficients)
        selected = np.flatnonzero(coefficients)
        if len(selected) > part.n / 2:
            break
        residual = (target - candidates.combine(selected, coefficients[selected]))[~train]
        errors[step] = residual @ residual
    return errors
