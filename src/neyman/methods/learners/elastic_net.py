"""The elastic net (Zou and Hastie 2005), logistic for a 0/1 target. The lasso and ridge are its two ends."""

import numpy as np

from neyman.methods.features import Features
from neyman.methods.lasso.path import Net
from neyman.methods.learners import elastic_net_on_moments as on_moments
from neyman.methods.learners import elastic_net_on_rows as on_rows
from neyman.methods.learners import gram, targets
from neyman.methods.learners.design import design, rotated
from neyman.methods.learners.regression import probability
from neyman.methods.nuisance import Problem
from neyman.options.learners import ElasticNet
from neyman.sample import Vector

EVENTS_PER_COLUMN = 4
"""With fewer, held-out deviance is too far from quadratic to tune on Gram matrices."""


def fit(features: Features, problem: Problem, options: ElasticNet) -> Vector:
    if targets.nothing_to_learn(features, problem):
        return targets.constant(features, problem)
    prepare = design if options.l1_ratio else rotated
    fitted = features.prepared(prepare).times(solve(features, problem, options, prepare))[problem.test]
    return probability(fitted) if problem.binary else fitted


def solve(features: Features, problem: Problem, options: ElasticNet, prepare: gram.Prepare) -> Vector:
    """The coefficients on the design that `prepare` makes."""
    x, train, labels = features.prepared(prepare), problem.train, problem.split.blocks.labels
    events, sd = problem.y[train].sum(), targets.mean_and_sd(features, problem)[1]
    net = Net(options.l1_ratio, 1.0 if problem.binary else sd)
    fixed = options.penalty and options.penalty * net.sd
    few_events = problem.binary and min(events, len(train) - events) < EVENTS_PER_COLUMN * x.p
    if few_events or not gram.suits(x):
        return on_rows.solve(
            x.take(train), problem.y[train], features.w[train], labels[train], problem.binary, net, fixed
        )
    blocks, shift = gram.inner_moments(features, problem, prepare)
    if problem.binary:
        w = np.zeros(features.n)
        w[train] = features.w[train]
        return on_moments.logistic(x, problem.y, w, labels, blocks, net, fixed)
    coefficients = on_moments.solve(blocks.sum(axis=0), net, fixed or on_moments.tune(blocks, net, sd**2), sd**2)
    coefficients[0] += shift
    return coefficients
