"""Each row's nearest neighbours in a pool, with replacement and with all ties."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from neyman.errors import InputError
from neyman.sample import Matrix, Rows, Vector

ROUNDING = 1e-10
"""Distances that differ by less, in standard deviations, are equal: a position's error does not shrink with a gap."""
MOST_PAIRS = 100_000_000
LEAF_ROWS = 48
"""In many dimensions most leaves are visited, so large ones are quicker."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Identical rows of the pool are one place, so that a million ties cost no more than one."""

    links: csr_array
    """From each seeking row to the places of its matches."""
    places: csr_array
    """From each place to its rows of the pool."""
    sizes: Vector
    """How many matches each seeking row has."""

    def mean(self, values: Matrix) -> Matrix:
        """For each seeking row, the mean over its matches of the pool's `values`; 0 if it has none."""
        return np.asarray((self.links @ (self.places @ values)).T / self.sizes.clip(1)).T

    def usage(self, power: int = 1) -> Vector:
        """For each row of the pool, the sum of its weights as a match, or of a power of them."""
        return np.asarray(self.places.T @ (self.links.T @ self.sizes.clip(1) ** -power))


def nearest(seeking: Matrix, pool: Matrix, count: int, tolerance: float = 0.0, caliper: float | None = None) -> Matches:
    """All of the pool within `tolerance` of the `count`-th smallest squared distance, and within the caliper."""
    place = np.zeros(len(pool), dtype=np.intp)
    for values in pool.T:
        codes, distinct = pd.factorize(values)
        place = pd.factorize(place * len(distinct) + codes)[0]
    copies = np.bincount(place)
    points = np.empty((len(copies), pool.shape[1]))
    points[place] = pool
    tree, limit = KDTree(points, LEAF_ROWS, balanced_tree=False), np.inf if caliper is None else caliper + ROUNDING
    pairs: list[tuple[Rows, Rows]] = []
    left, asked = np.argsort(seeking[:, 0], kind="stable"), count + 1  # in order, the tree stays in the cache
    while len(left):
        asked = min(asked, len(points))
        if len(left) * asked > MOST_PAIRS:
            raise InputError("There are too many matches to hold. Lower `tie_tolerance` or `neighbours`.")
        answer = tree.query(seeking[left], asked, distance_upper_bound=limit)
        distances, found = (np.reshape(part, (len(left), asked)) for part in answer)
        found = np.minimum(found, len(points) - 1)  # what is out of reach is infinitely far
        last = np.minimum((copies[found].cumsum(axis=1) < count).sum(axis=1), asked - 1)
        reach = np.sqrt(distances[np.arange(len(left)), last] ** 2 + tolerance) + ROUNDING
        within = distances <= np.minimum(reach, limit)[:, None]
        done = ~within[:, -1] | (asked == len(points))
        rows, columns = np.nonzero(within & done[:, None])
        pairs.append((left[rows], found[rows, columns]))
        left, asked = left[~done], 4 * asked
    rows, columns = (np.concatenate(side) for side in zip(*pairs, strict=True))
    links = csr_array((np.ones(len(rows)), (rows, columns)), (len(seeking), len(points)))
    places = csr_array((np.ones(len(pool)), (place, np.arange(len(pool)))), (len(points), len(pool)))
    return Matches(links, places, np.asarray(links @ copies))
