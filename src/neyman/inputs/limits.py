"""Stated limits, each refused before the work that would pass it."""

import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

from neyman.errors import InputError
from neyman.sample import Sample

MOST_LEVELS = 20_000
MOST_COLUMNS = 100_000
COPIES = 2
"""A run holds its numbers at least twice: as columns, and as learners need them."""


def require_room(columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The analysis has {columns:,} columns, with each level as one; the limit is {MOST_COLUMNS:,}."
        )
    if (needed := COPIES * 8 * columns * rows) > memory():
        raise InputError(
            f"{rows:,} rows of {columns:,} columns need about {needed / 1e9:,.0f} GB of memory, but there are "
            f"{memory() / 1e9:,.0f}. Use fewer columns or a sample, "
            "or give categories with many levels as `fixed_effects`."
        )


def require_bytes(size: int) -> None:
    """For a file that is parsed in memory, where it lies beside its columns."""
    if COPIES * size > memory():
        raise InputError(
            f"The data unpack to {size / 1e9:,.1f} GB or more, which is over half of the {memory() / 1e9:,.1f} GB of "
            "memory. Use a sample, or Parquet, of which only the columns used are read."
        )


def require_expandable(sample: Sample) -> None:
    for column in sample.controls:
        if len(column.levels) > MOST_LEVELS:
            raise InputError(
                f"'{column.name}' has {len(column.levels):,} levels; the limit is {MOST_LEVELS:,}. Use `fixed_effects`."
            )
    require_room(sum(len(column.levels) or 1 for column in sample.controls + sample.instruments), sample.n)


@cache
def memory() -> int:
    """The least of the machine's, the container's, and what `ulimit -v` leaves."""
    page = os.sysconf("SC_PAGE_SIZE")
    sizes = [os.sysconf("SC_PHYS_PAGES") * page]
    with suppress(OSError, ValueError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if (allowed := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        with suppress(OSError):
            sizes.append(allowed - int(Path("/proc/self/statm").read_text().split()[0]) * page)
    return min(sizes)
