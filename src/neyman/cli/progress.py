"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

LOG_SECONDS = 60
"""A log gets at most one line in so long, so a short run leaves none."""


@contextmanager
def progress_shown() -> Iterator[Callable[[str, int, int], None]]:
    """Yields the function to tell a step's name, how many of its parts are done, and how many it has."""
    in_terminal = sys.stderr.isatty()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[left]}")
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=5, disable=not in_terminal
    )
    task = bar.add_task("starting", total=None, left="")
    began = logged = time.monotonic()

    def tell(step: str, done: int, total: int) -> None:
        nonlocal began, logged
        now = time.monotonic()
        if not done:
            began = now
            bar.reset(task, description=step, total=total, left="")
            return
        left = f"about {timedelta(seconds=round((now - began) * (total - done) / done))} left"
        bar.update(task, completed=done, left=left)
        if not in_terminal and done < total and now - logged >= LOG_SECONDS:
            logged = now
            print(f"{step}: {done:,} of {total:,}, {left}", file=sys.stderr, flush=True)

    with bar:
        yield tell
