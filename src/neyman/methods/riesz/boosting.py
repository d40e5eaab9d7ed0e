"""The representer by gradient boosting on the Riesz loss itself (Lee and Schuler 2025).

A row's own point has gradient α and curvature 1. A copy has gradient −c and no curvature, so a leaf's Newton step
is its share of the functional divided by its share of the sample.
"""

from typing import Any

import lightgbm
import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners.boosting import Table, raw_scores
from neyman.methods.portable.grid import coarse
from neyman.methods.riesz.functional import Functional
from neyman.methods.riesz.score import plain
from neyman.methods.splits import Split
from neyman.sample import Vector

BINS, MOST_TREES, PATIENCE = 63, 1000, 20


def fit(features: Features, functional: Functional, split: Split) -> dict[str, Vector]:
    """α at the split's test points. It starts from the line in the treatment, and stops on held-out blocks."""
    train = split.blocks.rows(split.train)
    is_held = np.isin(split.blocks.labels[train], split.train[split.fold % 4 :: 4])
    held, fitting = train[is_held], train[~is_held]
    if not (len(held) and len(fitting)):
        return {"boosting": plain(functional, train)[split.test_rows]}
    start, rows = plain(functional, fitting), np.count_nonzero(functional.mass[fitting])
    weight, size = functional.mass[fitting].sum() / rows, np.abs(functional.pull[fitting]).sum() / rows or 1.0
    mass, pull, unit = functional.mass / weight, functional.pull / size, size / weight
    pull = coarse(pull - mass * start / unit)  # what is left for the trees
    mass_in, pull_in, table = mass[fitting], pull[fitting], features.prepared(Table, BINS)

    def objective(alpha: Vector, _: Any) -> tuple[Vector, Vector]:
        return mass_in * alpha - pull_in, mass_in

    def loss(alpha: Vector, _: Any) -> tuple[str, float, bool]:
        return "riesz", float(alpha @ (mass[held] * alpha - 2 * pull[held])), False

    settings = table.settings | {
        "objective": objective,
        "metric": "None",
        "learning_rate": 0.1,
        "extra_trees": True,  # the best cut in the treatment is mostly noise, from the copies beside it
        "num_leaves": int(np.clip(rows**0.25, 4, 31)),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": max(20.0, 1.5 * rows**0.5),
    }
    learning, check = (table.subset(points, mass, None, 0.0) for points in (fitting, held))
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    model = lightgbm.train(
        settings, learning, MOST_TREES, [check], feval=loss, callbacks=[stop], keep_training_booster=True
    )
    return {"boosting": start[split.test_rows] + unit * raw_scores(model, features, split.test_rows)}
