"""The trees of a random forest, whose leaves hold means."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from neyman.methods.portable.compiled import kernel
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.growing import Nodes, Sapling, grow, route, sapling_for
from neyman.methods.trees.labels import MEANS, OUTCOME, WEIGHT, Records
from neyman.methods.trees.workspace import Indices, Rules, Scratch, random_below, scratch_for
from neyman.sample import Matrix, Vector

SHARE = 0.632
"""Of the rows, for each tree, without replacement: as many as a bootstrap sample has distinct ones."""
GROVE_NODES = 8192


class Grove(NamedTuple):
    """The trees that one call grows: a line of `Nodes` for each, and their leaves' means of wy and of w."""

    child: Indices
    column: Indices
    cut: Bins
    means: Matrix


def groves(bins: Bins, y: Vector, w: Vector, trees: int, min_leaf: int, tried: int, seed: int) -> Iterator[Grove]:
    """So many trees, a few at a time, for a standardized y."""
    records, size, rules = np.zeros((len(y), 4), np.float32), ceil(SHARE * len(y)), Rules(MEANS, tried, (min_leaf, 0))
    records[:, OUTCOME], records[:, WEIGHT] = y, w
    scratch, tree = scratch_for(size, bins.shape[1], rules, seed), sapling_for(size, rules)
    step = ceil(GROVE_NODES / len(tree.spans))
    for start in range(0, trees, step):
        shape = (min(step, trees - start), len(tree.spans))
        grove = Grove._make([*(np.zeros(shape, part.dtype) for part in tree.nodes), np.zeros((*shape, 2))])
        _grow(bins, records, size, rules, scratch, tree, grove)
        yield grove


@kernel
def _grow(bins: Bins, records: Records, size: int, rules: Rules, scratch: Scratch, room: Sapling, grove: Grove) -> None:
    drawn = np.empty(size + 1, np.uint32)
    for k, means in enumerate(grove.means):
        taken = 0
        for row in range(len(bins)):  # Knuth's selection sampling keeps the rows in order
            drawn[taken] = row
            taken += random_below(scratch.state, len(bins) - row) < size - taken
        tree = Sapling(Nodes(grove.child[k], grove.column[k], grove.cut[k]), room.spans, room.waiting)
        for node in range(grow(bins, records, drawn[:size], drawn[:0], rules, scratch, tree)):
            if not tree.nodes.child[node]:
                leaf, total, weight = drawn[tree.spans[node, 0] : tree.spans[node, 1]], 0.0, 0.0
                for row in leaf:
                    total += records[row, WEIGHT] * records[row, OUTCOME]
                    weight += records[row, WEIGHT]
                means[node, 0], means[node, 1] = total / len(leaf), weight / len(leaf)


@kernel
def add_leaves(grove: Grove, bins: Bins, sums: Matrix) -> None:
    """Add to each row's sums the means of its leaves."""
    every = np.arange(len(bins), dtype=np.uint32)
    leaves, moving = every.copy(), every.copy()
    for k, means in enumerate(grove.means):
        route(bins, Nodes(grove.child[k], grove.column[k], grove.cut[k]), 0, every, leaves, moving)
        for row in range(len(bins)):
            sums[row, 0] += means[leaves[row], 0]
            sums[row, 1] += means[leaves[row], 1]
