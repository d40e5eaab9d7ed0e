"""What every run shares: its settings, its record, and the note for MLflow's writer."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from neyman.errors import GateError, InputError, shareable
from neyman.result import Result
from neyman.runtime import cache, reconcile, requirements, snapshots, threads, tracking, versions
from neyman.runtime.record import Record, new_run_id
from neyman.tasks.step import Executor, Progress, Run, in_threads


@dataclass(frozen=True)
class Mode:
    """How a run is carried out. None of it changes a number."""

    cache: bool = True
    progress: Progress | None = None
    executor: Executor = in_threads
    run_id: str = field(default_factory=new_run_id)
    flow_run_id: str | None = None
    """Set for a Prefect flow run. Only those are sent to MLflow."""


Work = Callable[[Mode], Result]


@contextmanager
def recorded(spec: dict[str, Any], method: str, workers: int | Literal["auto"], mode: Mode) -> Iterator[Record]:
    """Steps called within the block belong to a new run, whose record is saved however the block ends."""
    record = Record(
        run_id=mode.run_id,
        name=spec["name"],
        method=method,
        started=time.time(),
        spec=spec,
        versions=versions.environment(),
        requirements=requirements.pinned(),
        code=versions.source_code(),
        prefect_flow_run_id=mode.flow_run_id,
    )
    run = Run(record, mode.executor, threads.count(workers), mode.cache, mode.progress)
    with ExitStack() as stack:
        if mode.flow_run_id:  # the flow has marked the run
            stack.enter_context(tracking.posting(record.run_id))
        else:
            stack.callback(stack.enter_context(reconcile.marked(record.run_id, orchestrated=False)).unlink)
        record.save()
        try:
            with threads.single_threaded_blas(), run.active():
                yield record
            record.status = "finished"
        except BaseException as error:
            record.status = "refused" if isinstance(error, InputError) else "failed"
            if isinstance(error, GateError):
                record.status = "gated"
            record.error = shareable(error)
            with suppress(OSError):
                (record.folder / "error.txt").write_text(traceback.format_exc())
            raise
        finally:
            record.ended = time.time()
            record.save()
    cache.keep_within_cap(run.stored)
    snapshots.sweep()
