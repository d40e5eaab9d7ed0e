"""Sums of products in a fixed order. `@` goes to BLAS, whose order depends on the processor's vector width."""

import numpy as np

from neyman.sample import Matrix, Vector


def dot(one: Vector, other: Vector) -> float:
    """`one @ other`. numpy builds a single version of `einsum` for all processors of a family."""
    return float(np.einsum("i,i", one, other))


def column_sums(w: Vector, x: Matrix) -> Vector:
    """`w @ x`."""
    return np.asarray(np.einsum("i,ij->j", w, x))
