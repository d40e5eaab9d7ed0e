"""The controls as a regression's design matrix, in which categories with many levels stay as codes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neyman.methods.features import Features, standardized
from neyman.sample import Column, Matrix, Rows, Vector

Numbers = NDArray[Any]
"""In whatever precision serves: the searches for a basis work in single."""

MOST_DUMMIES = 100
MOST_DUMMY_CELLS = 20_000_000
CHUNK_CELLS = 500_000
"""Long matrices are read in pieces of this size, which fit the processor's cache."""


@dataclass(frozen=True, eq=False)
class Design:
    """Coefficients come in the order: intercept, dense columns, levels."""

    dense: Matrix
    """In column-major order."""
    codes: Rows
    """A line per category, with each row's level. Levels are numbered on from one category to the next.
    A new row's unseen level is −1, and has no effect."""
    levels: int = 0

    @property
    def p(self) -> int:
        return int(self.dense.shape[1])

    def take(self, rows: Rows) -> "Design":
        return Design(take(self.dense, rows), self.codes.take(rows, axis=1), self.levels)

    def times(self, coefficients: Vector) -> Vector:
        slopes, effects = coefficients[1 : self.p + 1], coefficients[self.p + 1 :]
        linear = coefficients[0] + self.dense @ slopes
        return np.asarray(linear + self.spread(np.append(effects, 0.0)) if self.levels else linear)

    def spread(self, effects: Vector) -> Vector:
        """The sum of each row's level effects."""
        return np.asarray(effects[self.codes].sum(axis=0))

    def totals(self, values: Vector) -> Vector:
        """The sum of `values` at each level."""
        totals = np.zeros(self.levels)
        for line in self.codes:
            totals += np.bincount(line, values, self.levels)
        return totals


def take(x: Matrix, rows: Rows) -> Matrix:
    """`x[rows]` for a column-major matrix, kept so."""
    return x.T.take(rows, axis=1).T


def thinned(rows: Rows, most: int) -> Rows:
    """At most so many of the rows, the same in every call."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def bends(pull: Matrix, x: Matrix, share: Vector) -> Matrix:
    """The sum of `pull` times each column's capped, standardized square. The rows' shares sum to 1."""
    squares = np.minimum(x**2, 9.0)
    squares -= share @ squares
    return np.asarray(pull @ squares / np.sqrt(np.maximum(share @ squares**2, 1e-6)))


def with_levels(dense: Matrix, categories: tuple[Column, ...]) -> Design:
    starts = np.cumsum([0, *(len(column.levels) for column in categories)])
    codes = [np.where(one.values < 0, -1, one.codes + start) for one, start in zip(categories, starts, strict=False)]
    return Design(dense, np.array(codes, dtype=np.intp).reshape(-1, len(dense)), int(starts[-1]))


def design(features: Features) -> Design:
    """Standardized numbers and dummies, and codes where the dummies would be too many."""
    most = max(2, min(MOST_DUMMIES, MOST_DUMMY_CELLS // (features.like or features).n))
    return coded_above(features, most)


def coded_above(features: Features, most: float = np.inf) -> Design:
    """The design in which every category with more than `most` levels stays as codes."""
    coded = tuple(column for column in features.columns if len(column.levels) > most)
    return with_levels(standardized(features, most if coded else np.inf), coded)


def rotated(features: Features) -> Design:
    """`design` on its principal axes if it is wider than long, which changes no least-squares or ridge fit."""
    x = features.prepared(design)
    if x.p <= (features.like or features).n:
        return x
    if features.like:
        dense, scores = features.like.prepared(design).dense, features.like.prepared(rotated).dense
        return replace(x, dense=(scores.T @ (dense @ x.dense.T)).T / np.vecdot(scores.T, scores.T))
    variances, axes = np.linalg.eigh(x.dense @ x.dense.T)
    kept = variances > 1e-12 * variances[-1]
    return replace(x, dense=np.asfortranarray(axes[:, kept] * np.sqrt(variances[kept])))
