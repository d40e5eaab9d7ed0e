"""Breiman's (2001) random forest, for means and probabilities."""

from functools import partial
from math import ceil, sqrt

import numpy as np

from neyman.methods.features import Features, Model
from neyman.methods.nuisance import Problem
from neyman.methods.portable.grid import coarse
from neyman.methods.trees.bins import bins_of
from neyman.methods.trees.regression import add_leaves, groves
from neyman.options.learners import Forest
from neyman.sample import Rows, Vector


def fit(features: Features, problem: Problem, options: Forest, once: bool) -> Model:
    """By default a node tries half of the p columns, and at most √p + 20."""
    bins, y, w = features.prepared(bins_of)[problem.train], problem.y[problem.train], features.w[problem.train]
    centre, p = np.average(y, weights=w), bins.shape[1]
    scale, bounds = sqrt(np.average((y - centre) ** 2, weights=w)), (y.min(), y.max())
    y, w = coarse((y - centre) / scale), w / w.mean()
    tried = min(options.features or ceil(min(p / 2, sqrt(p) + 20)), p)
    grow = partial(groves, bins, y, w, options.trees, options.min_leaf, tried, problem.seed)
    kept = None if once else list(grow())

    def predict(features: Features, rows: Rows) -> Vector:
        """Dividing the sums of wy and of w only at the end avoids a small leaf's ratio bias."""
        bins, sums = features.prepared(bins_of)[rows], np.zeros((len(rows), 2))
        for grove in kept or grow():
            add_leaves(grove, bins, sums)
        return np.asarray(np.clip(centre + scale * sums[:, 0] / sums[:, 1], *bounds))

    return predict
