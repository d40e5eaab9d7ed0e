"""The home's own MLflow database. Its runs are written from the records, so a lost one can be filled again."""

import os
from contextlib import suppress
from subprocess import run

from filelock import BaseFileLock, FileLock

from neyman.errors import InputError
from neyman.runtime import databases, mlflow_outbox, telemetry
from neyman.runtime import record as records
from neyman.runtime.home import folder, lockable
from neyman.runtime.mlflow_address import SQLITE, destination, embedded_database, embedded_store
from neyman.runtime.processes import python


def lock() -> BaseFileLock:
    return FileLock(lockable(folder() / "mlflow.lock"))


def mend(seconds: float | None = None) -> None:
    """If records go to this database, set it aside if it is damaged, and post them all again if it is gone."""
    if destination() != embedded_store():
        return
    path = embedded_database()
    if databases.is_damaged(path, seconds):
        with lock():
            if databases.is_damaged(path):  # another process may have been quicker
                mlflow_outbox.leave_notice(
                    f"MLflow's database was damaged, and is kept as {databases.set_aside(path)}. "
                    "A new one is filled from this home's records."
                )
    if not path.exists():
        _post_all_records()


def prepare() -> None:
    """Make the database one that the installed MLflow can open."""
    mend(seconds=0)
    path = embedded_database()
    if databases.is_current(path, "mlflow"):
        return
    with lock():
        if databases.is_current(path, "mlflow"):
            return
        backup = databases.back_up(path) if path.exists() else None
        with databases.migrating(path, "mlflow") as copy:
            command = python("mlflow", "db", "upgrade", f"{SQLITE}{copy}")
            run(command, cwd=copy.parent, env=os.environ | telemetry.OFF, check=True, capture_output=True)
        if backup:
            mlflow_outbox.leave_notice(
                f"MLflow's database was migrated to the installed version. Its backup is {backup}."
            )


def _post_all_records() -> None:
    """Inline runs are never sent, and a run in progress posts itself when it ends."""
    for path in folder("runs").glob("*/record.json"):
        with suppress(FileNotFoundError, InputError):
            record = records.read(path.parent.name)
            if record.prefect_flow_run_id and record.status != "running":
                mlflow_outbox.add(record.run_id)
