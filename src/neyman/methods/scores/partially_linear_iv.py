"""The partially linear model with instruments: Y = Dθ + g(X) + U, with E[U | Z, X] = 0 (Chernozhukov et al. 2018)."""

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index
from neyman.methods.features import numeric
from neyman.methods.inference import Moment
from neyman.methods.inference.weak_instruments import orthonormal
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, partially_linear
from neyman.methods.treatments import effects_of, regressors
from neyman.sample import Matrix, Sample, Vector


def nuisances(sample: Sample) -> dict[str, Mean]:
    columns = [part for column in sample.instruments for part in numeric(column) if np.ptp(part.values) > 0]
    if len(columns) < (effects := len(regressors(sample))):
        raise InputError(f"instruments: Need as many instruments as effects ({effects}), but {len(columns)} vary.")
    if 2 * len(columns) > sample.n:
        raise InputError(f"{len(columns)} instruments are too many for {sample.n} rows. Use `method: lasso_iv`.")
    # Numbered, since a dummy's own name holds a level, and these reach shared servers.
    names = ["instrument"] if len(columns) == 1 else [f"instrument {k + 1}" for k in range(len(columns))]
    instruments = {name: Mean(column, "instrument") for name, column in zip(names, columns, strict=True)}
    return partially_linear.nuisances(sample) | instruments


def residuals(sample: Sample, predictions: Predictions) -> tuple[Vector, Matrix, Matrix]:
    """What the controls leave of the outcome, of the treatments and of the instruments."""
    means = nuisances(sample)
    y, d, z = (
        np.column_stack([mean.target.values - predictions[name] for name, mean in means.items() if mean.role == role])
        for role in ("outcome", "treatment", "instrument")
    )
    return y[:, 0], d, z


def moment(sample: Sample, predictions: Predictions) -> Moment:
    """ψ = (Ỹ − D̃θ)Z̃, where a tilde marks a residual. Several instruments are combined by least squares."""
    y, d, z = residuals(sample, predictions)
    if z.shape[1] > d.shape[1]:
        root = np.sqrt(sample.w)[:, None]
        basis = orthonormal(root * z)
        z = basis @ (basis.T @ (root * d)) / root
    if not identified(d, z, sample.w):
        raise InputError("Given the controls, the instruments do not move each treatment separately.")
    return instrumented(effects_of(*(sample.assigned or sample.treatments)), y, d, z, sample.w)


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
