"""The plug-in ("rigorous") penalty: just large enough to dominate the noise in every column's score.

Belloni, Chen, Chernozhukov and Hansen (2012) minimise Σ(yᵢ − xᵢ'b)² + λ Σψⱼ|bⱼ|, with

    λ = 2c√n Φ⁻¹(1 − γ/2p),   γ = 0.1/ln n,   ψⱼ² = Σᵢ(xᵢⱼeᵢ)²/n,

and iterate between the residuals e and the loadings ψ. With clusters the scores are summed within each before
squaring (Belloni, Chernozhukov, Hansen and Kozbur, 2016), and γ counts clusters. The iteration starts as R's
hdm does, but every threshold here is relative, so that no selection depends on units.
"""

import numpy as np
from scipy.special import ndtri

from neyman.methods.lasso import kernels
from neyman.methods.lasso.candidates import Candidates, vanishes
from neyman.methods.lasso.fit import Lasso
from neyman.methods.lasso.solver import solve
from neyman.methods.portable.ties import descending
from neyman.sample import Mask, Vector

SLACK = 1.1
"""The constant c."""

SLACK_WITHOUT_REFIT = 0.5
ROUNDS = 15
TOLERANCE = 1e-7
STARTING_COLUMNS = 5


def noise_quantile(candidates: Candidates) -> float:
    """Φ⁻¹(1 − γ/2p): a bound that all p standardised scores respect with probability 1 − γ."""
    clusters = candidates.background.clusters
    independent = min((int(codes.max()) + 1 for codes in clusters), default=candidates.n)
    return float(-ndtri(0.1 / np.log(max(independent, 2)) / (2 * max(candidates.p, 1))))


def loadings(candidates: Candidates, residual: Vector) -> Vector:
    """ψ. Two-way clusters add the two one-way sums of squares."""
    squares = np.zeros(candidates.p)
    for codes in candidates.background.clusters:
        kernels.cluster_score_squares(candidates.columns, residual, codes, squares)
    if not candidates.background.clusters:
        kernels.score_squares(candidates.columns, residual, squares)
    return np.sqrt(squares / candidates.n)


def plugin_lasso(
    candidates: Candidates,
    target: Vector,
    *,
    slack: float = SLACK,
    post: bool = True,
    barred: Mask | None = None,
) -> Lasso:
    """The lasso of a cleared target. The loadings come from the refit's residuals if `post`."""
    level = slack * noise_quantile(candidates) / np.sqrt(candidates.n)
    moments = candidates.moments(target)
    if barred is not None:
        moments[barred] = 0.0
    count = min(STARTING_COLUMNS, max(candidates.background.freedom // 2, 0))
    residual = candidates.span(descending(np.abs(moments))[:count]).fit(target)[1]
    if vanishes(residual, target):  # loadings of 0 would let every column in
        residual = 1e-4 * target
    coefficients = np.zeros(candidates.p)
    size = previous = np.linalg.norm(target)
    for turn in range(ROUNDS):
        penalties = level * loadings(candidates, residual) / (2 if post and turn == 0 else 1)
        if barred is not None:
            penalties[barred] = np.inf
        coefficients = solve(candidates, moments, penalties, coefficients)
        lasso = Lasso(candidates, target, penalties, coefficients)
        residual = lasso.residual if post else lasso.shrunken_residual
        current = np.linalg.norm(residual)
        if abs(current - previous) <= TOLERANCE * size or vanishes(residual, target):
            break
        previous = current
    return lasso
