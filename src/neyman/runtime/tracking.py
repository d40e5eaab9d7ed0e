"""Sending records to MLflow, off the critical path: a run leaves a mark in an outbox and spawns a writer."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from filelock import FileLock, Timeout

from neyman.errors import counted
from neyman.runtime import mlflow_database, mlflow_outbox, telemetry
from neyman.runtime.databases import GLANCE_SECONDS
from neyman.runtime.home import folder, lockable, open_lock, taken
from neyman.runtime.mlflow_address import destination, no_answer, reachable
from neyman.runtime.mlflow_outbox import outbox, unsent
from neyman.runtime.processes import detach, python

IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
PATIENCE_SECONDS = 600


@contextmanager
def posting(run_id: str) -> Iterator[None]:
    """Post the run when the block ends. Say if MLflow, tried meanwhile, is down, or has rejected earlier runs."""
    with ThreadPoolExecutor(1) as pool:
        up = pool.submit(reachable)
        pool.submit(mlflow_database.mend, GLANCE_SECONDS)  # if this fails the writer does too, and keeps the reason
        try:
            yield
        finally:
            pool.shutdown()
            post(run_id)
            report()
            if not up.result():
                advice = "The record is kept, and is sent by a later run or `neyman sync`."
                print(f"{no_answer()} {advice}", file=sys.stderr)


def post(run_id: str) -> None:
    """The writer works in the outbox, because a scheduled run's own folder is removed as soon as the run ends."""
    mlflow_outbox.add(run_id)
    places = {"NEYMAN_HOME": str(folder()), "MLFLOW_TRACKING_URI": destination()}
    detach(python(__name__), outbox() / "writer.log", "ab", cwd=outbox(), env=os.environ | places)


def report(most: int | None = 3) -> None:
    """Say what writers have found: news of the home's database once, and the newest rejections while they last."""
    for notice in mlflow_outbox.take_notices():
        print(notice, file=sys.stderr)
    rejected = sorted(mlflow_outbox.rejections().items(), reverse=True)
    for run_id, reason in rejected[:most]:
        print(f"MLflow did not take run {run_id}: {reason}", file=sys.stderr)
    if rejected:
        waiting = counted(len(rejected), "rejected record")
        print(f"The outbox keeps {waiting}. `neyman sync` tries again; `neyman delete RUN` gives up.", file=sys.stderr)


def sync(*, wait: bool = True) -> int:
    """Offer each unsent record once, and count those sent. Without `wait`, leave them to a busy writer.

    A rejected record stays in the outbox with the reason. Only a server that does not answer raises an error.
    """
    mlflow_database.mend()
    offered: set[str] = set()
    # A writer looks again after it lets go of the lock, so no mark is missed by one that found it taken.
    while waiting := set(unsent()) - offered:
        try:
            with FileLock(lockable(outbox() / "writer.lock"), timeout=-1 if wait else 0):
                _send(waiting.intersection(unsent()))
        except Timeout:
            break
        offered |= waiting
    return len(offered.difference(unsent()))


def _send(run_ids: set[str]) -> None:
    if not run_ids:
        return
    with telemetry.environment(telemetry.OFF | IMPATIENT):
        from neyman.runtime.mlflow_runs import client, send

        try:
            client(destination())
        except Exception as error:
            _keep(run_ids, error)
            return
        rejected = run_ids.intersection(mlflow_outbox.rejections())
        for run_id in [*sorted(run_ids - rejected), *sorted(rejected)]:
            try:
                if mlflow_outbox.has_record(run_id):
                    send(run_id)
                mlflow_outbox.remove(run_id)
            except Exception as error:
                _keep({run_id}, error)


def _keep(run_ids: set[str], error: Exception) -> None:
    if not reachable():
        raise ConnectionError(no_answer()) from None
    for run_id in run_ids:
        mlflow_outbox.reject(run_id, error)


def _write_in_background() -> None:
    """If the server is down, one writer waits a while for it."""
    place = outbox()
    if not reachable():
        with open_lock(place / "waiting.lock") as lock:
            deadline = 0 if taken(lock) else time.monotonic() + PATIENCE_SECONDS
            while not reachable():
                if time.monotonic() > deadline or not any(place.glob("*.unsent")):
                    return
                time.sleep(10)
    sync(wait=False)


if __name__ == "__main__":
    os.nice(10)
    try:
        _write_in_background()
    except Exception as error:
        sys.exit(mlflow_outbox.reason(error))
