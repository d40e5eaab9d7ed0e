"""Unpenalised and to full precision: least squares, or for `linear` and a 0/1 target, logistic regression."""

from dataclasses import dataclass

from neyman.methods.features import Features
from neyman.methods.learners import gram
from neyman.methods.learners.design import rotated
from neyman.methods.learners.regression import least_squares, logistic, probability
from neyman.methods.nuisance import Problem
from neyman.options.learners import Linear, Ols
from neyman.sample import Rows, Vector


@dataclass(frozen=True, eq=False)
class LinearModel:
    prepare: gram.Prepare
    coefficients: Vector
    binary: bool = False
    shift: float = 0.0

    def __call__(self, features: Features, rows: Rows) -> Vector:
        index = self.shift + features.prepared(self.prepare).times(self.coefficients)[rows]
        return probability(index) if self.binary else index


def fit(features: Features, problem: Problem, options: Ols | Linear) -> LinearModel:
    x, train, w = features.prepared(rotated), problem.train, features.w
    # With no more rows than columns many fits are perfect, and a trace of ridge picks the smallest.
    penalty = 1e-7 * float(w[train].sum()) if x.p >= len(train) else 0.0
    if problem.binary and isinstance(options, Linear):
        return LinearModel(rotated, logistic(x.take(train), problem.y[train], w[train], penalty), binary=True)
    if not gram.suits(x):
        return LinearModel(rotated, least_squares(x.take(train), problem.y[train], w[train], penalty))
    blocks, shift = gram.inner_moments(features, problem, rotated)
    moments = blocks.sum(axis=0)
    return LinearModel(rotated, gram.inverse(moments[:-1, :-1], penalty) @ moments[:-1, -1], shift=shift)
