"""Looking inside a forest: the columns that it splits on, and the rows that it takes for a row's neighbours."""

from collections.abc import Sequence

import numpy as np

from neyman.methods.trees.bins import Bins, View
from neyman.methods.trees.causal import Forest
from neyman.methods.trees.reading import leaves_of
from neyman.methods.trees.training import Growth, Training, sides
from neyman.sample import Matrix, Vector

DEPTHS = 4


def importance(forest: Forest, views: Sequence[View], columns: int) -> Vector:
    """Each column's share of the splits at depths 1 to 4, with depth k weighted by 1/k². It sums to 1, or to 0."""
    counts = np.zeros((DEPTHS, max(len(views), 1)))
    for group in forest.groups:
        trees, nodes = group.trees, group.trees.roots
        for depth in range(DEPTHS):
            nodes = nodes[trees.child[nodes] > 0]
            counts[depth] += np.bincount(trees.column[nodes], minlength=counts.shape[1])
            nodes = np.concatenate([trees.child[nodes], trees.child[nodes] + 1])
    by_view = np.arange(1, DEPTHS + 1) ** -2.0 @ (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    return np.bincount([view.source for view in views], by_view[: len(views)], columns) / (by_view.sum() or 1)


def neighbour_weights(forest: Forest, training: Training, growth: Growth, bins: Bins) -> Matrix:
    """For each row of `bins`, each training row's weight αᵢ: its mean share of the leaves that the two have in common.

    The slope of y on d with these weights is the forest's estimate at the level of leaves, with no trend.
    """
    weights, asked = np.zeros((len(bins), len(training.y))), np.arange(len(bins), dtype=np.uint32)
    for number, group in enumerate(forest.groups):
        rows = np.flatnonzero(group.drew(training.units))
        first = sides(training.units[rows], growth, number)
        leaves = leaves_of(group.trees, training.bins, rows.astype(np.uint32))
        wanted = leaves_of(group.trees, bins, asked)
        for tree, (its_leaves, its_wanted) in enumerate(zip(leaves, wanted, strict=True)):
            fills = first[tree // 2] == (bool(tree % 2) != growth.same_rows)
            held, leaf = rows[fills], its_leaves[fills].astype(np.intp)
            if growth.by_arm:
                part = 2 * leaf + training.arm[held]
                share = training.w[held] / np.bincount(part, training.w[held])[part] / 2
            else:
                share = training.w[held] / np.bincount(leaf)[leaf]
            query, neighbour = np.nonzero(its_wanted[:, None] == leaf)
            weights[query, held[neighbour]] += share[neighbour]
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))
