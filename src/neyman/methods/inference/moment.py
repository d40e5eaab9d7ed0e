"""The one solver: any score to an estimate and its influence values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Index
from neyman.sample import Matrix, Rows, Vector


@dataclass(frozen=True)
class Moment:
    """The score ψ = offset − slope·θ, with a row per row of the sample and a column per effect."""

    index: tuple[Index, ...]
    slope: Matrix
    offset: Matrix


def joined(moments: Sequence[Moment]) -> Moment:
    """Several moments on the same rows as one, so that their covariance is known."""
    index = tuple(one for moment in moments for one in moment.index)
    return Moment(index, np.hstack([one.slope for one in moments]), np.hstack([one.offset for one in moments]))


def at_root(
    index: Index,
    score: Callable[[float], Vector],
    slope: Callable[[float], Vector],
    between: tuple[float, float],
    weights: Vector,
) -> Moment:
    """A score ψ(θ) that is not linear, as its tangent at the root of Σwψ. It has the same root and influence values.

    `slope` is −∂ψ/∂θ, or an estimate of its mean where ψ has steps, as a quantile's does. Such a sum may jump over
    zero, so ψ is centred.
    """
    from scipy.optimize import brentq

    def total(theta: float) -> float:
        return float(weights @ score(theta))

    low, high = between
    if not np.sign(total(low)) * np.sign(total(high)) <= 0:
        raise InputError(f"The score of '{index.name}' has no root between {low:g} and {high:g}.")
    root = float(brentq(total, low, high, xtol=1e-14 * (high - low), maxiter=500))
    values, slopes = score(root), slope(root)
    offset = values - np.average(values, weights=weights) + slopes * root
    return Moment((index,), slopes[:, None], offset[:, None])


@dataclass(frozen=True)
class Solution:
    index: tuple[Index, ...]
    estimate: Vector
    influence: Matrix
    """wψ / Σw·slope: the estimate's error is about the sum of each column."""
    leverage: Matrix
    """w·slope / Σw·slope: each row's share of the information."""
    held_out: bool = False
    """Whether no row's residual comes from a fit that saw its cluster."""
    residual: Vector | None = None
    """What the controls leave of the outcome. Without it, skewness is judged from the outcome itself."""
    compared: Matrix | None = None
    """For a sample without treatments: positive in the rows that each effect's treated rows are compared with."""


def solve(moment: Moment, weights: Vector, folds: Rows | None = None) -> Solution:
    """θ = Σw·offset / Σw·slope, or, given each row's fold, the mean of the folds' own solutions."""
    slope, offset = weights[:, None] * moment.slope, weights[:, None] * moment.offset
    parts = [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]
    totals = np.array([slope[part].sum(axis=0) for part in parts])
    if (empty := (totals == 0).any(axis=0)).any():
        where = "" if folds is None else " in some fold. Use `pooling: pooled`"
        raise InputError(f"No row carries information on the effect of '{moment.index[empty.argmax()].name}'{where}.")
    estimate = (np.array([offset[part].sum(axis=0) for part in parts]) / totals).mean(axis=0)
    total = totals.sum(axis=0)
    return Solution(moment.index, estimate, (offset - slope * estimate) / total, slope / total)
