"""Gradient-boosted trees, by LightGBM (Ke et al. 2017), on the forest's bins. All folds and targets share them."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

import lightgbm
import numpy as np

from neyman.methods.features import Features, Model
from neyman.methods.learners.design import Numbers
from neyman.methods.learners.regression import logit
from neyman.methods.learners.targets import Target, hold_out
from neyman.methods.nuisance import Problem
from neyman.methods.portable.grid import coarse
from neyman.methods.trees.bins import MOST_LEVELS, bins_of
from neyman.options.learners import Boosting
from neyman.sample import Rows, Vector

PATIENCE = 20
MOST_ROWS_TO_REFIT = 50_000
"""Beyond this, the rows held out for stopping are not worth a second fit."""
QUIET = {"num_threads": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True}


def _inputs(features: Features) -> Numbers:
    """The bins. A category with too many levels for a column each goes in whole as well."""
    binned, lowest = features.prepared(bins_of), (features.like or features).prepared(bins_of).min(axis=0)
    many = [column.values[:, None] for column in features.columns if len(column.levels) > MOST_LEVELS]
    x = np.hstack([binned, *many], dtype=np.float32)
    x[:, : len(lowest)] -= lowest  # LightGBM gives 0 a bin of its own
    return x


def raw_scores(booster: lightgbm.Booster, features: Features, rows: Rows) -> Vector:
    return np.asarray(booster.predict(features.prepared(_inputs)[rows], raw_score=True, num_threads=1))


class Table:
    """LightGBM's form of the training table."""

    def __init__(self, features: Features, bins: int) -> None:
        x = features.prepared(_inputs)
        self.settings = QUIET | {"max_bin": bins, "feature_pre_filter": False, "min_data_in_bin": 1}
        categories = list(range(features.prepared(bins_of).shape[1], x.shape[1]))
        self._whole = lightgbm.Dataset(x, np.zeros(len(x)), categorical_feature=categories, params=self.settings)
        self._whole.construct()
        self._lock = Lock()

    def subset(self, rows: Rows, y: Vector, w: Vector | None, start: float) -> lightgbm.Dataset:
        with self._lock:
            subset = self._whole.subset(rows.tolist()).construct()
        subset.set_label(y[rows]).set_init_score(np.full(len(rows), start))
        return subset if w is None else subset.set_weight(w[rows])


@dataclass(frozen=True, eq=False)
class BoostedModel:
    booster: lightgbm.Booster
    target: Target
    start: float
    tuned_trees: int
    """How many trees early stopping chose, if that took a fit of its own, which other folds may then spare."""

    def __call__(self, features: Features, rows: Rows) -> Vector:
        return self.target.at(self.start + raw_scores(self.booster, features, rows))


def fit(features: Features, problem: Problem, options: Boosting) -> Model:
    table, n = features.prepared(Table, options.bins or int(np.clip(features.n // 200, 63, 255))), len(problem.train)
    target = Target.of(features, problem)
    y, start = coarse(target.scaled(problem.y)), float(coarse(logit(target.mean))) if target.binary else 0.0
    w = None if features.weights is None else features.w / features.w[problem.train].mean()
    settings: dict[str, Any] = table.settings | {
        "objective": "binary" if problem.binary else "l2",
        "learning_rate": options.learning_rate,
        "num_leaves": options.leaves or int(np.clip(np.sqrt(n) / 15, 8, 48)),
        "min_data_in_leaf": options.min_leaf,
        "seed": problem.seed % 2**31,
    }

    def grow(rows: Rows, trees: int, **stopping: Any) -> lightgbm.Booster:
        subset = table.subset(rows, y, w, start)
        return lightgbm.train(settings, subset, trees, keep_training_booster=True, **stopping)

    tuned = 0
    if options.trees:
        model = grow(problem.train, options.trees)
    else:
        fitting, held = hold_out(problem)
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        most = int(np.clip(3e8 / n, 300, 2000))
        model = grow(fitting, most, valid_sets=[table.subset(held, y, w, start)], callbacks=[stop])
        if n <= MOST_ROWS_TO_REFIT:
            model = grow(problem.train, tuned := model.best_iteration)
    return BoostedModel(model, target, start, tuned)
