"""Instrumental variables on residuals, with one instrument for each treatment."""

import numpy as np

from neyman.estimation import Index
from neyman.methods.inference.moment import Moment
from neyman.sample import Matrix, Vector


def identified(d: Matrix, z: Matrix, weights: Vector) -> bool:
    """Whether Z'D can be inverted."""
    if not (np.any(d, axis=0).all() and np.any(z, axis=0).all()):
        return False
    correlations = _unit(z, weights).T @ (weights[:, None] * _unit(d, weights))
    return bool(np.linalg.svd(correlations, compute_uv=False)[-1] > 1e-8)


def instrumented(index: tuple[Index, ...], y: Vector, d: Matrix, z: Matrix, weights: Vector) -> Moment:
    """Σwz(y − dθ) = 0, as a moment for each treatment. The influence values are those of the joint fit.

    θⱼ solves Σwvⱼ(dⱼθⱼ + e − dⱼθ) = 0, where vⱼ is the combination of instruments that is uncorrelated with the
    other treatments and e is the joint fit's residual.
    """
    z = _unit(z, weights)
    own = z @ np.linalg.inv(_unit(d, weights).T @ (weights[:, None] * z))
    theta = (weights * y) @ own / (weights @ (own * d))
    return Moment(index, own * d, own * (d * theta + (y - d @ theta)[:, None]))


def _unit(columns: Matrix, weights: Vector) -> Matrix:
    return np.asarray(columns / np.sqrt(weights @ columns**2))
