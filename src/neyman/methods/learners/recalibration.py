"""Undo the stack's shrinkage along the controls that matter most.

The best predictor shrinks a faint signal. An orthogonal score's bias is the mean product of two nuisances' errors,
so what both have shrunk stays in the estimate, whereas independent noise cancels. Each stacked prediction is therefore
corrected by an almost unpenalised regression on curves in the few controls that drive any of the nuisances. This is
multi-accuracy calibration (Kim, Ghorbani and Zou 2019), with the controls chosen as in double selection.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners import gram
from neyman.methods.learners.design import bends, design, take, thinned, with_levels
from neyman.methods.learners.regression import effective, least_squares, logistic, logit, probability
from neyman.methods.nuisance import Mean
from neyman.methods.portable.ties import descending, first_largest
from neyman.sample import Matrix, Rows, Vector

SCREENED_ROWS, SCREENED_COLUMNS = 5_000, 40
LEAST_EVIDENCE = 6.0
"""The χ² that a control must explain in some nuisance's predictions."""
ROWS_PER_TERM, MOST_TERMS = 15, 40
PAIRED = 3
"""The products of this many leading controls are terms too."""
PENALTY = 1.0
WAVES = 2


def recalibrated(
    features: Features, means: Mapping[str, Mean], predictions: Mapping[str, Vector], units: Rows
) -> dict[str, Vector]:
    """The predictions that change. Noise in an inverse weight costs much, and the other fit of its pair suffices."""
    x = features.prepared(design).dense
    signals = [_signal(mean, predictions[name], features.w) for name, mean in means.items() if not mean.for_bounds]
    if not signals or not (chosen := _leading(x, np.array(signals), features.w)):
        return {}
    terms = np.array(list(_terms(x[:, chosen]))).T
    wanted = {name: mean for name, mean in means.items() if not mean.inverted}
    return {name: _corrected(mean, predictions[name], terms, features.w, units) for name, mean in wanted.items()}


def _signal(mean: Mean, predicted: Vector, w: Vector) -> Vector:
    """The predictions, scaled so that any part's variance is the χ² with which the rows would show it."""
    rows = mean.within(np.arange(len(w)))
    noise = np.average((mean.target.values - predicted)[rows] ** 2, weights=w[rows])
    centred = predicted - np.average(predicted, weights=w)
    return centred * np.sqrt(effective(w[rows]).sum() / noise) if noise else 0 * centred


def _curves(values: Vector) -> Matrix:
    """A standardized column, its square and cosines of its ranks, as lines."""
    ordered, tame = np.sort(values), values.clip(-4, 4)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    angles = np.pi * ranks / (2 * len(values))
    return np.array([tame, tame**2, *(np.cos(wave * angles) for wave in range(1, WAVES + 1))])


def _leading(x: Matrix, signals: Matrix, w: Vector) -> list[int]:
    """Columns, in the order in which their curves explain most of what is left of any one signal."""
    some = thinned(np.arange(len(x)), SCREENED_ROWS)
    x, signals, share = take(x, some), signals[:, some], w[some] / w[some].sum()
    worth = (((signals * share) @ x) ** 2 + bends(signals * share, x, share) ** 2).sum(axis=0)
    screened = descending(worth)[:SCREENED_COLUMNS]
    lines = np.vstack([*(_curves(x[:, j]) for j in screened), signals])
    covariance = gram.centred(gram.grams(lines.T, share)[0])
    groups = np.arange(len(lines) - len(signals)).reshape(len(screened), 2 + WAVES)
    chosen: list[int] = []
    while len(chosen) < len(screened):
        own = covariance[groups[:, :, None], groups[:, None, :]] + 1e-3 * np.eye(2 + WAVES)
        cross = covariance[groups][:, :, groups.size :]
        evidence = (cross * np.linalg.solve(own, cross)).sum(axis=1).max(axis=1)
        evidence[chosen] = 0.0
        if evidence[best := first_largest(evidence)] < LEAST_EVIDENCE:
            break
        chosen.append(best)
        covariance -= covariance[groups[best]].T @ np.linalg.solve(own[best], covariance[groups[best]])
    return [int(screened[j]) for j in chosen]


def _terms(x: Matrix) -> Iterator[Vector]:
    """The most needed first: every column, then the squares, the leading products, and finer curves."""
    curves = [_curves(values)[: len(np.unique(values)) - 1] for values in x.T]
    pairs = [curves[j][0] * curves[k][0] for j in range(min(PAIRED, len(curves))) for k in range(j)]
    tiers = [[lines[tier] for lines in curves if tier < len(lines)] for tier in range(2 + WAVES)]
    for term in [*tiers[0], *tiers[1], *pairs, *(line for tier in tiers[2:] for line in tier)][:MOST_TERMS]:
        yield (term - term.mean()) / (term.std() or 1.0)


def _corrected(mean: Mean, predicted: Vector, terms: Matrix, w: Vector, units: Rows) -> Vector:
    rows = mean.within(np.arange(len(w)))
    y, w = mean.target.values[rows], effective(w[rows])
    support = min(w.sum(), np.count_nonzero(np.bincount(units[rows])))
    if binary := mean.target.binary:
        support = min(support, 4 * y.sum(), 4 * (1 - y).sum())
    if not (count := int(support // ROWS_PER_TERM)):
        return predicted
    whole = with_levels(terms[:, :count], ())
    x, index = whole.take(rows), logit(predicted) if binary else predicted
    if binary:
        index = index + whole.times(logistic(x, y, w, PENALTY, index[rows], tolerance=1e-6))
    else:
        index = index + whole.times(least_squares(x, y - index[rows], w, PENALTY))
    if mean.where is not None:
        # An arm's residuals stand in for the other arm's, so each is that of the fit without its own row.
        fitted = probability(index[rows]) if binary else index[rows]
        curvature = fitted * (1 - fitted) if binary else 1.0
        z = np.column_stack([np.ones(len(rows)), x.dense])
        reach = w * np.vecdot(z @ gram.inverse(gram.grams(x.dense, w * curvature)[0], PENALTY), z)
        index[rows] -= reach * (y - fitted) / (1 - reach * curvature)
    return probability(index) if binary else index
