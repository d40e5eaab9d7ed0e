"""The frame that the basis learners share: a linear pilot, a search for a basis, and one joint refit.

The pilot turns any target into a weighted least-squares problem in a few columns, with the categories' effects
taken out. The search sees only that. Its basis is then fitted together with the categories, on the target's own
scale.
"""

from dataclasses import dataclass, replace

import numpy as np

from neyman.methods.features import Features, Model, chunks
from neyman.methods.learners import additive, elastic_net, network, splines
from neyman.methods.learners.basis import Search
from neyman.methods.learners.design import Design, bends, coded_above, thinned
from neyman.methods.learners.regression import effective, least_squares, logistic, probability
from neyman.methods.learners.targets import Target
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.portable.ties import TOLERANCE, descending
from neyman.methods.splits import Split
from neyman.options.learners import Additive, Network, Splines
from neyman.sample import Matrix, Rows, Vector

SEARCHES = {"additive": additive.find, "splines": splines.find, "network": network.find}
MOST_COLUMNS = 50
ROWS_PER_COLUMN = 10
SEARCH_ROWS = 20_000
REFIT_ROWS = 200_000
PIECE = 5_000
"""The rows on which a basis is evaluated at once: its working arrays are far larger than its result."""
LEVEL_SHRINKAGE = 0.25
"""Of what predicts best. Shrinkage leaves confounding in both residuals, whereas noise mostly cancels."""


@dataclass(frozen=True, eq=False)
class BasisModel:
    predict: Model
    shortlist: Rows
    """The columns and levels that show any sign of mattering, as `Problem.shortlist` counts them."""

    def __call__(self, features: Features, rows: Rows) -> Vector:
        return self.predict(features, rows)


def fit(features: Features, problem: Problem, options: Additive | Splines | Network) -> Model:
    # Every target thins to the same rows, so that the fits' errors still cancel.
    train, target = thinned(problem.train, REFIT_ROWS), Target.of(features, problem)
    y, w = target.scaled(problem.y[train]), effective(features.w[train])
    kept, slopes = features.prepared(_screened, problem.mean, problem.split)

    def narrowed(features: Features, rows: Rows) -> tuple[Design, Vector]:
        """These rows of the kept columns, and the lasso's fit on all the others."""
        x = features.prepared(_numbers_and_codes)
        if len(kept) == x.p:
            return x.take(rows), np.zeros(len(rows))
        return replace(x, dense=x.dense[:, kept]).take(rows), (x.dense @ slopes)[rows] / target.unit

    x, offset = narrowed(features, train)

    def regress(design: Design, penalty: Vector) -> Vector:
        if problem.binary:
            return logistic(design, y, w, penalty, offset, tolerance=1e-4)
        return least_squares(design, y - offset, w, penalty)

    def working(fitted: Vector) -> tuple[Vector, Vector]:
        """Residuals and weights of the least-squares problem that approximates the loss near `fitted`."""
        if not problem.binary:
            return y - offset - fitted, w
        chance = probability(offset + fitted)
        curvature = np.maximum(chance * (1 - chance), 0.1 * y.var())
        return (y - chance) / curvature, w * curvature

    mild = np.full(x.p, float(x.p))
    plain = Design(x.dense, x.codes[:0])
    pilot, level_penalty = regress(plain, mild), np.zeros(0)
    if x.levels:
        level_penalty = _level_penalty(x, *working(plain.times(pilot)))
        pilot = regress(x, np.append(mild, level_penalty))
    residual, weights = working(x.times(pilot))
    # Frequent levels are columns too, so that the search can find their interactions.
    frequent = np.flatnonzero(x.totals(w) > (0.05 + TOLERANCE) * w.sum())[: max(0, MOST_COLUMNS - x.p)]
    offered = np.append(kept, len(slopes) + frequent)
    searched = np.arange(len(offered))
    if (listed := np.isin(offered, problem.shortlist)).any():
        searched = np.flatnonzero(listed)
    some, rng = thinned(np.arange(len(train)), SEARCH_ROWS), np.random.default_rng(problem.seed)
    goal, find = plain.times(pilot[: x.p + 1]) + residual, SEARCHES[options.kind]
    rows = float(np.float32(w[some].sum()))  # equal weights must give a whole number, which sizes are cut from
    basis = find(Search(_columns(x.take(some), frequent, searched), goal[some], weights[some], rows, rng))

    def expanded(x: Design, straight: Rows) -> Design:
        """The basis, and then those of the columns that enter as they are."""
        columns, count = _columns(x, frequent, searched), len(basis.penalty)
        lines = np.empty((count + len(straight), len(x.dense)))
        for piece in chunks(len(columns), PIECE):
            lines[:count, piece] = basis.evaluate(columns[piece])
        lines[count:] = x.dense.T[straight]
        return replace(x, dense=lines.T)

    straight, unsearched = np.empty(0, np.intp), np.setdiff1d(np.arange(x.p), searched)
    coefficients = regress(design := expanded(x, straight), np.append(basis.penalty, level_penalty))
    if len(unsearched) and (ridge := _common_penalty(x.dense.T[unsearched], *working(design.times(coefficients)))):
        straight = unsearched
        penalty = np.concatenate([basis.penalty, np.full(len(straight), ridge), level_penalty])
        coefficients = regress(expanded(x, straight), penalty)
    low, high = y.min() - np.ptp(y) / 2, y.max() + np.ptp(y) / 2

    def predict(features: Features, rows: Rows) -> Vector:
        x, offset = narrowed(features, rows)
        index = offset + expanded(x, straight).times(coefficients)
        return target.at(index if target.binary else index.clip(low, high))

    return BasisModel(predict, offered[searched[list(basis.columns)]])


def _columns(x: Design, levels: Rows, chosen: Rows) -> Matrix:
    """The chosen ones of the columns and the levels' dummies, in that order."""
    if not len(levels) and len(chosen) == x.p:
        return x.dense
    dummies = (2.0 * (x.codes == level).any(axis=0) for level in levels[chosen[chosen >= x.p] - x.p])
    return np.vstack([x.dense.T[chosen[chosen < x.p]], *dummies]).T


def _common_penalty(lines: Matrix, residual: Vector, w: Vector) -> float | None:
    """The ridge penalty of standardized columns that are each too faint for a shortlist, if together they matter."""
    pull, count = w * residual, len(lines)
    excess = np.sum((lines @ pull) ** 2) / (pull @ pull or 1.0) - count
    return float(w.sum() * count / excess) if excess > 2 * np.sqrt(2 * count) else None


def _numbers_and_codes(features: Features) -> Design:
    return coded_above(features, 2)


def _screened(features: Features, mean: Mean, split: Split) -> tuple[Rows, Vector]:
    """The columns that are worth a search, and the lasso's slopes on all the others.

    A column's worth is its lasso slope, plus the residual's slope on it and on its square.
    """
    x, problem = features.prepared(_numbers_and_codes), Problem(mean, split, 0)
    train = thinned(problem.train, REFIT_ROWS)
    most = int(np.clip(len(train) // ROWS_PER_COLUMN, 5, MOST_COLUMNS))
    if x.p <= most:
        return np.arange(x.p), np.zeros(x.p)
    coefficients = elastic_net.solve(features, problem, _numbers_and_codes, ratio=1.0, penalty=None)
    some = thinned(train, SEARCH_ROWS)
    rows, w = x.take(some), features.w[some] / features.w[some].sum()
    fitted, slopes = rows.times(coefficients), coefficients[1 : x.p + 1].copy()
    residual = problem.y[some] - (probability(fitted) if problem.binary else fitted)
    bend = bends(w * residual, rows.dense, w)
    slope = (w * residual) @ rows.dense + slopes * (problem.y[some].var() if problem.binary else 1.0)
    kept = np.sort(descending(np.hypot(slope, bend))[:most])
    slopes[kept] = 0.0
    return kept, slopes


def _level_penalty(x: Design, residual: Vector, w: Vector) -> Vector:
    """Each level's penalty, from the ratio of the variances within and between its category's levels."""
    penalty = np.ones(x.levels)
    for codes in x.codes:
        mass, total = np.bincount(codes, w), np.bincount(codes, w * residual)
        mass, total = mass[mass > 0], total[mass > 0]
        explained, spare = float(total @ (total / mass)), len(w) - len(mass)
        squares = float(w @ residual**2)
        within = max(squares - explained, 1e-9) / spare if spare > 0 else squares / len(w)
        between = (explained - (len(mass) - 1) * within) / max(w.sum() - mass @ mass / w.sum(), 1e-9)
        penalty[codes] = LEVEL_SHRINKAGE * within / max(between, 1e-4 * within, 1e-300)
    return penalty
