"""Learners. A kind's module has `fit(features, problem, options)`, which returns a `Model`.

A module is imported when one of its fits is computed, so a fully cached run imports no learner library.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from neyman.errors import InputError
from neyman.methods.features import Features, Model, coded_like
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.splits import Split
from neyman.options.estimators import Estimator, Learner
from neyman.options.learners import Forest, Linear, Ols, PluginLasso
from neyman.sample import Rows, Vector

MODULES = {"ols": "linear", "lasso": "elastic_net", "ridge": "elastic_net"}
MODULES |= dict.fromkeys(("additive", "splines", "network"), "expansion")
"""Of the kinds that share one. Any other kind's has its name."""
Untuned = Ols | Linear | PluginLasso | Forest | Estimator


@dataclass(frozen=True, eq=False)
class Fitted:
    training: Features
    model: Model

    @property
    def shortlist(self) -> Rows:
        """What its search for a basis found to matter, if it made one."""
        return getattr(self.model, "shortlist", np.empty(0, np.intp))

    @property
    def tuned_trees(self) -> int:
        return getattr(self.model, "tuned_trees", 0)

    def predict(self, features: Features, rows: Rows | None = None) -> Vector:
        """These rows, or all, of the training table or of new rows with the same columns."""
        if features is not self.training:
            features = features.prepared(coded_like, self.training)
        rows = np.arange(features.n) if rows is None else rows
        return np.asarray(self.model(features, rows), dtype=np.float64) if len(rows) else np.empty(0)


def require_learnable(mean: Mean, splits: Sequence[Split], learner: Learner, *, weighted: bool) -> None:
    """Refuse what would fail in some fold, without fitting."""
    if isinstance(learner, Estimator):
        import_module(f"{__name__}.scikit").require_suitable(learner, mean, weighted=weighted)
    for split in splits:
        if mean.where and not len(Problem(mean, split, 0).train):
            raise InputError(
                f"Fold {split.fold + 1} has no rows of one arm to learn '{mean.target.name}' from: "
                "they all lie in one fold or cluster.",
                cells=f"They are those with {mean.where.name}.",
            )


def fit(features: Features, problem: Problem, learner: Learner, *, once: bool = False) -> Fitted:
    """Fit the learner on the problem's training rows. A forest that will predict only `once` keeps no trees."""
    train = problem.train
    too_few_to_tune = not isinstance(learner, Untuned) and (len(train) < 5 or len(problem.inner_blocks) < 2)
    if not features.columns or np.ptp(problem.y[train]) == 0 or too_few_to_tune:
        level = np.average(problem.y[train], weights=features.w[train])
        return Fitted(features, lambda _, rows: np.full(len(rows), level))
    name = "scikit" if isinstance(learner, Estimator) else MODULES.get(learner.kind, learner.kind)
    extra = {"once": once} if isinstance(learner, Forest) else {}
    return Fitted(features, import_module(f"{__name__}.{name}").fit(features, problem, learner, **extra))


def predict(features: Features, problem: Problem, learner: Learner) -> Vector:
    """Fit the learner on the problem's training rows, and predict its test rows."""
    return tested(fit(features, problem, learner, once=True), problem, learner)


def tested(fitted: Fitted, problem: Problem, learner: Learner) -> Vector:
    predictions = fitted.predict(fitted.training, problem.test)
    if predictions.shape != problem.test.shape or not np.isfinite(predictions).all():
        raise InputError(
            f"The learner {learner.kind} did not give a finite prediction of '{problem.mean.target.name}' for each row."
        )
    return predictions
