"""The lasso with the plug-in penalty. It needs no tuning, so every training row goes into its one fit."""

import numpy as np

from neyman.methods.features import Features
from neyman.methods.lasso.candidates import Background, Candidates
from neyman.methods.lasso.plugin import SLACK, SLACK_WITHOUT_REFIT, plugin_lasso
from neyman.methods.learners.design import coded_above, take, with_levels
from neyman.methods.learners.linear import LinearModel
from neyman.methods.learners.regression import logistic
from neyman.methods.nuisance import Problem
from neyman.options.learners import PluginLasso
from neyman.sample import Column


def fit(features: Features, problem: Problem, options: PluginLasso) -> LinearModel:
    """For a 0/1 target the refit is logistic: on the selected columns, or without `post` on the lasso's index."""
    x, train = features.prepared(coded_above).dense, problem.train
    y, w = problem.y[train], features.w[train]
    background = Background.of(w, np.arange(len(train)))
    candidates = Candidates.of([Column("", values[train]) for values in x.T], background)
    slack = SLACK if options.post else SLACK_WITHOUT_REFIT
    lasso = plugin_lasso(candidates, background.clear(y), slack=slack, post=options.post)
    coefficients = (lasso.refit[0] if options.post else lasso.coefficients) / candidates.scales
    chosen = np.flatnonzero(coefficients)
    index = (x[:, chosen] @ coefficients[chosen])[train]
    if not (problem.binary and len(chosen)):
        return LinearModel(coded_above, np.append(np.average(y - index, weights=w), coefficients))
    refit = logistic(with_levels(take(x[:, chosen], train) if options.post else index[:, None], ()), y, w)
    coefficients[chosen] = refit[1:] if options.post else refit[1] * coefficients[chosen]
    return LinearModel(coded_above, np.append(refit[0], coefficients), binary=True)
