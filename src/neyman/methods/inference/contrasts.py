"""Functions of estimates, with errors by the delta method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neyman.estimation import Index
from neyman.methods.inference.variance import Estimates
from neyman.sample import Matrix, Vector


def contrasts(found: Estimates, index: tuple[Index, ...], weights: Matrix) -> Estimates:
    """A weighted sum of the estimates for each row of `weights`."""
    return _derived(found, index, weights @ found.estimate, weights)


def ratios(found: Estimates, above: Sequence[int], below: Sequence[int]) -> Estimates:
    """The estimates at the positions `above` over those at `below`, indexed as the first are."""
    unit, denominators = np.eye(len(found.index)), found.estimate[below]
    values = found.estimate[above] / denominators
    gradient = (unit[above] - values[:, None] * unit[below]) / denominators[:, None]
    return _derived(found, tuple(found.index[position] for position in above), values, gradient)


def logarithms(found: Estimates) -> Estimates:
    return _derived(found, found.index, np.log(found.estimate), np.diag(1 / found.estimate))


def _derived(found: Estimates, index: tuple[Index, ...], values: Vector, gradient: Matrix) -> Estimates:
    influence = None if found.influence is None else found.influence @ gradient.T
    covariance = gradient @ found.covariance @ gradient.T
    return replace(found, index=index, estimate=values, covariance=covariance, influence=influence)
