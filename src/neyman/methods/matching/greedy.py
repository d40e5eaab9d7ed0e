"""Matching without replacement: each row in turn takes the nearest row of the pool that is still free.

The pool is held in a k-d tree (Bentley 1975) that counts each node's free rows. A search skips what is used up, so
it stays quick where the pool runs out.
"""

from math import ceil, log2, sqrt

import numpy as np
from scipy.sparse import csr_array, eye_array

from neyman.methods.matching.neighbours import ROUNDING, Matches
from neyman.methods.portable.compiled import helper, kernel
from neyman.methods.portable.ties import ascending
from neyman.sample import Mask, Matrix, Rows, Vector

LEAF = 16


def one_to_one(
    seeking: Matrix, pool: Matrix, turns: Rows, count: int, limit: float, rng: np.random.Generator
) -> Matches:
    """`turns` orders the seeking rows. Each has its first match before any has a second, and none beyond `limit`.

    The pool is shuffled, so that ties do not fall by the order of the data.
    """
    depth = max(ceil(log2(len(pool) / LEAF)), 0)
    slots = ceil(len(pool) / 2**depth) * 2**depth
    rows = np.resize(rng.permutation(len(pool)), slots)  # copies fill the leaves, and are never free
    order, low, high = _tree(pool[rows], depth)
    rows, free = rows[order], order < len(pool)
    counts = np.concatenate([free.reshape(2**level, -1).sum(axis=1) for level in range(depth + 1)])
    queue = np.tile(turns, count)
    taken = np.full(len(queue), -1, dtype=np.intp)
    tree = np.ascontiguousarray(pool[rows]), low, high, counts, free
    _take_in_turn(np.ascontiguousarray(seeking), queue, *tree, limit, taken)
    pairs = queue[taken >= 0], rows[taken[taken >= 0]]
    links = csr_array((np.ones(len(pairs[0])), pairs), (len(seeking), len(pool)))
    return Matches(links, csr_array(eye_array(len(pool))), np.asarray(links.sum(axis=1)))


def _tree(points: Matrix, depth: int) -> tuple[Rows, Matrix, Matrix]:
    """The points' order by leaf, and each node's box. Node k is halved, on its widest side, into 2k + 1 and 2k + 2."""
    order, lows, highs = np.arange(len(points)), [], []
    ranks = np.empty(points.shape, dtype=np.intp)  # no two are equal, so a node has only one pair of halves
    for rank, values in zip(ranks.T, points.T, strict=True):
        rank[ascending(values, scale=1.0)] = order
    for level in range(depth + 1):
        by_node = order.reshape(2**level, -1)
        lows.append(np.column_stack([values[by_node].min(axis=1) for values in points.T]))
        highs.append(np.column_stack([values[by_node].max(axis=1) for values in points.T]))
        if level < depth:
            widths = highs[-1] - lows[-1]
            sides = (widths >= widths.max(axis=1, keepdims=True) - ROUNDING).argmax(axis=1)
            widest = ranks[by_node, sides[:, None]]
            halved = np.argpartition(widest, by_node.shape[1] // 2, axis=1)
            order = np.take_along_axis(by_node, halved, axis=1).ravel()
    return np.sort(order.reshape(2**depth, -1)).ravel(), np.vstack(lows), np.vstack(highs)


@helper
def _distance(point: Vector, low: Vector, high: Vector) -> float:
    """From a point to a box."""
    total = 0.0
    for j in range(len(point)):
        total += max(low[j] - point[j], point[j] - high[j], 0.0) ** 2
    return sqrt(total)


@kernel
def _take_in_turn(
    seeking: Matrix,
    queue: Rows,
    points: Matrix,
    low: Matrix,
    high: Matrix,
    counts: Rows,
    free: Mask,
    limit: float,
    taken: Rows,
) -> None:
    """Fills `taken` with each turn's slot in `points`, where one is free within `limit`.

    A slot displaces the best so far only if it is nearer by more than rounding.
    """
    first_leaf = len(counts) // 2
    leaf_size = len(points) // (first_leaf + 1)
    stack = np.zeros(128, dtype=np.intp)
    for turn in range(len(queue)):
        point, best, height = seeking[queue[turn]], limit, 1
        stack[0] = 0
        while height:
            height -= 1
            node = stack[height]
            if counts[node] == 0 or _distance(point, low[node], high[node]) >= best:
                continue
            if node < first_leaf:
                near, far = 2 * node + 1, 2 * node + 2
                if _distance(point, low[far], high[far]) < _distance(point, low[near], high[near]) - ROUNDING:
                    near, far = far, near
                stack[height], stack[height + 1] = far, near
                height += 2
                continue
            start = (node - first_leaf) * leaf_size
            for slot in range(start, start + leaf_size):
                distance = _distance(point, points[slot], points[slot])
                if free[slot] and distance < best:
                    best, taken[turn] = distance - ROUNDING, slot
        if taken[turn] >= 0:
            free[taken[turn]] = False
            node = first_leaf + taken[turn] // leaf_size
            while node >= 0:
                counts[node] -= 1
                node = (node - 1) // 2
