"""A smooth model of the effect, g(x), which corrects the forest's bias.

A forest averages over a neighbourhood, and so flattens any slope. With ḡ the same average of g, g − ḡ estimates
what was lost. g is a sparse sum of curves in one column and of products of two, chosen by forward selection on
the loss Σw(y − g·d)² (Nie and Wager 2021). Every half-sample chooses and fits its own from a common short list.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from math import log

import numpy as np
from numpy.typing import NDArray

from neyman.methods.features import chunks
from neyman.methods.portable.ties import TOLERANCE, descending, first_largest
from neyman.methods.trees.bins import HIGHEST, LOWEST, Bins, View
from neyman.methods.trees.training import TREND, Growth, Training, at_most
from neyman.sample import Matrix, Rows, Vector

WAVES = np.array([2, 1, 3, 4, 5])
"""After the straight line, a column's curves are cos(πku) of its rank u."""
LISTED, MOST_CURVES, MOST_CROSSED, MOST_CURVED_CROSSED = 32, 100, 16, 4
FEWEST_EFFECTIVE_ROWS = 8
MOST_ROWS = 100_000
"""The short list is drawn up on no more than this."""
CHUNK = 8192

Term = tuple[tuple[int, int], tuple[Vector, Vector], float]
"""Two views, a value for each of their bins, and the χ² that their product must reach."""


@dataclass(frozen=True, eq=False)
class Terms:
    """The short list. The first term is the constant."""

    views: Rows
    tables: Matrix
    """By term, factor and bin + 128."""
    hurdles: Vector

    def at(self, bins: Bins) -> Matrix:
        """Each term's value on each row."""
        codes = {view: bins[:, view].astype(np.intp) + 128 for view in set(self.views.flat)}
        values = np.empty((len(self.views), len(bins)))
        for row, (one, other), (first, second) in zip(values, self.views, self.tables, strict=True):
            np.multiply(first[codes[one]], second[codes[other]], out=row)
        return values.T

    def take(self, chosen: list[int]) -> "Terms":
        return Terms(self.views[chosen], self.tables[chosen], self.hurdles[chosen])


def constant() -> Terms:
    """No trend."""
    return Terms(np.zeros((1, 2), np.intp), np.ones((1, 2, 256)), np.zeros(1))


def short_list(training: Training, growth: Growth) -> Terms:
    """The most promising terms, significant or not, with hurdles in units of the loss."""
    training = training.take(at_most(len(training.y), MOST_ROWS, growth.generator(TREND)))
    y, d, w = training.y, training.d, training.w
    residual = y - d * (w @ (d * y)) / max(float(w @ d**2), 1e-12)
    noise = training.noise(residual)
    views, tables, hurdles = zip(*_candidates(training, residual, noise), strict=True)
    terms = Terms(np.array(views), np.array(tables), np.array(hurdles))
    gram, moments = np.zeros((len(hurdles),) * 2), np.zeros(len(hurdles))
    fourth, robust = np.zeros((2, len(hurdles)))
    for part in chunks(len(y), CHUNK):
        z = terms.at(training.bins[part]) * (np.sqrt(w[part]) * d[part])[:, None]
        gram += z.T @ z
        moments += (np.sqrt(w[part]) * y[part]) @ z
        robust += (w[part] * residual[part] ** 2) @ np.square(z, out=z)
        fourth += np.vecdot(z.T, z.T)
    # A term that rests on a few rows would fit their noise, however large its χ².
    hurdle = np.where(np.diag(gram) ** 2 > (FEWEST_EFFECTIVE_ROWS + TOLERANCE) * fourth, terms.hurdles, np.inf)
    hurdle *= noise * _noisier(robust, np.diag(gram))
    chosen, coefficients = forward(gram, moments, hurdle)
    listed = forward(gram, moments, hurdle, least_gain=-np.inf)[0]
    # What the significant terms explain is no noise, so the hurdles are set again from what they leave.
    terms, residual = terms.take(listed), y - d * (terms.take(chosen).at(training.bins) @ coefficients)
    robust = (w * d * residual) ** 2 @ terms.at(training.bins) ** 2
    noise = min(noise, training.noise(residual) * len(y) / max(len(y) - 2 * len(chosen), 1))
    return replace(terms, hurdles=terms.hurdles * noise * _noisier(robust, np.diag(gram)[listed]))


def _noisier(robust: Vector, squares: Vector) -> Vector:
    """How much noisier than the rest are the rows that each term rests on, from Σz²r² and Σz²; at least 1."""
    noise = robust / np.maximum(squares, 1e-300)
    return np.maximum(noise / max(noise[0], 1e-300), 1)


def fit_trend(values: NDArray[np.float32], y: Vector, d: Vector, w: Vector, hurdles: Vector) -> tuple[Vector, float]:
    """Each term's coefficient on these rows, most of them zero, and the slope that the constant alone gets."""
    gram, moments = np.zeros((len(hurdles),) * 2), np.zeros(len(hurdles))
    for part in chunks(len(y), CHUNK):
        z = values[part] * (np.sqrt(w[part]) * d[part])[:, None]
        gram += z.T @ z
        moments += (np.sqrt(w[part]) * y[part]) @ z
    gram[0, 0] += 1e-12
    chosen, fitted = forward(gram, moments, hurdles)
    coefficients = np.zeros(len(hurdles))
    coefficients[chosen] = fitted
    return coefficients, float(moments[0] / gram[0, 0])


def forward(gram: Matrix, moments: Vector, hurdles: Vector, least_gain: float = 0.0) -> tuple[list[int], Vector]:
    """From the constant, add the term whose fall in loss most exceeds its hurdle, and so on; then least squares.

    Each step is one of Cholesky's, and so costs no pass over the rows.
    """
    left, unexplained, floor = np.diag(gram).copy(), moments.copy(), 0.02 * np.diag(gram) + 1e-300
    factor, chosen, best = np.zeros((LISTED, len(moments))), list[int](), 0
    for step in range(LISTED):
        root = np.sqrt(max(left[best], 1e-300))
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / root
        unexplained -= factor[step] * (unexplained[best] / root)
        left -= factor[step] ** 2
        chosen.append(best)
        gains = np.where(left > floor, unexplained**2 / np.maximum(left, floor) - hurdles, -np.inf)
        if gains[best := first_largest(gains)] <= least_gain:
            break
    return chosen, np.asarray(np.linalg.lstsq(gram[np.ix_(chosen, chosen)], moments[chosen])[0], np.float64)


def _candidates(training: Training, residual: Vector, noise: float) -> Iterator[Term]:
    """A hurdle is 2 ln m + 2 for a term that is one of about m as simple: noise alone reaches about 2 ln m."""
    ones, count = np.ones(256), max(len(training.views), 2)
    information, scores = training.w * training.d**2, training.w * training.d * residual
    curves, squares = [], []
    for seen, codes in zip(training.views, training.bins.T, strict=False):
        codes = codes.astype(np.intp) + 128
        curves.append(_curves(seen, np.bincount(codes, minlength=256) / len(codes)))
        variances = noise * curves[-1] ** 2 @ np.bincount(codes, information, 256) + 1e-300
        squares.append((curves[-1] @ np.bincount(codes, scores, 256)) ** 2 / variances)
    yield (0, 0), (ones, ones), 0.0
    alone = [
        (view, k, 2 * log(count * (k + 1) ** 1.5) + 2) for view in range(len(curves)) for k in range(len(curves[view]))
    ]
    for place in descending(np.array([squares[view][k] - hurdle for view, k, hurdle in alone]))[:MOST_CURVES]:
        view, k, hurdle = alone[place]
        yield (view, view), (curves[view][k], ones), hurdle
    leading = descending(np.array([some[:3].sum() for some in squares]), scale=1.0)[:MOST_CROSSED].tolist()
    for (_, one), (place, other) in combinations(enumerate(leading), 2):
        depth = 2 if place < MOST_CURVED_CROSSED else 1
        for (j, first), (k, second) in product(enumerate(curves[one][:depth]), enumerate(curves[other][:depth])):
            yield (one, other), (first, second), 2 * log(count * (j + 1) * (k + 1) * (place + 1)) + 2


def _curves(view: View, shares: Vector) -> Matrix:
    """A view's orthonormal curves, a row each, by bin. Of a column's two views, the second stands for its gaps."""
    if view.missing == "highest":
        raw = (np.arange(256) == HIGHEST + 128)[None].astype(np.float64)
    else:
        edges = view.edges if len(view.edges) > 1 else np.array([0.0, 1.0])
        ends = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
        known = slice(LOWEST + 129, LOWEST + 129 + len(ends) - 1)
        mass = shares[known] / max(shares[known].sum(), 1e-300)
        line, rank = (ends[1:] + ends[:-1] - 2 * ends[0]) / (ends[-1] - ends[0]), np.cumsum(mass) - mass / 2
        shapes = np.vstack([line, np.cos(np.pi * WAVES[:, None] * rank)])
        raw = np.zeros((len(shapes), 256))
        raw[:, known] = shapes - (shapes @ mass)[:, None]
    kept = np.ones((1, 256))
    for curve in raw:
        rest = curve - (kept @ (shares * curve)) @ kept
        if (size := shares @ rest**2) > 1e-4 * (shares @ curve**2) + 1e-20:
            filled = rest[shares > 0]  # an empty bin is held within the range of those that have rows
            kept = np.vstack([kept, rest.clip(filled.min(), filled.max()) / np.sqrt(size)])
    return kept[1:]
