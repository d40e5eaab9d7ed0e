"""The controls as learners see them, with the work that all folds and targets share."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

from neyman.methods.portable.sums import column_sums
from neyman.sample import Column, Matrix, Rows, Vector, digest, matrix

T = TypeVar("T")
Model = Callable[["Features", Rows], Vector]
"""Predicts some rows of the training table, or of a table that is `coded_like` it."""


@dataclass(frozen=True, eq=False)
class Features:
    columns: tuple[Column, ...]
    n: int
    weights: Column | None = None
    like: "Features | None" = None
    """For new rows, the training table, whose medians, dummies, scales, axes and bins encode them."""
    _prepared: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _locks: dict[Hashable, Lock] = field(default_factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        return digest(*(column.digest for column in self.columns), self.weights and self.weights.digest)

    @cached_property
    def w(self) -> Vector:
        """Each row's weight: 1 unless weights were given."""
        return np.ones(self.n) if self.weights is None else self.weights.values

    def prepared(self, prepare: Callable[..., T], *arguments: Hashable) -> T:
        """`prepare(self, *arguments)`, computed by the first fit that asks and shared with the rest.

        It sees every row, so it may read a target only to sum it by block, for each fit to take its own blocks.
        """
        key = (prepare, *arguments)
        with self._locks.setdefault(key, Lock()):
            if key not in self._prepared:
                self._prepared[key] = prepare(self, *arguments)
        return cast(T, self._prepared[key])


def coded_like(new: Features, training: Features) -> Features:
    """New rows, under the training table's names and levels. Any other level, or a gap, gets the code −1."""
    columns = []
    for column, known in zip(new.columns, training.columns, strict=True):
        count = len(known.levels)
        if bool(column.levels) != bool(count) or column.levels[:count] != known.levels:
            raise ValueError(f"The new rows' '{column.name}' is not coded like the training rows' '{known.name}'.")
        values = np.where(column.values < count, column.values, -1.0) if count else column.values
        columns.append(replace(known, values=values))
    return Features(tuple(columns), new.n, like=training)


def numeric(column: Column, like: Column | None = None, *, all_levels: bool = False) -> Iterator[Column]:
    """A column as complete numbers: a dummy per level, or the values filled in and a mark where they were.

    The median, and whether there is a mark, come from `like`, which by default is the column itself.
    """
    like = like or column
    if column.levels:
        first = 0 if all_levels and len(column.levels) > 2 else 1
        yield from (column.among(code) for code in range(first, len(column.levels)))
    elif column.has_gaps or like.has_gaps:
        missing, known = np.isnan(column.values), like.values[~np.isnan(like.values)]
        yield Column(column.name, np.where(missing, np.median(known) if len(known) else 0.0, column.values))
        if like.has_gaps:
            yield Column(f"{column.name} is missing", missing.astype(np.float64))
    else:
        yield column


def encoded(features: Features, most_levels: float = np.inf, *, all_levels: bool = True) -> Iterator[Column]:
    """The controls as complete numbers. With all levels, no penalty favours one."""
    for column, like in zip(features.columns, (features.like or features).columns, strict=True):
        if len(column.levels) <= most_levels:
            yield from numeric(column, like, all_levels=all_levels)


def standardized(features: Features, most_levels: float = np.inf) -> Matrix:
    """`encoded`, with weighted mean 0 and variance 1, in column-major order. A constant column is all 0."""
    if features.like is None:
        return features.prepared(_scaled, most_levels)[0]
    origin, mean, factor = features.like.prepared(_scaled, most_levels)[1]
    return np.asarray((matrix(encoded(features, most_levels), features.n) - origin - mean) * factor)


def _scaled(features: Features, most_levels: float) -> tuple[Matrix, Matrix]:
    """The standardized training table, and each column's origin, mean and factor.

    Its bits are the same on every processor, so all agree on which of a column's values are equal.
    """
    x = matrix(encoded(features, most_levels), features.n)
    share, scaling = features.w / features.w.sum(), np.empty((3, x.shape[1]))
    for some in chunks(x.shape[1], max(1, 50_000 // features.n)):  # as many columns as stay in the processor's cache
        block = x[:, some]
        block -= (origin := block[0].copy())  # exact for a constant column, and for timestamps
        block -= (mean := column_sums(share, block))
        sd = np.sqrt(column_sums(share, block**2))
        block *= (factor := 1 / np.where(sd > 0, sd, np.inf))
        scaling[:, some] = origin, mean, factor
    return x, scaling


def chunks(count: int, size: int) -> list[slice]:
    """Runs of rows or columns, so that what is computed for each is never held for all of them."""
    return [slice(start, start + size) for start in range(0, count, size)]
