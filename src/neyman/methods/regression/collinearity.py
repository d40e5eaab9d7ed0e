"""Least squares through a triangular factor, which also shows the columns that earlier ones determine."""

import numpy as np

from neyman.methods.features import chunks
from neyman.sample import Matrix

LEFT = 1e-7
"""A column is determined by others if they leave less than this share of its length."""
RUN_ROWS = 8_192


def triangle(x: Matrix) -> Matrix:
    """R with R'R = X'X. That product squares the rounding error, so nearly collinear columns take Householder's way."""
    gram = x.T @ x
    try:
        upper = np.asarray(np.linalg.cholesky(gram, upper=True))
        if np.all(np.diag(upper) ** 2 > 1e-4 * np.diag(gram)):
            return upper
    except np.linalg.LinAlgError:
        pass
    upper = np.empty((0, x.shape[1]))
    for rows in chunks(len(x), RUN_ROWS):
        upper = np.asarray(np.linalg.qr(np.vstack([upper, x[rows]]), mode="r"))
    return upper


def independent(columns: Matrix) -> list[int]:
    """The positions of the columns that those before them do not determine."""
    basis, kept = np.empty((min(columns.shape), len(columns))), list[int]()
    for position, column in enumerate(columns.T):
        left, known = column, basis[: len(kept)]
        for _ in range(2):
            left = left - (known @ left) @ known
        if (length := np.linalg.norm(left)) > LEFT * np.linalg.norm(column):
            basis[len(kept)] = left / length
            kept.append(position)
    return kept


def inverse_root(columns: Matrix) -> Matrix:
    """T such that the independent `columns` times T are orthonormal. TT' is the inverse of their Gram matrix."""
    lengths = np.linalg.norm(columns, axis=0)
    return np.asarray(np.linalg.inv(np.linalg.qr(columns / lengths, mode="r")) / lengths[:, None])
