"""A Prefect flow for each method, and `bootstrap`, `rerun` and `simulate`. Each takes a spec as a dictionary.

    from neyman.flows import plr

Prefect is imported with the first flow that is asked for, so that inline runs never need it.
"""

from pkgutil import resolve_name
from typing import Any

from neyman.registry import METHODS
from neyman.runtime import telemetry


def __getattr__(name: str) -> Any:
    if name not in __dir__():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with telemetry.environment(telemetry.OFF):
        return resolve_name(f"{__name__}.orchestrated:{name}")


def __dir__() -> list[str]:
    return [*METHODS, "bootstrap", "rerun", "simulate"]
