"""The classical propensity: one logistic regression on all rows, with what its estimation adds to errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neyman.errors import InputError
from neyman.methods.crossfit import features_of
from neyman.methods.features import standardized
from neyman.methods.learners.design import with_levels
from neyman.methods.learners.regression import logistic, probability
from neyman.sample import Matrix, Sample, Vector

ROWS_PER_COLUMN, MOST_LEVELS = 5, 1_000


@dataclass(frozen=True, eq=False)
class Logit:
    sample: Sample
    chance: Vector

    @cached_property
    def x(self) -> Matrix:
        return np.column_stack([np.ones(self.sample.n), features_of(self.sample).prepared(standardized)])

    @cached_property
    def covariance(self) -> Matrix:
        """The inverse of the information."""
        curvature = self.sample.w * self.chance * (1 - self.chance)
        return np.asarray(np.linalg.pinv(self.x.T @ (curvature[:, None] * self.x), rcond=1e-10, hermitian=True))

    def influence_through(self, gradient: Vector) -> Vector:
        """Each row's influence, before its weight, on a statistic with this gradient in the coefficients."""
        return (self.sample.treatments[0].values - self.chance) * (self.x @ (self.covariance @ gradient))


def require_enough_rows(sample: Sample) -> None:
    width = sum(len(column.levels) or 1 for column in sample.controls)
    if ROWS_PER_COLUMN * width > sample.n or any(len(column.levels) > MOST_LEVELS for column in sample.controls):
        raise InputError(
            f"{width:,} columns are too many for a logistic propensity on {sample.n:,} rows. Use `learner: auto`."
        )


def fit(sample: Sample) -> Vector:
    x = with_levels(features_of(sample).prepared(standardized), ())
    return probability(x.times(logistic(x, sample.treatments[0].values, sample.w)))
