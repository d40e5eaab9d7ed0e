"""Simulation designs: data with a known answer.

A design is a function `design(rng, **parameters) -> Draw`. Each module of this package lists its own in a
dictionary `DESIGNS`, by name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Self

import numpy as np
import pandas as pd

from neyman.report.content import Findings


@dataclass(frozen=True)
class Draw:
    """One simulated data set, and what an estimator should find in it."""

    frame: pd.DataFrame
    truth: float | Mapping[str, float] | Callable[[Findings], Mapping[str, float]]
    """The true headline effect, or true effects by name, which may depend on what was found (a selected model)."""
    spec: dict[str, Any]
    """The keys that describe the data: method, outcome, treatment, controls, cluster and so on."""
    new_rows: pd.DataFrame | None = None
    """Rows on which to judge conditional effects, with the true effect in the column `effect`."""

    def with_columns(self, columns: Mapping[str, Any], **keys: Any) -> Self:
        """With further columns, and the keys that give them their roles."""
        frame = pd.concat([self.frame, pd.DataFrame(columns, index=self.frame.index)], axis=1)
        return replace(self, frame=frame, spec=self.spec | keys)


Design = Callable[..., Draw]


def generator(seed: int, replication: int) -> np.random.Generator:
    """The random numbers of one replication, the same for every estimator and in every batch."""
    return np.random.default_rng([seed, replication])


def by_name(*designs: Design) -> dict[str, Design]:
    return {design.__name__: design for design in designs}


def built_in() -> dict[str, Design]:
    """Every design that ships with Neyman, by name."""
    return listed(__name__, "DESIGNS")


def listed(package: str, dictionary: str) -> dict[str, Any]:
    """The union of the dictionaries of this name in the package's modules."""
    modules = (import_module(f"{package}.{module.name}") for module in iter_modules(import_module(package).__path__))
    return {name: value for module in modules for name, value in getattr(module, dictionary, {}).items()}
