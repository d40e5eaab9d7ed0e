"""The partially linear model Y = Dθ + g(X) + U, by partialling out (Robinson 1988; Chernozhukov et al. 2018)."""

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index
from neyman.methods.inference import Moment
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions
from neyman.methods.treatments import effects_of, regressors
from neyman.sample import Matrix, Sample, Vector


def nuisances(sample: Sample) -> dict[str, Mean]:
    columns = regressors(sample)
    names = ["treatment"] if len(columns) == 1 else [f"treatment {column.name}" for column in columns]
    treatments = {name: Mean(column, "treatment") for name, column in zip(names, columns, strict=True)}
    return {"outcome": Mean(sample.outcome, "outcome"), **treatments}


def residuals(sample: Sample, predictions: Predictions) -> list[Vector]:
    """What the controls leave of the outcome, and then of each treatment."""
    return [mean.target.values - predictions[name] for name, mean in nuisances(sample).items()]


def moment(sample: Sample, predictions: Predictions) -> Moment:
    """ψ = (Ỹ − D̃θ)D̃, where a tilde marks a residual."""
    y, *d = residuals(sample, predictions)
    return regression(effects_of(*(sample.assigned or sample.treatments)), y, np.column_stack(d), sample.w)


def regression(index: tuple[Index, ...], y: Vector, x: Matrix, weights: Vector) -> Moment:
    """Least squares of y on x, as a moment for each column.

    By Frisch, Waugh and Lovell, θⱼ solves Σwvⱼ(vⱼθⱼ + e − vⱼθ) = 0, where vⱼ is the part of xⱼ that the other
    columns leave and e is the regression's residual. The influence values are those of the joint fit.
    """
    scale = np.sqrt(weights @ x**2)
    unit = x / np.where(scale > 0, scale, 1.0)
    gram = unit.T @ (weights[:, None] * unit)
    if np.linalg.eigvalsh(gram)[0] < 1e-10:
        names = ", ".join(effect.name for effect in index)
        which = f"one of {names} is determined by the others" if len(index) > 1 else f"{names} is constant"
        raise InputError(f"Given the controls, {which}, so its effect cannot be estimated.")
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ (unit.T @ (weights * y))
    own = unit @ (inverse / np.diag(inverse)) * scale
    residual = y - unit @ coefficients
    return Moment(index, own**2, own * (own * (coefficients / scale) + residual[:, None]))
