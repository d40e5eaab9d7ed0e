"""Sending records to MLflow, off the critical path: a run leaves a mark in an outbox and spawns a writer."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from neyman.options import without_credentials
from neyman.runtime import telemetry
from neyman.runtime.home import folder, taken
from neyman.runtime.mlflow_address import destination, reachable
from neyman.runtime.processes import detach, python

if TYPE_CHECKING:
    from neyman.runtime.record import Record

IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
PATIENCE_SECONDS = 600


def outbox() -> Path:
    """Each destination has its own, so that a record goes only where its run meant it to."""
    return folder("outbox", sha256(without_credentials(destination()).encode()).hexdigest()[:16])


def unsent() -> list[str]:
    return sorted(mark.stem for mark in outbox().glob("*.unsent"))


@contextmanager
def posting(run_id: str) -> Iterator[None]:
    """Post the run when the block ends, and say so if the tracking server, tried meanwhile, is down."""
    with ThreadPoolExecutor(1) as pool:
        up = pool.submit(reachable)
        try:
            yield
        finally:
            post(run_id)
            if not up.result():
                where = without_credentials(destination())
                advice = "The record is kept, and is sent by a later run or `neyman sync`."
                print(f"MLflow at {where} does not answer. {advice}", file=sys.stderr)


def post(run_id: str) -> None:
    (outbox() / f"{run_id}.unsent").touch()
    detach(python(__name__), outbox() / "writer.log", "ab")


def fetch(run_id: str) -> "Record | None":
    """A run's record from the tracking server, by our id or MLflow's."""
    with telemetry.environment(telemetry.OFF | IMPATIENT):
        from neyman.runtime.mlflow_runs import download

        if not reachable():
            raise ConnectionError(f"MLflow at {without_credentials(destination())} does not answer.")
        return download(run_id)


def sync(*, wait: bool = True) -> None:
    """Send every unsent record. Without `wait`, leave them to a busy writer."""
    # A writer looks again after it lets go of the lock, so no mark is missed by one that found it taken.
    while unsent():
        try:
            with FileLock(outbox() / "writer.lock", timeout=-1 if wait else 0):
                _send(unsent())
        except Timeout:
            break


def _send(run_ids: list[str]) -> None:
    """A record that the server rejects does not hold up the others; the first such error is raised at the end."""
    errors = []
    with telemetry.environment(telemetry.OFF | IMPATIENT):
        for run_id in run_ids:
            from neyman.runtime.mlflow_runs import send

            try:
                if (folder("runs") / run_id / "record.json").exists():
                    send(run_id)
                (outbox() / f"{run_id}.unsent").unlink()
            except Exception as error:
                if not reachable():
                    raise
                errors.append(error)
    if errors:
        raise errors[0]


def _write_in_background() -> None:
    """If the server is down, one writer waits a while for it."""
    place = outbox()
    if not reachable():
        with (place / "waiting.lock").open("a") as lock:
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
        sys.exit(without_credentials(f"{type(error).__name__}: {error}"))
