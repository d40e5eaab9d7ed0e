"""Threads: fits run side by side, and each holds BLAS to one, so that no result depends on their number."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing import current_process
from threading import Lock
from typing import Literal, TypeVar, cast

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = Lock()
_users = 0
_limits = ExitStack()


def count(threads: int | Literal["auto"]) -> int:
    """`auto` is the cores that this process may use, which in a container are fewer than the machine's."""
    if threads != "auto":
        return threads
    from loky import cpu_count

    return int(cpu_count())


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  It loads a second BLAS, and only loaded ones can be limited.

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so it is lifted only when the last of any concurrent runs ends."""
    global _users
    with _lock:
        if _users == 0:
            _limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limits.close()


def in_process(work: Callable[[], T], workers: int) -> T:
    """`work()` in one of so many reusable processes. Small estimators hold the GIL, so threads would not help.

    A worker of Dask or of `multiprocessing` is a daemon, which may start no process. It does the work itself.
    """
    if workers == 1 or current_process().daemon:
        return work()
    from loky import get_reusable_executor

    return cast(T, get_reusable_executor(workers).submit(_limited, work).result())


def _limited(work: Callable[[], T]) -> T:
    with single_threaded_blas():
        return work()
