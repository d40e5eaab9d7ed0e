"""`neyman serve`: a Prefect worker for this home's pool, which applies the rule for missed runs before each turn."""

import logging
import os
import sys
import time
from threading import Event
from typing import IO

import anyio
import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed, Scheduled
from prefect.workers.process import ProcessWorker

from neyman.errors import InputError
from neyman.options import without_credentials
from neyman.runtime import deployments, missed, pools, reconcile, record
from neyman.runtime.home import folder, taken

TURN_SECONDS = 5


def serve(stop: Event) -> None:
    """Work the pool until `stop` is set, one run at a time, since each uses every core."""
    os.environ["NEYMAN_HOME"] = str(folder())  # each run starts in a folder of its own
    with deployments.connection() as client, pools.serving_lock() as lock:
        _claim(lock)
        pool = pools.created(client)
        print(f"Serving the pool {pool}. Press Ctrl-C to stop.", flush=True)
        logging.getLogger("prefect.flow_runs").setLevel(logging.INFO)
        _end_abandoned(client, pool)
        if interrupted := anyio.run(_work, client, pool, stop):
            _put_back(client, interrupted)


def _claim(lock: IO[str]) -> None:
    """`neyman schedule list` holds the lock for a moment too."""
    for _ in range(5):
        if not taken(lock):
            return
        time.sleep(0.1)
    raise InputError("`neyman serve` is already running for this home.")


async def _work(client: SyncPrefectClient, pool: str, stop: Event) -> FlowRun | None:
    """Returns the run that was in progress at the end, if any. Its process has been ended."""
    worker = ProcessWorker(work_pool_name=pool, limit=1, prefetch_seconds=0)
    latest: FlowRun | None = None
    was_busy, is_answering = False, True
    with anyio.CancelScope() as scope:
        async with worker:
            while not stop.is_set():
                try:
                    was_idle = not _is_busy(worker)
                    if was_idle and latest:
                        await anyio.to_thread.run_sync(_tidy)  # its process may have been killed
                        latest = None
                    await anyio.to_thread.run_sync(_review, client, pool)
                    await worker.sync_with_backend()
                    if was_idle and not stop.is_set():
                        latest = next(iter(await worker.get_and_submit_flow_runs()), None)
                    is_answering = True
                except (httpx.HTTPError, ObjectNotFound) as error:
                    if is_answering:
                        print(
                            f"Prefect failed, and is asked again: {without_credentials(repr(error))}", file=sys.stderr
                        )
                    is_answering = False
                await _pause(worker, stop)
            was_busy = _is_busy(worker)
            scope.cancel()  # unlike asyncio's cancellation, this stays in force until the block is left
    return latest if was_busy else None


async def _pause(worker: ProcessWorker, stop: Event) -> None:
    """Until the next turn, which comes at once when a run that had started ends."""
    began, was_busy = time.monotonic(), _is_busy(worker)
    while not stop.is_set() and (waited := time.monotonic() - began) < TURN_SECONDS:
        if was_busy and not _is_busy(worker) and waited > 1:
            return
        await anyio.sleep(0.1)


def _is_busy(worker: ProcessWorker) -> bool:
    return worker.limiter.borrowed_tokens > 0


def _review(client: SyncPrefectClient, pool: str) -> None:
    for deployment in deployments.every(client, pool):
        for report in missed.review(client, deployment):
            print(report, flush=True)


def _tidy() -> None:
    reconcile.tidy(orchestrated=True)


def _end_abandoned(client: SyncPrefectClient, pool: str) -> None:
    """A run that was left unfinished, as by a power cut, holds its schedule's only slot until it is ended."""
    _tidy()
    for deployment in deployments.every(client, pool):
        for run in deployments.runs(client, deployment, state=deployments.in_state("PENDING", "RUNNING")):
            if not any(map(_is_going_on, deployments.run_tags(run))):
                client.set_flow_run_state(run.id, Crashed(message="`neyman serve` was killed."), force=True)


def _is_going_on(run_tag: str) -> bool:
    """A run's process can outlive the `neyman serve` that started it."""
    try:
        return record.read(run_tag.partition(":")[2]).status == "running"
    except (FileNotFoundError, InputError):
        return False


def _put_back(client: SyncPrefectClient, interrupted: FlowRun) -> None:
    """It waits for the next `neyman serve` like any other run that is due, and then finds its fits in the cache."""
    _tidy()
    run = client.read_flow_run(interrupted.id)
    if run.state and (run.state.is_pending() or run.state.is_running() or run.state.is_crashed()):
        client.update_flow_run(run.id, tags=[tag for tag in run.tags if tag not in deployments.run_tags(run)])
        client.set_flow_run_state(run.id, Scheduled(scheduled_time=run.expected_start_time), force=True)
        print("The run in progress was ended, and is due again.")
