"""The only list of methods. A method's module is imported when it is first asked for."""

from collections.abc import Iterator, Set
from pkgutil import resolve_name
from typing import Any

from pydantic import Field
from pydantic.fields import FieldInfo

from neyman.errors import InputError, suggest
from neyman.method import Method

DEFAULT = "plr"
METHODS = {
    "plr": "partially_linear:PLR",
    "ate": "average_effects:ATE",
    "att": "average_effects:ATT",
    "pliv": "instrumental_variables:PLIV",
    "late": "instrumental_variables:LATE",
    "ols": "exact_regression:OLS",
    "tsls": "exact_regression:TSLS",
    "poisson": "exact_regression:POISSON",
    "riesz": "riesz_regression:RIESZ",
    "matching": "matching_and_weighting:MATCHING",
    "ipw": "matching_and_weighting:IPW",
    "front_door": "front_door_criterion:FRONT_DOOR",
    "did": "difference_in_differences:DID",
    "double_selection": "lasso_selection:DOUBLE_SELECTION",
    "lasso_iv": "lasso_selection:LASSO_IV",
    "post_selection": "inference_after_selection:POST_SELECTION",
    "cp_selection": "inference_after_selection:CP_SELECTION",
    "causal_forest": "honest_forest:CAUSAL_FOREST",
}
"""Where in `neyman.flows` each is declared. A module must not share a method's name, which belongs to its flow."""


def find(name: object) -> Method[Any]:
    if (folded := str(name).lower()) not in METHODS:
        raise InputError(f"method: Unknown method '{name}'. {suggest(folded, METHODS, most=len(METHODS))}")
    method: Method[Any] = resolve_name(f"neyman.flows.{METHODS[folded]}")
    return method


def every_method() -> Iterator[Method[Any]]:
    return map(find, METHODS)


def every_key(until: Set[str] | None = None) -> dict[str, FieldInfo]:
    """The keys that any method reads. With `until`, no further method is imported once those are among them."""
    keys = {"method": FieldInfo.from_annotated_attribute(str, Field(DEFAULT, description="The estimator."))}
    for name in METHODS:
        if until is not None and until <= keys.keys():
            break
        keys |= {key: about for key, about in find(name).keys.items() if key not in keys}
    return keys
