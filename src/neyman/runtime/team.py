"""The runs that MLflow holds, which on a team's server are the teammates' too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from neyman.errors import InputError, StorageError
from neyman.runtime import mlflow_outbox, telemetry, tracking
from neyman.runtime.good_runs import Entry
from neyman.runtime.mlflow_address import destination, embedded_store, no_answer, reachable
from neyman.runtime.record import Record, status_of

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

MOST_RUNS = 5_000
OURS = "tags.`neyman.run_id` LIKE '{}'"


def is_configured() -> bool:
    return bool(os.environ.get("MLFLOW_TRACKING_URI")) and destination() != embedded_store()


def listing(name: str | None, limit: int) -> list[dict[str, Any]]:
    """A row for each of the newest runs, without fetching their records."""
    rows = []
    for run in _search(OURS.format("%"), name, limit):
        tags, metrics = run.data.tags, run.data.metrics
        rows.append(
            {
                "run_id": tags["neyman.run_id"],
                "name": run.data.params.get("name"),
                "method": tags.get("neyman.method"),
                "status": status_of(
                    tags.get("neyman.status", ""), "neyman.rerun_of" in tags, "neyman.accepted" in tags
                ),
                "user": tags.get("mlflow.user"),
                "rows": int(metrics["n"]) if "n" in metrics else None,
                "estimate": metrics.get("estimate"),
                "se": metrics.get("se"),
            }
        )
    return rows


def entries(name: str) -> list[Entry]:
    """The good runs of that name."""
    found = []
    for run in _search("tags.`neyman.status` = 'finished'", name):
        if "neyman.rerun_of" not in (tags := run.data.tags):
            started = datetime.fromtimestamp(run.info.start_time / 1000, UTC).date()
            day = date.fromisoformat(tags["neyman.day"]) if "neyman.day" in tags else started
            found.append(Entry(day, tags["neyman.run_id"], tags.get("neyman.specification", "")))
    return found


def run_ids(part: str) -> list[str]:
    """Those that hold `part`, which is made of hexadecimal digits and hyphens."""
    return [run.data.tags["neyman.run_id"] for run in _search(OURS.format(f"%{part}%"))]


def record(run_id: str) -> Record | None:
    """By our id or MLflow's, checked against the seal in its tag. A run that is still being sent has none yet."""
    runs = _search(OURS.format(run_id) if "-" in run_id else f"attributes.run_id = '{run_id}'")
    if not runs or "neyman.seal" not in runs[0].data.tags:
        return None
    with _client() as mlflow, TemporaryDirectory() as scratch:
        if not any(file.path == "record.json" for file in mlflow.list_artifacts(runs[0].info.run_id)):
            return None
        content = Path(mlflow.download_artifacts(runs[0].info.run_id, "record.json", scratch)).read_bytes()
    found = Record.parse(content, f"run {run_id} in MLflow")
    if found.seal != runs[0].data.tags["neyman.seal"]:
        raise InputError(f"The record of run {run_id} in MLflow was altered: it does not match the tag neyman.seal.")
    return found


def _search(condition: str, name: str | None = None, limit: int = MOST_RUNS) -> list["Run"]:
    with _client() as mlflow:
        experiments = [mlflow.get_experiment_by_name(name)] if name else mlflow.search_experiments(max_results=50_000)
        if not (places := [found.experiment_id for found in experiments if found]):
            return []
        return list(mlflow.search_runs(places, condition, max_results=min(max(limit, 1), MOST_RUNS)))


@contextmanager
def _client() -> Iterator["MlflowClient"]:
    if not reachable():
        raise StorageError(no_answer())
    with telemetry.environment(telemetry.OFF | tracking.IMPATIENT):
        from mlflow.exceptions import MlflowException  # slow to import

        from neyman.runtime.mlflow_runs import client

        try:
            yield client(destination())
        except MlflowException as error:
            raise StorageError(f"MLflow's runs cannot be read. {mlflow_outbox.reason(error)}") from None
