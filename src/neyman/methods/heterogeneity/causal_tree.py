"""One honest causal tree (Athey and Imbens 2016): half of the rows choose its leaves, and the rest estimate them."""

from dataclasses import replace

import numpy as np

from neyman.evidence.heterogeneity import CausalTree
from neyman.methods.heterogeneity.rules import Fork, described
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.trees import trend
from neyman.methods.trees.honest import Nursery, Trees
from neyman.methods.trees.training import HOLD_OUT, Growth, Training, at_most, halve

MOST_ROWS = 200_000


def causal_tree(scores: Scores, training: Training, growth: Growth, depth: int) -> CausalTree:
    """Each leaf has at least a third of an even share of the rarer arm."""
    rng = growth.generator(HOLD_OUT, 2)
    chooses, rows = halve(training.unit_count, rng)[training.units], at_most(len(training.y), MOST_ROWS, rng)
    rarer = min(training.arm[rows].sum(), (~training.arm[rows]).sum()) / 2
    least = max(2 * growth.min_leaf, int(rarer / 2**depth / 3))
    plain = replace(growth, kind="generalized", min_leaf=least, features=training.bins.shape[1])
    trees = Nursery(training, plain, trend.constant()).trees(
        rows, chooses[None, rows], np.zeros(len(rows), np.float32), 0
    )
    root = described(_top(trees, 0, depth), training.views, training.bins, scores.sample.effect_modifiers)
    return CausalTree(root, scores.effects({leaf.name: leaf.rows & ~chooses for leaf in root.leaves()}))


def _top(trees: Trees, node: int, depth: int) -> Fork | None:
    if not (depth and (child := int(trees.child[node]))):
        return None
    return Fork(
        int(trees.column[node]), int(trees.cut[node]), _top(trees, child, depth - 1), _top(trees, child + 1, depth - 1)
    )
