"""The Bayesian lasso, by the Gibbs sampler of Park and Casella (2008).

On columns of unit length, βⱼ is Laplace with scale σ/λ, p(σ²) ∝ 1/σ², and λ² is Gamma(1, 1.78), as in the paper.
The intervals are credible ones: they cover on average over that prior, not for each β.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from neyman.estimation import Effect
from neyman.methods.selection.setting import Setting
from neyman.options.lasso import PostSelectionOptions
from neyman.sample import Matrix, Vector

BURN_IN = 200
DRAWS = 1_000
SHAPE, RATE = 1.0, 1.78


def bayesian_lasso(setting: Setting, options: PostSelectionOptions) -> list[Effect]:
    """Each control's posterior median, standard deviation and equal-tailed interval."""
    controls = setting.controls
    varying = np.flatnonzero(controls.columns.any(axis=1))
    size = np.sqrt(setting.outcome @ setting.outcome / controls.n)
    moments = controls.moments(setting.outcome / size)[varying] * np.sqrt(controls.n)
    rng = np.random.default_rng(options.seed)
    draws = _sample(controls.gram(varying), moments, controls.n, setting.background.freedom, rng)
    draws *= size / np.sqrt(controls.n) / controls.scales[varying]
    middle, low, high = np.quantile(draws, [0.5, (1 - options.level) / 2, (1 + options.level) / 2], axis=0)
    rows = np.column_stack([middle, draws.std(axis=0), low, high]).tolist()
    return [Effect(name, *row) for name, row in zip(controls.named(varying), rows, strict=True)]


def _sample(gram: Matrix, moments: Vector, total: float, freedom: int, rng: np.random.Generator) -> Matrix:
    """Draws of β, given X'X, X'y and y'y. σ² is drawn with β integrated out, which mixes faster."""
    p = len(moments)
    precisions, penalty_squared, draws = np.ones(p), 1.0, np.empty((BURN_IN + DRAWS, p))
    for beta in draws:
        factor = dpotrf(gram + np.diag(precisions + 1e-12), lower=True)[0]
        explained = dtrtrs(factor, moments, lower=True)[0]
        sigma = np.sqrt(max(total - explained @ explained, 1e-12 * total) / rng.chisquare(freedom))
        beta[:] = dtrtrs(factor, explained + sigma * rng.standard_normal(p), lower=True, trans=1)[0]
        precisions = rng.wald(np.sqrt(penalty_squared) * sigma / np.abs(beta), penalty_squared).clip(1e-12)
        penalty_squared = rng.gamma(p + SHAPE) / ((1 / precisions).sum() / 2 + RATE)
    return draws[BURN_IN:]
