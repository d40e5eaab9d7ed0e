"""For fixed effects that few rows link, such as firms between which few workers move.

Two effects form a graph, with a node for each group and an edge for each pair that share rows. Their normal equations
are its Laplacian, whose approximate Cholesky factor (Gao, Kyng and Spielman 2023) undoes the weak links.
"""

from collections.abc import Callable, Sequence

import numpy as np
from approx_chol import factorize
from scipy.sparse import block_array, csr_array, diags_array

from neyman.sample import Vector

FEWEST_GROUPS = 50
"""Conjugate gradients need no help with fewer."""
SHIFT = 1e-9
"""Of each group's weight. It makes the Laplacian invertible."""


def preconditioner(crossed: Sequence[csr_array], roots: Sequence[Vector]) -> Callable[[Vector], Vector]:
    """An approximate inverse of I − C'C for each block C. `roots` has the root of the weight of each of its groups."""
    ends = np.cumsum([len(root) for root in roots])[:-1]
    inverses = list(map(_inverse, crossed, roots))

    def precondition(gradient: Vector) -> Vector:
        return np.concatenate([inverse(part) for inverse, part in zip(inverses, np.split(gradient, ends), strict=True)])

    return precondition


def _inverse(products: csr_array, root: Vector) -> Callable[[Vector], Vector]:
    if len(root) < FEWEST_GROUPS or min(products.data.min(), root.min()) <= 0:  # slopes about a mean make no graph
        return np.asarray
    links = products[np.diff(products.indptr) > 1]  # a worker who stays links nothing
    links = links @ diags_array(root)
    links = csr_array(diags_array(links.sum(axis=1)) @ links)  # now the weight of the rows that each pair shares
    degrees = np.concatenate([links.sum(axis=1), links.sum(axis=0) + SHIFT * root**2])
    edges = block_array([[None, links], [csr_array(links.T), None]])
    factor = factorize(csr_array(diags_array(degrees) - edges))
    padding = np.zeros(links.shape[0])

    def inverse(gradient: Vector) -> Vector:
        return np.asarray(root * factor.solve(np.append(padding, root * gradient))[len(padding) : len(degrees)])

    return inverse
