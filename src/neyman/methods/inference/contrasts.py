"""Functions of estimates, with errors by the delta method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neyman.estimation import Index
from neyman.methods.inference.variance import Estimates
from neyman.sample import Matrix, Vector


def contrasts(found: Estimates, index: tuple[Index, ...], weights: Matrix) -> Estimates:
    """A weighted sum of the estimates for each row of `weights`. Their skews add as if they were independent."""
    derived = _derived(found, index, weights @ found.estimate, weights)
    if found.skew is None:
        return derived
    parts = weights**2 * found.se**2
    total = parts.sum(axis=1, keepdims=True)
    shares = np.divide(parts, total, out=np.ones_like(parts), where=total > 0)
    pulls = shares * weights
    return replace(derived, skew=pulls.clip(min=0) @ found.skew + pulls.clip(max=0) @ found.skew[:, ::-1])


def ratios(found: Estimates, above: Sequence[int], below: Sequence[int]) -> Estimates:
    """The estimates at the positions `above` over those at `below`, indexed as the first are."""
    unit, denominators = np.eye(len(found.index)), found.estimate[below]
    values = found.estimate[above] / denominators
    gradient = (unit[above] - values[:, None] * unit[below]) / denominators[:, None]
    return _derived(found, tuple(found.index[position] for position in above), values, gradient)


def logarithms(found: Estimates) -> Estimates:
    return _derived(found, found.index, np.log(found.estimate), np.diag(1 / found.estimate))


def _derived(found: Estimates, index: tuple[Index, ...], values: Vector, gradient: Matrix) -> Estimates:
    """Each has the least degrees of freedom of the estimates that it is made of."""
    effective_df = None
    if found.effective_df is not None:
        effective_df = np.where(gradient != 0, found.effective_df, found.effective_df.max()).min(axis=1)
    influence = None if found.influence is None else found.influence @ gradient.T
    covariance = gradient @ found.covariance @ gradient.T
    df = found.df if effective_df is None else float(effective_df.min())
    return Estimates(index, values, covariance, df, found.withheld, influence, effective_df)
