"""Reading a user's function `m(data, g)` as terms, by calling it with stand-ins for g."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.options.riesz import OwnFunctional
from neyman.sample import Column, Sample, Vector

MOST_CALLS = 50


@dataclass(frozen=True)
class Term:
    coefficient: Vector | float
    changes: dict[str, Vector]
    """The new values of the columns that are altered."""


def traced(own: OwnFunctional, sample: Sample) -> list[Term]:
    """If g answers 1 to its j-th call and 0 to the others, a linear m returns that call's coefficient."""
    if (function := own.function) is None:
        raise InputError(f"functional: '{own.name}' is a Python function. Pass it to `neyman.estimate` again.")
    columns = (Column(sample.treatments[0].name, sample.treatments[0].values), *sample.controls)
    data = frame_of(columns)
    asked: list[dict[str, Vector]] = []

    def record(frame: pd.DataFrame) -> Vector:
        if len(asked) == MOST_CALLS:
            raise InputError(f"functional: '{own.name}' calls g more than {MOST_CALLS} times.")
        asked.append(_changes(frame, columns))
        return np.zeros(sample.n)

    def given(answers: Sequence[Vector]) -> Vector:
        each = iter(answers)
        return _call(function, data, lambda _: next(each).copy())

    constant = _call(function, data, record)
    coefficients = np.array([given([np.full(sample.n, one) for one in unit]) for unit in np.eye(len(asked))])
    probe = np.random.default_rng(0).standard_normal((len(asked), sample.n))
    linear = (coefficients * probe).sum(axis=0)
    if not asked or constant.any() or np.abs(given(list(probe)) - linear).max() > 1e-6 * np.abs(linear).max():
        raise InputError(
            f"functional: '{own.name}' is not linear in g. Each row's value must be a weighted sum of g's values for "
            "that row, with no constant added."
        )
    return [Term(coefficient, changes) for coefficient, changes in zip(coefficients, asked, strict=True)]


def frame_of(columns: Sequence[Column]) -> pd.DataFrame:
    """The columns as a user would hold them: a category has its labels."""
    cells = (pd.Categorical.from_codes(x.codes, pd.Index(x.levels)) if x.levels else x.values for x in columns)
    return pd.DataFrame({column.name: values for column, values in zip(columns, cells, strict=True)})


def _call(function: Callable[..., Any], data: pd.DataFrame, g: Callable[[pd.DataFrame], Vector]) -> Vector:
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(function(data.copy(), g), dtype=np.float64)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"functional: It raised {type(error).__name__}. It is called as `function(data, g)`, where `data` has the "
            "treatment and the controls.",
            cells=str(error),
        ) from error
    if values.shape != (len(data),) or not np.isfinite(values).all():
        raise InputError("functional: It must be linear in g, and return one finite number for each row.")
    return values


def _changes(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, Vector]:
    names, n = [column.name for column in columns], len(columns[0].values)
    if not isinstance(frame, pd.DataFrame) or len(frame) != n or set(frame.columns) != set(names):
        raise InputError("functional: g takes a frame with the rows and columns of `data`, such as `data.assign(d=1)`.")
    changes = {}
    for column in columns:
        if column.levels:
            codes = pd.Index(column.levels).get_indexer(pd.Index(frame[column.name].astype(str)))
            values = np.where(codes < 0, np.nan, codes)
        else:
            values = frame[column.name].to_numpy(dtype=np.float64, copy=True)
        if (~np.isfinite(values) & np.isfinite(column.values)).any():
            raise InputError(f"functional: It asks for g where '{column.name}' is missing, or has an unseen level.")
        if not np.array_equal(values, column.values, equal_nan=True):
            changes[column.name] = values
    return changes
