"""The elastic net (Zou and Hastie 2005), logistic for a 0/1 target.

Its two ends are the lasso (Tibshirani 1996) and ridge (Hoerl and Kennard 1970).
"""

import numpy as np

from neyman.methods.features import Features
from neyman.methods.lasso.path import Net
from neyman.methods.learners import elastic_net_gram, elastic_net_rows, gram
from neyman.methods.learners.design import design, rotated
from neyman.methods.learners.linear import LinearModel
from neyman.methods.learners.targets import Target
from neyman.methods.nuisance import Problem
from neyman.options.learners import ElasticNet, Lasso, Ridge
from neyman.sample import Vector

EVENTS_PER_COLUMN = 4
"""With fewer, held-out deviance is too far from quadratic to tune on Gram matrices."""


def fit(features: Features, problem: Problem, options: Lasso | Ridge | ElasticNet) -> LinearModel:
    ratio = options.l1_ratio if isinstance(options, ElasticNet) else {"lasso": 1.0, "ridge": 0.0}[options.kind]
    prepare = design if ratio else rotated
    return LinearModel(prepare, solve(features, problem, prepare, ratio, options.penalty), problem.binary)


def solve(features: Features, problem: Problem, prepare: gram.Prepare, ratio: float, penalty: float | None) -> Vector:
    """The coefficients on the design that `prepare` makes."""
    x, train, labels = features.prepared(prepare), problem.train, problem.split.blocks.labels
    target, events = Target.of(features, problem), problem.y[train].sum()
    net, fixed = Net(ratio, target.unit), penalty and penalty * target.unit
    few_events = problem.binary and min(events, len(train) - events) < EVENTS_PER_COLUMN * x.p
    if few_events or not gram.suits(x):
        y, w = problem.y[train], features.w[train]
        return elastic_net_rows.solve(x.take(train), y, w, labels[train], problem.binary, net, fixed)
    blocks, shift = gram.inner_moments(features, problem, prepare)
    if problem.binary:
        w = np.zeros(features.n)
        w[train] = features.w[train]
        return elastic_net_gram.logistic(x, problem.y, w, labels, blocks, net, fixed)
    strength = fixed or elastic_net_gram.tune(blocks, net, target.sd**2)
    coefficients = elastic_net_gram.solve(blocks.sum(axis=0), net, strength, target.sd**2)
    coefficients[0] += shift
    return coefficients
