"""Grows one tree as flat arrays, and sends rows down it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neyman.methods.portable.compiled import helper
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.labels import ARM, Records
from neyman.methods.trees.splitting import best_split
from neyman.methods.trees.workspace import NO_CUT, Indices, Rules, Scratch


class Nodes(NamedTuple):
    """The nodes of one tree or more. A row goes to `child` if its bin is at most `cut`, else to the next."""

    child: Indices
    """Zero for a leaf. Children come after their parent."""
    column: Indices
    """A leaf has no column, so an honest tree keeps the number of its cell here."""
    cut: Bins


class Sapling(NamedTuple):
    """A tree being grown."""

    nodes: Nodes
    spans: NDArray[np.int64]
    """Where each node's splitting rows start and stop, then its estimation rows."""
    waiting: Indices


def sapling_for(rows: int, rules: Rules) -> Sapling:
    """Room for any tree that splits on at most `rows` rows."""
    most = 2 * (rows // sum(rules.least)) + 1
    nodes = Nodes(np.zeros(most, np.uint32), np.zeros(most, np.uint32), np.zeros(most, np.int8))
    return Sapling(nodes, np.zeros((most, 4), np.int64), np.zeros(most, np.uint32))


@helper
def grow(
    bins: Bins, records: Records, rows: Indices, held: Indices, rules: Rules, scratch: Scratch, tree: Sapling
) -> int:
    """Split on `rows`, and return the number of nodes. Both lists of rows end up ordered by leaf.

    The estimation rows `held` go along so that every leaf gets enough of them. Their outcomes are never read.
    """
    nodes, spans, waiting = tree
    _open(tree, 0, 0, len(rows), 0, len(held))
    waiting[0] = 0
    count = depth = 1
    while depth:
        node = np.int64(waiting[depth - 1])
        start, stop, held_start, held_stop = spans[node, 0], spans[node, 1], spans[node, 2], spans[node, 3]
        column, cut = best_split(bins, records, rows[start:stop], rules, scratch)
        if cut == NO_CUT:
            depth -= 1
            continue
        middle = start + partition(bins, rows[start:stop], column, cut, scratch.spare)
        held_middle = held_start + partition(bins, held[held_start:held_stop], column, cut, scratch.spare)
        left = _enough(records, held[held_start:held_middle], rules)
        right = _enough(records, held[held_middle:held_stop], rules)
        if left and right:
            nodes.child[node], nodes.column[node], nodes.cut[node] = count, column, cut
            _open(tree, count, start, middle, held_start, held_middle)
            _open(tree, count + 1, middle, stop, held_middle, held_stop)
            waiting[depth - 1], waiting[depth] = count + 1, count
            count, depth = count + 2, depth + 1
        elif left:  # a child with too few estimation rows is replaced by its sibling
            spans[node, 1] = middle
        elif right:
            spans[node, 0] = middle
        else:
            depth -= 1
    return count


@helper
def _open(tree: Sapling, node: int, start: int, stop: int, held_start: int, held_stop: int) -> None:
    tree.nodes.child[node] = tree.nodes.column[node] = tree.nodes.cut[node] = 0
    tree.spans[node, 0], tree.spans[node, 1] = start, stop
    tree.spans[node, 2], tree.spans[node, 3] = held_start, held_stop


@helper
def _enough(records: Records, held: Indices, rules: Rules) -> bool:
    low, high, both = rules.least_held
    treated = 0
    if low or high:
        for row in held:
            treated += int(records[row, ARM])
    return len(held) >= both and treated >= high and len(held) - treated >= low


@helper
def partition(bins: Bins, rows: Indices, column: int, cut: int, spare: Indices) -> int:
    """Move the rows that go left to the front, in order and without a branch, and count them."""
    left = right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        rows[left] = spare[right] = row
        goes_left = bins[row, np.uint64(column)] <= cut
        left += np.uint64(goes_left)
        right += np.uint64(not goes_left)
    for j in range(right):
        rows[left + np.uint64(j)] = spare[j]
    return np.int64(left)  # type: ignore[return-value]


@helper
def route(bins: Bins, nodes: Nodes, root: int, rows: Indices, leaves: Indices, moving: Indices) -> None:
    """Set `leaves[row]` for each of `rows`.

    All rows step down a level together, so no step waits for the last and no branch is mispredicted.
    """
    for i in range(len(rows)):
        leaves[rows[i]], moving[i] = root, rows[i]
    count = np.uint64(len(rows) if nodes.child[root] else 0)
    while count:
        still = np.uint64(0)
        for i in range(count):
            row = moving[i]
            node = leaves[row]
            node = nodes.child[node] + np.uint32(bins[row, nodes.column[node]] > nodes.cut[node])
            leaves[row], moving[still] = node, row
            still += np.uint64(nodes.child[node] != 0)
        count = still
