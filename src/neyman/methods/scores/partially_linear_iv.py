"""The partially linear model with instruments: Y = Dθ + g(X) + U, with E[U | Z, X] = 0 (Chernozhukov et al. 2018)."""

import numpy as np

from neyman.errors import InputError
from neyman.methods.features import numeric
from neyman.methods.inference.moment import Moment
from neyman.methods.inference.weak_instruments import orthonormal
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, partially_linear
from neyman.methods.scores.instrumental import identified, instrumented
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
