"""What identifies a learner's fits in the cache and in the record."""

import sys
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from neyman.options.estimators import Estimator, Learner


def identity(learner: Learner) -> dict[str, Any]:
    """The learner as JSON. Its `own_code` lists the parts that no package version stands for."""
    if not isinstance(learner, Estimator):
        return learner.model_dump(mode="json")
    from neyman.methods.learners.scikit import build

    own_code: list[str] = []
    described = _describe(build(learner), own_code)
    return {**described, "own_code": sorted(set(own_code)), "cache_key": learner.cache_key}


def cacheable(identity: dict[str, Any]) -> bool:
    return not identity.get("own_code") or identity["cache_key"] is not None


def _describe(value: Any, own_code: list[str], depth: int = 0) -> Any:
    def inner(item: Any) -> Any:
        return _describe(item, own_code, depth + 1)

    if isinstance(value, np.generic | np.ndarray):
        return inner(value.tolist())
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        return {repr(key) if not isinstance(key, str) else key: inner(item) for key, item in value.items()}
    if isinstance(value, type | FunctionType | BuiltinFunctionType | np.ufunc):
        return _named(value, own_code)
    described = _named(type(value), own_code)
    if hasattr(value, "get_params"):
        return described | {"params": inner(value.get_params(deep=False))}
    if hasattr(value, "rvs") and hasattr(value, "dist"):  # a frozen distribution, in a random search
        return described | {"params": inner([type(value.dist), value.args, value.kwds])}
    if isinstance(value, np.random.RandomState):
        return described | {"params": inner(value.get_state())}
    if described["class"].startswith("sklearn.") and depth < 20:  # a splitter or a scorer
        return described | {"params": inner(getattr(value, "__dict__", {}))}
    own_code.append(described["class"])  # its state is unknown to us
    return described


def _named(thing: Any, own_code: list[str]) -> dict[str, Any]:
    """A class or function stands for itself if it can be imported from an installed, versioned package."""
    module = getattr(thing, "__module__", None) or ("numpy" if isinstance(thing, np.ufunc) else "")
    name = f"{module}.{getattr(thing, '__qualname__', thing.__name__)}"
    package = sys.modules.get(module.partition(".")[0])
    folders = Path(getattr(package, "__file__", None) or "").parts
    version = getattr(package, "__version__", None) if {"site-packages", "dist-packages"} & set(folders) else None
    if module != "builtins" and (version is None or "<" in name):
        own_code.append(name)
    return {"class": name, "version": version}


def modules(described: Any) -> list[str]:
    """The packages that an identity names."""
    if isinstance(described, dict):
        own = {described["class"].partition(".")[0]} if described.get("version") else set()
        return sorted(own.union(modules(list(described.values()))))
    return sorted({name for value in described for name in modules(value)}) if isinstance(described, list) else []


def without_versions(described: Any) -> Any:
    if isinstance(described, dict):
        return {key: without_versions(value) for key, value in described.items() if key != "version"}
    return [without_versions(value) for value in described] if isinstance(described, list) else described
