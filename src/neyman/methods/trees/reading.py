"""Reading honest trees: which cell each row falls in, and sums over those cells."""

import numpy as np

from neyman.methods.portable.compiled import kernel
from neyman.methods.trees import lanes
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.growing import Nodes, route
from neyman.methods.trees.honest import LEVELS, Trees
from neyman.methods.trees.workspace import Indices, Singles
from neyman.sample import Matrix, Vector


@kernel
def leaves_of(trees: Trees, bins: Bins, rows: Indices) -> Indices:
    """The leaf's cell for each tree and each of `rows`."""
    nodes, found = Nodes(trees.child, trees.column, trees.cut), np.empty((len(trees.roots), len(rows)), np.uint32)
    leaves, moving = np.empty(len(bins), np.uint32), np.empty(len(rows), np.uint32)
    for tree in range(len(trees.roots)):
        route(bins, nodes, int(trees.roots[tree]), rows, leaves, moving)
        for i in range(len(rows)):
            found[tree, i] = trees.column[leaves[rows[i]]]
    return found


@kernel
def add_cells(trees: Trees, leaves: Indices, rows: Indices, sums: Matrix) -> None:
    """Add the rows' cells to `sums`, which is by row, level and moment."""
    for i in range(len(rows)):
        row = rows[i]
        for tree in range(len(leaves)):
            cell = leaves[tree, i]
            for level in range(LEVELS):
                lanes.add_row(sums, row * LEVELS + level, trees.cells, cell)
                cell = trees.above[cell]


@kernel
def add_spread(trees: Trees, leaves: Indices, rows: Indices, slopes: Singles, shifts: Vector, sums: Matrix) -> None:
    """Add to `sums` the square of the group's mean ρ, and the mean of its pairs' squares.

    A pair's ρ is the row's shift, plus the mean over its two trees of the cells' moments times `slopes`.
    """
    pairs = len(leaves) // 2
    for i in range(len(rows)):
        row, total, squares = rows[i], 0.0, 0.0
        for pair in range(pairs):
            one, other, deviation = leaves[2 * pair, i], leaves[2 * pair + 1, i], 0.0
            for level in range(LEVELS):
                deviation += lanes.dot_rows(slopes, row * LEVELS + level, trees.cells, one, other)
                one, other = trees.above[one], trees.above[other]
            deviation = shifts[row] + deviation / 2
            total += deviation
            squares += deviation * deviation
        sums[row, 0] += (total / pairs) ** 2
        sums[row, 1] += squares / pairs
