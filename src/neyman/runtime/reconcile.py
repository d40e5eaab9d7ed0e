"""Runs that were killed. A run holds a lock on its mark until it has ended everywhere; later runs tidy free marks."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from neyman.errors import InputError
from neyman.options import without_credentials
from neyman.runtime import record as records
from neyman.runtime import server, server_folder, tracking
from neyman.runtime.home import drafted, lockable_folder, open_lock, taken
from neyman.runtime.record import Record
from neyman.sample import digest

RUN_TAG = "neyman.run_id:{}"
"""On each flow run, from its creation."""


@dataclass(frozen=True)
class Mark:
    path: Path

    def unlink(self) -> None:
        """A mark that was lost meanwhile must not fail its run."""
        self.path.unlink(missing_ok=True)


@contextmanager
def marked(run_id: str, *, orchestrated: bool) -> Iterator[Mark]:
    """Tidies, then yields the mark, which the run removes once it has ended in good order."""
    tidy(orchestrated=orchestrated)
    mark = _marks(orchestrated) / run_id
    with drafted(mark) as draft:
        lock = open_lock(draft)
        fcntl.flock(lock, fcntl.LOCK_EX)
    with lock:
        yield Mark(mark)


def tidy(*, orchestrated: bool) -> None:
    """End the killed runs: the inline ones, or those of the Prefect server in use."""
    settled = False
    for mark in _marks(orchestrated).glob("[!.]*"):
        with suppress(FileNotFoundError), mark.open("r+") as lock:
            if taken(lock) or not mark.exists():
                continue
            record = _ended(mark.name)
            if orchestrated:
                time.sleep(0 if settled else server.FLUSH_SECONDS)  # its last tasks may not be recorded yet
                settled = True
                _end_in_prefect(mark.name, finished=record is not None and record.status == "finished")
                if record:
                    tracking.post(record.run_id)
            mark.unlink()


def _end_in_prefect(run_id: str, *, finished: bool) -> None:
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
    from prefect.states import Completed, Crashed

    ours = FlowRunFilter.model_validate({"tags": {"all_": [RUN_TAG.format(run_id)]}})
    unfinished = TaskRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})
    lost = "The process or the server was killed."
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(flow_run_filter=ours, task_run_filter=unfinished):
            client.set_task_run_state(task.id, Crashed(message=lost), force=True)
        for flow_run in client.read_flow_runs(flow_run_filter=ours):
            if not (flow_run.state and flow_run.state.is_final()):
                client.set_flow_run_state(flow_run.id, Completed() if finished else Crashed(message=lost), force=True)


def _ended(run_id: str) -> Record | None:
    try:
        record = records.read(run_id)
    except (FileNotFoundError, InputError):
        return None
    if record.status == "running":
        record.status, record.error, record.ended = "crashed", "The process was killed.", time.time()
        record.save()
    return record


def _marks(orchestrated: bool) -> Path:
    if not orchestrated:
        return lockable_folder("active", "inline")
    from prefect.settings import get_current_settings

    url = get_current_settings().api.url or ""
    if not server.is_local(url):
        return lockable_folder("active", digest(without_credentials(url)))
    return lockable_folder("active", server_folder.chosen().name.replace("server", "local", 1))
