"""The same work on each column of a table, on several threads where the columns are long."""

from collections.abc import Callable, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

import pyarrow as pa

T = TypeVar("T")
LONG = 50_000


def over_columns(work: Callable[..., T], columns: Iterable[Sized], *beside: Iterable[Any]) -> list[T]:
    """As `map`. It uses as many threads as Arrow reads with."""
    rest = iter(columns)
    if (first := next(rest, None)) is None:
        return []
    if len(first) < LONG:
        return list(map(work, chain([first], rest), *beside))
    with ThreadPoolExecutor(pa.cpu_count()) as workers:
        return list(workers.map(work, chain([first], rest), *beside))
