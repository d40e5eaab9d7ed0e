"""Shallow trees whose leaves are labelled by their conditions, and the honest one of Athey and Imbens (2016)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neyman.evidence.heterogeneity import Branch, CausalTree
from neyman.methods.heterogeneity.groups import round_between
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.trees import trend
from neyman.methods.trees.bins import LOWEST, Bins, View
from neyman.methods.trees.honest import Nursery, Trees
from neyman.methods.trees.training import HOLD_OUT, Growth, Training, at_most, halve
from neyman.sample import Column, Mask

MOST_ROWS = 200_000


@dataclass(frozen=True)
class Fork:
    """Rows whose bin in this view is at most `cut` go left. A side that is None is a leaf."""

    view: int
    cut: int
    left: "Fork | None" = None
    right: "Fork | None" = None


def described(fork: Fork | None, views: Sequence[View], bins: Bins, columns: Sequence[Column]) -> Branch:
    def branch(fork: Fork | None, conditions: tuple[str, ...], rows: Mask) -> Branch:
        if fork is None:
            return Branch(conditions, rows, ())
        view, left = views[fork.view], bins[:, fork.view] <= fork.cut
        yes, no = _conditions(view, fork.cut, columns[view.source])
        below = branch(fork.left, (*conditions, yes), rows & left), branch(fork.right, (*conditions, no), rows & ~left)
        return Branch(conditions, rows, below)

    return branch(fork, (), np.ones(len(bins), dtype=bool))


def _conditions(view: View, cut: int, column: Column) -> tuple[str, str]:
    name, edge = column.name, cut - LOWEST - 1
    if view.level is not None:
        level = column.levels[view.level]
        return f"{name} ≠ {level}", f"{name} = {level}"
    if not 0 <= edge < len(view.edges):
        states = (f"{name} is missing", f"{name} is known")
        return states if edge < 0 else states[::-1]
    if column.binary:
        return f"{name} = 0", f"{name} = 1"
    values = column.values
    limit = round_between(values[values <= view.edges[edge]].max(), values[values > view.edges[edge]].min())
    low, high = (" or missing" if view.missing == side else "" for side in ("lowest", "highest"))
    return f"{name} ≤ {limit:.12g}{low}", f"{name} > {limit:.12g}{high}"


def causal_tree(scores: Scores, training: Training, growth: Growth, depth: int) -> CausalTree:
    """Half of the rows choose its leaves, and the rest estimate them.

    Each leaf has at least a third of an even share of the rarer arm.
    """
    rng = growth.generator(HOLD_OUT, 2)
    chooses, rows = halve(training.unit_count, rng)[training.units], at_most(len(training.y), MOST_ROWS, rng)
    rarer = min(training.arm[rows].sum(), (~training.arm[rows]).sum()) / 2
    least = max(2 * growth.min_leaf, int(rarer / 2**depth / 3))
    plain = replace(growth, kind="generalized", min_leaf=least, features=training.bins.shape[1])
    nursery = Nursery(training, plain, trend.constant())
    trees = nursery.trees(rows, chooses[None, rows], np.zeros(len(rows), np.float32), 0)
    root = described(_top(trees, 0, depth), training.views, training.bins, scores.sample.effect_modifiers)
    return CausalTree(root, scores.effects({leaf.name: leaf.rows & ~chooses for leaf in root.leaves()}))


def _top(trees: Trees, node: int, depth: int) -> Fork | None:
    if not (depth and (child := int(trees.child[node]))):
        return None
    left, right = _top(trees, child, depth - 1), _top(trees, child + 1, depth - 1)
    return Fork(int(trees.column[node]), int(trees.cut[node]), left, right)
