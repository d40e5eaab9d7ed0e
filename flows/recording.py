"""What every run shares: its settings, its record, and the note for MLflow's writer."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from neyman.errors import shareable
from neyman.result import Result
from neyman.runtime import cache, reconcile, requirements, snapshots, threads, tracking, versions
from neyman.runtime.delivery import Delivery
from neyman.runtime.record import Record, current_user, failure_of, new_run_id
from neyman.tasks.step import Executor, Progress, Run, in_threads


@dataclass(frozen=True)
class Mode:
    """How a run is carried out. None of it changes a number."""

    cache: bool = True
    progress: Progress | None = None
    executor: Executor = in_threads
    on_cluster: bool = False
    run_id: str = field(default_factory=new_run_id)
    flow_run_id: str | None = None
    """Set for a Prefect flow run. Only those are sent to MLflow."""


Work = Callable[[Mode], Result]


@contextmanager
def recorded(
    spec: dict[str, Any], method: str, workers: int | Literal["auto"], mode: Mode, delivery: Delivery
) -> Iterator[Record]:
    """Steps called within the block belong to a new run, which is saved and delivered however the block ends."""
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
        user=current_user(),
    )
    run = Run(record, mode.executor, threads.count(workers), mode.cache, mode.progress, on_cluster=mode.on_cluster)
    with ExitStack() as stack:
        if mode.flow_run_id:  # the flow has marked the run
            stack.enter_context(tracking.posting(record.run_id))
        else:
            stack.callback(stack.enter_context(reconcile.marked(record.run_id, orchestrated=False)).unlink)
        record.save()
        try:
            delivery.begin(record)
            with threads.single_threaded_blas(), run.active():
                yield record
            record.end("finished")
            delivery.succeed(record)
        except BaseException as error:
            with suppress(OSError):
                (record.folder / "error.txt").write_text(traceback.format_exc())
            record.end(failure_of(error), shareable(error))
            delivery.fail(record)
            raise
    cache.keep_within_cap(run.stored)
    snapshots.sweep()
