"""Compiles the kernels, once per installation."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from neyman.sample import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, to run without the GIL, and keep its machine code on disk.

    numba notices an edit to the defining file only, and would serve stale code after an edit to a helper in
    another. It names its cache files after the function, so the name gets a digest of the whole folder. The digest
    holds the processor too: two machines that share a disk and compile at once could otherwise write the same file.
    """
    sources = [Path(__file__), *sorted(Path(function.__code__.co_filename).parent.glob("*.py"))]
    function.__qualname__ += "_" + digest(*map(Path.read_bytes, sources), *processor())[:12]
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # numba found no folder that it may write to, so each process compiles anew
        dispatcher._cache = _ForgivingCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def processor() -> tuple[str, ...]:
    """The system, model and instruction sets that numba compiles for."""
    return tuple(cpu_target.target_context.codegen().magic_tuple())


class _ForgivingCache(FunctionCache):
    """A full disk, or another user's files, cost a compilation and not the run."""

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so need not count references.

    It may not reorder a sum or fuse a product with one, since each processor would then round in its own way.
    """
    return register_jitable(error_model="numpy", fastmath={"nsz", "nnan"}, _nrt=False)(function)


class _Notice(event.Listener):
    """Explains the pause, the first time that one of the trees' kernels is not found on disk."""

    given = False

    def on_start(self, compilation: Any) -> None:
        if not self.given and compilation.data["dispatcher"].py_func.__module__.startswith("neyman.methods.trees"):
            self.given = True
            print("Compiling the tree engine. This happens once per installation.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
