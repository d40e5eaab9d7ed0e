"""The code that a number depends on: ours by its source, libraries by their versions."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from neyman.sample import digest

PACKAGE = Path(__file__).parents[1]
NUMERICAL = ("numpy", "scipy", "scikit-learn", "lightgbm", "numba")
FITTING = ("sample.py", "methods", "tasks")
NOT_FITTING = ("scores", "diagnostics")
ESTIMATING = (*FITTING, "estimation.py", "method.py", "evidence", "flows", "options")
"""`report/` is in no digest, so that an edit to a sentence recomputes nothing."""


@cache
def libraries(*names: str) -> dict[str, str]:
    return {name: version(name) for name in names}


def environment() -> dict[str, str]:
    installed = libraries("neyman", *NUMERICAL, "pandas", "pyarrow", "prefect", "mlflow")
    machine = {"platform": f"{platform.system()} {platform.machine()}", "processor": _processor()}
    return {"python": platform.python_version(), **machine, **installed}


@cache
def fitting_code() -> str:
    """A digest of all the code that can change a fit."""
    sources = (path for path in _sources(*FITTING) if path.parent.name not in NOT_FITTING)
    return digest(*(path.read_bytes() for path in sources), libraries(*NUMERICAL), platform.machine())


@cache
def estimator_code() -> str:
    """A digest of all the code that can change an estimate from a given sample."""
    return digest(*(path.read_bytes() for path in _sources(*ESTIMATING)))


@cache
def source_code() -> str:
    """The same, with the code that reads or simulates the sample."""
    return digest(estimator_code(), *(path.read_bytes() for path in _sources("inputs", "spec.py", "studies")))


def _sources(*parts: str) -> list[Path]:
    return [path for part in parts for path in sorted((PACKAGE / part).rglob("*.py")) or [PACKAGE / part]]


@cache
def _processor() -> str:
    """The vector instructions that numpy found, which decide how sums are rounded."""
    return " ".join(np.show_config(mode="dicts")["SIMD Extensions"].get("found", []))
