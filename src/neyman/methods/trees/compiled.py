"""Compiles the kernels, once per installation."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from neyman.sample import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, to run without the GIL, and keep its machine code on disk.

    numba notices an edit to the defining file only, and would serve stale code after an edit to a helper in
    another. It names its cache files after the function, so the name gets a digest of the whole folder.
    """
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += "_" + digest(*map(Path.read_bytes, sources))[:12]
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", **options))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so need not count references."""
    return register_jitable(error_model="numpy", fastmath={"reassoc", "nsz", "nnan"}, _nrt=False)(function)


class _Notice(event.Listener):
    """Explains the pause, the first time that one of these kernels is not found on disk."""

    given = False

    def on_start(self, compilation: Any) -> None:
        if not self.given and compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            print("Compiling the tree engine. This happens once per installation.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
