"""Breiman's (2001) random forest, for means and probabilities."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, sqrt
from typing import Self

import numpy as np

from neyman.methods.features import Features
from neyman.methods.nuisance import Problem
from neyman.methods.trees.bins import bins_of
from neyman.methods.trees.regression import Grove, add_leaves, groves
from neyman.options.learners import Forest
from neyman.sample import Rows, Vector


@dataclass(frozen=True, eq=False)
class ForestModel:
    groves: Callable[[], Iterable[Grove]]
    """Until the model is `grown`, each prediction grows the same trees again, and keeps none."""
    centre: float
    scale: float
    bounds: tuple[float, float]

    def grown(self) -> Self:
        return replace(self, groves=partial(iter, tuple(self.groves())))

    def __call__(self, features: Features, rows: Rows) -> Vector:
        """Dividing the sums of wy and of w once, at the end, avoids a small leaf's ratio bias."""
        bins, sums = features.prepared(bins_of)[rows], np.zeros((len(rows), 2))
        for grove in self.groves():
            add_leaves(grove, bins, sums)
        return np.asarray(np.clip(self.centre + self.scale * sums[:, 0] / sums[:, 1], *self.bounds))


def fit(features: Features, problem: Problem, options: Forest) -> ForestModel:
    """By default a node tries half of the p columns, and at most √p + 20."""
    bins, y, w = features.prepared(bins_of)[problem.train], problem.y[problem.train], features.w[problem.train]
    centre, p = np.average(y, weights=w), bins.shape[1]
    scale = sqrt(np.average((y - centre) ** 2, weights=w))
    tried = min(options.features or ceil(min(p / 2, sqrt(p) + 20)), p)
    w /= w.mean()
    grow = partial(groves, bins, (y - centre) / scale, w, options.trees, options.min_leaf, tried, problem.seed)
    return ForestModel(grow, centre, scale, (y.min(), y.max()))
