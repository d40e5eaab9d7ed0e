"""Many small pieces of a body, such as a grid's cells, in a few tasks.

Prefect takes longer to record a task than a small fit takes. Within a batch, steps are plain calls in threads, but
each fit is still cached, recorded and sent to MLflow on its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import TypeVar

from neyman.methods.features import chunks
from neyman.tasks.step import Step, current_run, gather, in_threads

R = TypeVar("R")
MOST_BATCHES = 12


def in_batches(name: str, pieces: Sequence[Callable[[], R]]) -> list[R]:
    """The value of each piece. They run in order, and the run's progress counts them instead of their steps."""
    if (run := current_run()) is None or not pieces:
        return [piece() for piece in pieces]
    tell, values = run.progress or (lambda *_: None), list[R]()
    quiet = replace(run, progress=None, stored=0)
    inner = quiet if run.on_cluster else replace(quiet, executor=in_threads)

    def run_batch(batch: slice) -> list[R]:
        with inner.active():
            for piece in pieces[batch]:
                values.append(piece())
                tell(name, len(values), len(pieces))
        return values[batch]

    tell(name, 0, len(pieces))
    try:
        for batch in chunks(len(pieces), ceil(len(pieces) / MOST_BATCHES)):
            if run.on_cluster:  # its workers can only be given tasks
                run_batch(batch)
            else:
                with quiet.active():
                    gather([Step(name, run_batch).later(_label(name, batch, len(pieces)), batch)])
    finally:
        run.stored += inner.stored
    return values


def _label(name: str, batch: slice, count: int) -> str:
    first, last = batch.start + 1, min(batch.stop, count)
    return f"{name}, {first} of {count}" if first == last else f"{name}, {first} to {last} of {count}"
