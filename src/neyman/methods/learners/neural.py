"""A small neural network, by scikit-learn, stopped early on held-out blocks."""

from copy import deepcopy

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from neyman.methods.features import Features, Model
from neyman.methods.learners.design import design
from neyman.methods.learners.regression import deviance, logit
from neyman.methods.learners.targets import Target, hold_out
from neyman.methods.nuisance import Problem
from neyman.options.learners import Neural
from neyman.sample import Matrix, Rows, Vector

PATIENCE = 10


def fit(features: Features, problem: Problem, options: Neural) -> Model:
    target, (fitting, held) = Target.of(features, problem), hold_out(problem)
    y, w = target.scaled(problem.y), features.w / features.w[problem.train].mean()

    def level_means(rows: Rows) -> Vector:
        """Of the standardized target on these rows, shrunk, and then 0 for an unseen level."""
        x, w = features.prepared(design).take(rows), features.w[rows]
        totals = x.totals(w * (problem.y[rows] - target.mean) / target.sd)
        return np.append(totals / (x.totals(w) + features.w.mean()), 0.0)

    means, labels = level_means(fitting), problem.split.blocks.labels[fitting]
    x, x_held = _inputs(features, fitting, means), _inputs(features, held, means)
    if features.prepared(design).levels:  # a row must not learn from its own block's targets
        for here in labels == np.unique(labels)[:, None]:
            x[here] = _inputs(features, fitting[here], level_means(fitting[~here]))
    network = (MLPClassifier if problem.binary else MLPRegressor)(
        hidden_layer_sizes=options.layers,
        alpha=options.penalty,
        learning_rate_init=options.learning_rate,
        batch_size=min(len(fitting), int(np.clip(len(fitting) // 16, 32, 512))),
        random_state=np.random.RandomState(problem.seed % 2**32),
    )

    def output(x: Matrix) -> Vector:
        return np.asarray(network.predict_proba(x)[:, 1] if target.binary else network.predict(x))

    classes = {"classes": [0.0, 1.0]} if target.binary else {}
    least, best_epoch = np.inf, 0
    for epoch in range(options.epochs):
        network.partial_fit(x, y[fitting], sample_weight=w[fitting], **classes)
        found = output(x_held)
        loss = deviance(y[held], logit(found), w[held]) if target.binary else w[held] @ (y[held] - found) ** 2
        if not epoch or loss < least:
            least, best_epoch, best = loss, epoch, deepcopy((network.coefs_, network.intercepts_))
        elif epoch >= best_epoch + PATIENCE:
            break
    network.coefs_, network.intercepts_ = best
    shift = 0.0 if target.binary else target.mean
    return lambda features, rows: shift + target.unit * output(_inputs(features, rows, means))


def _inputs(features: Features, rows: Rows, level_means: Vector) -> Matrix:
    """The design's rows. A category with many levels enters as the target's mean at the row's level."""
    x = features.prepared(design)
    return np.column_stack([x.dense[rows], level_means[x.codes[:, rows]].T])
