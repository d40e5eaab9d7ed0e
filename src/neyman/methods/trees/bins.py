"""Columns as one byte a cell, which is all that a tree sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from neyman.methods.features import Features
from neyman.sample import Column, Vector

Bins = NDArray[np.int8]
"""In row-major order, since a small node reads many columns of few rows."""

LOWEST, HIGHEST = -127, 127
"""The bins of missing values. Known values lie between them."""
MOST_EDGES = HIGHEST - LOWEST - 2
MOST_LEVELS = 100
"""A category's rarer levels get no column of their own."""


@dataclass(frozen=True, eq=False)
class View:
    """One way for a tree to see a column.

    A category is a 0/1 view per level. A number with gaps has two views, with the gaps lowest in one and
    highest in the other, so that a split can send them either way (Twala, Jones and Hand 2008).
    """

    source: int
    edges: Vector
    level: int | None = None
    missing: Literal["lowest", "highest", "middle"] = "middle"

    def of(self, values: Vector) -> Bins:
        if self.level is not None:
            values = (values == self.level).astype(np.float64)
        codes = np.searchsorted(self.edges, values) + (LOWEST + 1)
        gap = {"lowest": LOWEST, "highest": HIGHEST, "middle": LOWEST + 1 + len(self.edges) // 2}
        return np.where(np.isnan(values), gap[self.missing], codes).astype(np.int8)


def views_of(columns: Sequence[Column]) -> tuple[View, ...]:
    """The views of these columns. They depend on no outcome, so every fold and target can share them."""
    views = []
    for source, column in enumerate(columns):
        if column.levels:
            counts = np.bincount(column.codes)
            common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_LEVELS)]
            levels = sorted(common)[-1:] if len(common) == 2 else sorted(common)
            views += [View(source, np.array([0.5]), level=int(level)) for level in levels]
        elif (gaps := np.isnan(column.values)).any():
            edges = _edges(column.values[~gaps])
            views += [View(source, edges, missing="lowest"), View(source, edges, missing="highest")]
        else:
            views.append(View(source, _edges(column.values)))
    return tuple(views)


def binned(views: Sequence[View], values: Sequence[Vector], n: int) -> Bins:
    """The table of bins, from each source column's values. With no views it has one constant column."""
    bins = np.zeros((max(len(views), 1), n), dtype=np.int8)
    for row, view in zip(bins, views, strict=False):
        row[:] = view.of(values[view.source])
    return np.ascontiguousarray(bins.T)


def bins_of(features: Features) -> Bins:
    """A learner's table of bins, by the training table's views."""
    views = (features.like or features).prepared(_views)
    return binned(views, [column.values for column in features.columns], features.n)


def _views(features: Features) -> tuple[View, ...]:
    return views_of(features.columns)


def _edges(values: Vector) -> Vector:
    """Midpoints between distinct values: all of them, or those at quantiles that crowd towards the tails."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(below) > MOST_EDGES:
        even = np.arange(1, MOST_EDGES + 1) / (MOST_EDGES + 1)
        shares = even / 4 + 3 / 4 * np.sin(even * np.pi / 2) ** 2
        # A mass point would swallow the edges that the other values need.
        ranks = np.cumsum(np.minimum(counts, max(len(values) // MOST_EDGES, 1)))
        below = np.unique(np.minimum(np.searchsorted(ranks, shares * ranks[-1]), len(distinct) - 2))
    return distinct[below] / 2 + distinct[below + 1] / 2
