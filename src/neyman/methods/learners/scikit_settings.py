"""What is changed in a copy of a scikit-learn estimator, so that it heeds the seed, the clusters and the weights."""

from collections.abc import Iterator
from inspect import signature
from typing import Any, Self

from sklearn.metrics import check_scoring
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from neyman.errors import InputError
from neyman.sample import Rows, Vector


def make_repeatable(estimator: Any, seed: int) -> None:
    """Seed what is unseeded and use one thread, also in the estimators that a search chooses among."""
    params, changes = estimator.get_params(), dict[str, Any]()
    for key, value in params.items():
        owner, _, leaf = key.rpartition("__")
        if leaf == "random_state" and value is None:
            changes[key] = seed
        elif leaf == "n_jobs" and (value is not None or "lightgbm" in type(params.get(owner, estimator)).__module__):
            changes[key] = 1
        elif leaf == "cv" and getattr(value, "shuffle", True) and getattr(value, "random_state", 0) is None:
            value.random_state = seed  # a splitter is not an estimator; `clone` copied it
        elif leaf in ("param_grid", "param_distributions"):
            for candidate in _estimators_in(value):
                make_repeatable(candidate, seed)
    estimator.set_params(**changes)


def _estimators_in(grid: Any) -> Iterator[Any]:
    if hasattr(grid, "get_params") and not isinstance(grid, type):
        yield grid
    elif isinstance(grid, dict | list | tuple):
        for value in grid.values() if isinstance(grid, dict) else grid:
            yield from _estimators_in(value)


def tune_on_blocks(estimator: Any, labels: Rows) -> None:
    """Cross-validate on the blocks, which never divide a cluster, in place of any number of folds or splitter.

    A cross-validation within another is left alone, since it cannot know which of the rows it is given.
    """
    params = estimator.get_params()
    owners = [key.removesuffix("cv") for key in params if key.rpartition("__")[2] == "cv"]
    for owner in owners:
        nested = any(owner != other and owner.startswith(other) for other in owners)
        given = params[f"{owner}cv"]
        if not nested and (isinstance(given, int | None) or hasattr(given, "get_n_splits")):
            estimator.set_params(**{f"{owner}cv": PredefinedSplit(labels)})


def take_weights(estimator: Any) -> str:
    """Make the estimator ready for weights, and return the keyword by which its `fit` takes them."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{take_weights(last)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "cv") and (inner := getattr(estimator, "estimator", None)) is not None:
        _require_weighted_score(estimator)
        keyword = take_weights(inner)
        if isinstance(inner, Pipeline):
            estimator.estimator = WeightedPipeline(**inner.get_params(deep=False))
            return "sample_weight"
        return keyword
    raise InputError(
        f"The learner {type(estimator).__name__} takes no `sample_weight`, so it cannot be used with `weights`."
    )


class WeightedPipeline(Pipeline):  # type: ignore[misc]
    """A search passes weights to its scorer only if they are called `sample_weight`, which a pipeline refuses."""

    def fit(self, x: Any, y: Any = None, sample_weight: Vector | None = None) -> Self:
        super().fit(x, y, **{take_weights(self): sample_weight})
        return self


def _require_weighted_score(search: Any) -> None:
    """scikit-learn would only warn, and choose by the unweighted score."""
    given = getattr(search, "scoring", None)
    several = given.values() if isinstance(given, dict) else given if isinstance(given, list | tuple | set) else [given]
    for scoring in several:
        scorer = check_scoring(search.estimator, scoring, allow_none=True)
        score = search.estimator.score if scoring is None else getattr(scorer, "_score_func", scoring)
        if "sample_weight" not in signature(score).parameters:
            raise InputError(
                f"The `scoring` of the learner {type(search).__name__} takes no `sample_weight`, so it cannot be used "
                "with `weights`. Use one that does, such as `neg_mean_squared_error`."
            )
