"""Any scikit-learn estimator, pipeline or search, fitted and tuned inside the training fold."""

from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from threadpoolctl import ThreadpoolController

from neyman.errors import InputError
from neyman.methods.features import Features, Model, encoded
from neyman.methods.learners.scikit_settings import make_repeatable, take_weights, tune_on_blocks
from neyman.methods.nuisance import Mean, Problem
from neyman.options.estimators import Estimator
from neyman.sample import Matrix, Rows, Vector, matrix


def build(options: Estimator) -> Any:
    """The unfitted estimator. A file may name nothing but subclasses of `BaseEstimator`."""
    if options.instance is not None:
        if not hasattr(options.instance, "get_params"):
            raise InputError(f"The learner {options.kind} is not a scikit-learn estimator: it has no `get_params`.")
        return options.instance
    try:
        found = resolve_name(options.path)
    except (ImportError, AttributeError, ValueError):
        raise InputError(f"Cannot import the learner '{options.path}'. Give its full dotted path.") from None
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise InputError(f"'{options.path}' is not a subclass of scikit-learn's BaseEstimator.")
    try:
        return found(**{key: _built(value) for key, value in options.params.items()})
    except TypeError as error:
        raise InputError(f"The learner {options.kind} refused its `params`: {error}.") from None


def _built(value: Any) -> Any:
    if isinstance(value, dict):
        if "class" in value:
            return build(Estimator.model_validate(value))
        if value.keys() == {"tuple"}:
            return tuple(map(_built, value["tuple"]))
        if value.keys() == {"float"}:  # JSON has no infinity
            return float(value["float"])
        return {key: _built(item) for key, item in value.items()}
    if isinstance(value, list):
        items = [_built(item) for item in value]
        named_step = len(items) > 1 and isinstance(items[0], str) and isinstance(items[1], BaseEstimator)
        return tuple(items) if named_step else items
    return value


def require_suitable(options: Estimator, mean: Mean, *, weighted: bool) -> None:
    """Refuse an estimator that cannot learn this mean, without fitting it."""
    estimator, name = build(options), mean.target.name
    if is_classifier(estimator) and not mean.target.binary:
        raise InputError(
            f"{options.kind} is a classifier, but '{name}' is not 0/1. "
            "Give a learner for each role: `learner: {outcome: ..., treatment: ...}`."
        )
    if is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"{options.kind} gives labels, but '{name}' needs probabilities. Wrap it in CalibratedClassifierCV."
        )
    if weighted:
        take_weights(clone(estimator))


def fit(features: Features, problem: Problem, options: Estimator) -> Model:
    require_suitable(options, problem.mean, weighted=features.weights is not None)
    estimator, name, y = clone(build(options)), problem.mean.target.name, problem.y[problem.train]
    make_repeatable(estimator, problem.seed)
    if problem.split.blocks.grouped and len(problem.inner_blocks) > 1:
        tune_on_blocks(estimator, problem.split.blocks.labels[problem.train])
    weights = {take_weights(estimator): features.w[problem.train]} if features.weights else {}
    classifier, openmp = is_classifier(estimator), ThreadpoolController().select(user_api="openmp")
    with openmp.limit(limits=1):  # its limit is per thread
        try:
            estimator.fit(_inputs(features, problem.train, estimator), y.astype(int) if classifier else y, **weights)
        except (ValueError, TypeError) as error:
            raise InputError(f"The learner {options.kind} failed on '{name}'.", cells=str(error)) from error

    def predict(features: Features, rows: Rows) -> Vector:
        x = _inputs(features, rows, estimator)
        with openmp.limit(limits=1):
            return np.ravel(estimator.predict_proba(x)[:, 1] if classifier else estimator.predict(x))

    return predict


def _table(features: Features) -> tuple[list[str], Matrix]:
    columns = list(encoded(features, all_levels=False))
    return [column.name for column in columns], matrix(columns, features.n)


def _inputs(features: Features, rows: Rows, estimator: Any) -> Matrix | pd.DataFrame:
    """Numbers in their own units, with dummies for categories; with names, if a step selects columns."""
    names, values = features.prepared(_table)
    by_name = any(key.rpartition("__")[2] == "transformers" for key in estimator.get_params())
    return pd.DataFrame(values[rows], columns=names) if by_name else values[rows]
