"""Causal inference with machine learning, as cached and tracked Prefect flows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neyman.api import estimate, rerun, run, simulate
    from neyman.errors import GateError, InputError
    from neyman.model import load_forest
    from neyman.result import Result
    from neyman.runtime.connection import local_server
    from neyman.spec import Spec
    from neyman.studies.designs import Draw

__all__ = ["estimate", "load_forest", "local_server", "rerun", "run", "simulate"]
__all__ += ["Draw", "GateError", "InputError", "Result", "Spec"]

_MODULES = {
    "Draw": "studies.designs",
    "GateError": "errors",
    "InputError": "errors",
    "Result": "result",
    "Spec": "spec",
    "load_forest": "model",
    "local_server": "runtime.connection",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("neyman")
    if name not in __all__:
        raise AttributeError(f"module 'neyman' has no attribute {name!r}")
    return getattr(import_module(f"neyman.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
