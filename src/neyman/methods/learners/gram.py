"""Sums of squares and products by block of rows, from which every fold's linear fits follow.

A moment matrix is Σ w z z' for z = (1, x, y). Those of the blocks add up to that of any training set, and
with v = (−intercept, −slopes, 1), v'Mv is the squared error of a fit on the rows of M.
"""

from collections.abc import Callable

import numpy as np

from neyman.methods.features import Features, chunks
from neyman.methods.learners.design import CHUNK_CELLS, Design, take
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.splits import Blocks
from neyman.sample import Column, Matrix, Rows, Vector

Prepare = Callable[[Features], Design]

MOST_COLUMNS = 1000
CHUNK_ROWS = 32_768
ROUNDING = 1e-12
"""A variance this small beside the numbers that it came from is rounding error."""


def suits(x: Design) -> bool:
    """Whether Gram matrices are smaller than the rows that they stand for, or small anyway."""
    return not x.levels and x.p <= min(MOST_COLUMNS, max(len(x.dense), 200))


def grams(x: Matrix, w: Vector, labels: Rows | None = None) -> Matrix:
    """Σ w (1, x)(1, x)' over the rows of each label, in one pass."""
    n, p = x.shape
    sums = np.zeros((1 if labels is None else labels.max() + 1, p + 1, p + 1))
    for chunk in chunks(n, max(CHUNK_CELLS // (p + 1), 500 * len(sums))):
        roots = np.sqrt(w[chunk])
        piece = np.multiply(x[chunk], roots[:, None], order="F")
        for label, total in enumerate(sums):
            root, scaled = roots, piece
            if labels is not None:
                rows = np.flatnonzero((labels[chunk] == label) & (roots > 0))
                root, scaled = roots[rows], take(piece, rows)
            total[0, 0] += root @ root
            total[0, 1:] += root @ scaled
            total[1:, 1:] += scaled.T @ scaled
    sums[:, 1:, 0] = sums[:, 0, 1:]
    return sums


def bordered(gram: Matrix, x: Matrix, weighted_target: Vector, labels: Rows) -> Matrix:
    """Moment matrices from the Gram matrices by label. Σwy² is left at 0: it cancels when fits are compared."""
    moments = np.zeros((len(gram), gram.shape[1] + 1, gram.shape[1] + 1))
    moments[:, :-1, :-1] = gram
    for rows in chunks(len(x), CHUNK_ROWS):
        by_label = (labels[rows] == np.arange(len(gram))[:, None]) * weighted_target[rows]
        moments[:, -1, 0] += by_label.sum(axis=1)
        moments[:, -1, 1:-1] += by_label @ x[rows]
    moments[:, :, -1] = moments[:, -1]
    return moments


def inner_moments(features: Features, problem: Problem, prepare: Prepare) -> tuple[Matrix, float]:
    """The moment matrix of each training block, and the constant that was subtracted from the target."""
    moments, shift = features.prepared(_block_moments, prepare, problem.split.blocks, problem.mean)
    return moments[problem.inner_blocks], shift


def centred(moments: Matrix) -> Matrix:
    """The sums about their means, which takes the intercept out. Works on a stack of matrices too."""
    sums = moments[..., 0, 1:]
    return moments[..., 1:, 1:] - sums[..., :, None] * (sums / moments[..., :1, 0])[..., None, :]


def inverse(gram: Matrix, penalty: Vector | float = 0.0) -> Matrix:
    """A generalized inverse of the Gram matrix of (1, x), with a ridge penalty on the slopes.

    A column that is constant on these rows gets no slope, and collinear columns share theirs.
    """
    about_means = centred(gram)
    varies = np.diag(about_means) > ROUNDING * np.diag(gram)[1:]
    about_means[np.diag_indices_from(about_means)] += penalty
    scale = varies / np.sqrt(np.where(varies, np.diag(about_means), 1.0))
    values, axes = np.linalg.eigh(about_means * np.outer(scale, scale))
    kept = values > ROUNDING * values.max(initial=0.0)
    root = scale[:, None] * axes[:, kept] / np.sqrt(values[kept])
    root = np.vstack([-gram[0, 1:] @ root / gram[0, 0], root])
    result = root @ root.T
    result[0, 0] += 1 / gram[0, 0]
    return np.asarray(result)


def _weights(features: Features, where: Column | None) -> Vector:
    return features.w if where is None else features.w * where.values


def _block_grams(features: Features, prepare: Prepare, blocks: Blocks, where: Column | None) -> Matrix:
    return grams(features.prepared(prepare).dense, _weights(features, where), blocks.labels)


def _block_moments(features: Features, prepare: Prepare, blocks: Blocks, mean: Mean) -> tuple[Matrix, float]:
    """No block's sums depend on another's targets, but for a shift that guards against rounding."""
    gram = features.prepared(_block_grams, prepare, blocks, mean.where)
    y = mean.target.values
    shift = 0.0 if mean.target.binary else float(y.mean())
    weighted = _weights(features, mean.where) * (y - shift)
    return bordered(gram, features.prepared(prepare).dense, weighted, blocks.labels), shift
