"""A run record as MLflow runs: a parent, and a child for each fit. Sending one twice changes nothing."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, ViewType
from mlflow.exceptions import MlflowException

from neyman.runtime import mlflow_database, telemetry
from neyman.runtime import record as records
from neyman.runtime.home import folder
from neyman.runtime.mlflow_address import destination, embedded_store
from neyman.runtime.record import Data, Record, flat

SHARED_FILES = ("record.json", "result.json", "report.html")
"""The tables beside them hold rows, and stay local."""
RUN_ID, SEAL = "neyman.run_id", "neyman.seal"


def client(uri: str) -> MlflowClient:
    if uri == embedded_store():
        mlflow_database.prepare()
    return _client(uri)


@cache
def _client(uri: str) -> MlflowClient:
    # A pooled connection would go on using a database that has been set aside.
    unpooled = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"} if uri == embedded_store() else {}
    with mlflow_database.lock(), telemetry.environment(unpooled):  # concurrent migrations of a new store crash
        return MlflowClient(uri)


def experiment(name: str) -> str:
    """The experiment's id; it is created, or restored, if need be."""
    mlflow = client(destination())
    if (found := mlflow.get_experiment_by_name(name)) is None:
        artifacts = folder("mlflow-artifacts").as_uri() if destination().startswith(embedded_store()) else None
        try:
            return mlflow.create_experiment(name, artifacts)
        except MlflowException:  # another machine may have been quicker
            if (found := mlflow.get_experiment_by_name(name)) is None:
                raise
    if found.lifecycle_stage == "deleted":
        mlflow.restore_experiment(found.experiment_id)
    return str(found.experiment_id)


def send(run_id: str) -> None:
    record, mlflow = records.read(run_id), client(destination())
    place = experiment(record.name)
    ended = _milliseconds(record.ended or record.started)
    earlier = _search(mlflow, place, f"tags.`{RUN_ID}` = '{run_id}'")
    if earlier and (earlier[0].info.status != "RUNNING" or earlier[0].info.lifecycle_stage == "deleted"):
        return
    run = earlier[0] if earlier else mlflow.create_run(place, _milliseconds(record.started), _tags(record), run_id)
    parent = run.info.run_id
    keys = _by_key(flat({**record.spec, "tags": None, "version": record.versions}))
    mlflow.log_batch(parent, _metrics(_results(record), ended), [Param(key, _text(keys[key])) for key in keys])
    if record.data:
        mlflow.log_inputs(parent, [_dataset(record.name, record.data)])
    for name in SHARED_FILES:
        if (record.folder / name).exists():
            mlflow.log_artifact(parent, str(record.folder / name))
    if record.status == "finished":
        _register(mlflow, record, parent)
    children = _search(mlflow, place, f"tags.`mlflow.parentRunId` = '{parent}'") if earlier else []
    begun = {child.data.tags.get("neyman.fit"): child for child in children}
    for position, fit in enumerate(record.fits):
        hit = "hit" if fit.cached else "miss"
        tags = {"mlflow.parentRunId": parent, "neyman.fit": str(position), "neyman.cache": hit}
        child = begun.get(str(position)) or mlflow.create_run(place, _milliseconds(fit.started), tags, fit.name[:250])
        if child.info.status == "RUNNING":
            end = _milliseconds(fit.started + fit.seconds)
            metrics = _metrics({**fit.metrics, "seconds": fit.seconds, "cache_hit": fit.cached}, end)
            mlflow.log_batch(child.info.run_id, metrics)
            mlflow.set_terminated(child.info.run_id, "FINISHED", end)
    mlflow.set_terminated(parent, "FINISHED" if record.status == "finished" else "FAILED", ended)


def _register(mlflow: MlflowClient, record: Record, run: str) -> None:
    """For `register_as`, add a pyfunc model of the forest's own file, with no pickle, unless this run has one."""
    name, forest = record.spec.get("register_as"), record.folder / "forest.npz"
    if not (name and forest.exists()) or mlflow.search_model_versions(f"name = '{name}' and run_id = '{run}'"):
        return
    from mlflow.pyfunc import save_model

    with TemporaryDirectory() as scratch:
        model = str(Path(scratch) / "model")
        needs = [pin.partition("  #")[0] for pin in record.requirements]
        save_model(model, loader_module="neyman.model", data_path=str(forest), pip_requirements=needs)
        mlflow.log_artifacts(run, model, "model")
    with suppress(MlflowException):  # it may exist; any other fault shows in the next call
        mlflow.create_registered_model(name)
    mlflow.create_model_version(name, f"{mlflow.get_run(run).info.artifact_uri}/model", run)


def _search(mlflow: MlflowClient, place: str, condition: str) -> list[Run]:
    return list(mlflow.search_runs([place], condition, ViewType.ALL, max_results=50_000))


def _tags(record: Record) -> dict[str, str]:
    tags = {RUN_ID: record.run_id, SEAL: record.seal, "neyman.method": record.method, "neyman.status": record.status}
    optional = {
        "neyman.error": record.error,
        "neyman.rerun_of": record.rerun_of,
        "neyman.accepted": " ".join(record.accepted),
        "neyman.specification": record.series and record.series.specification,
        "neyman.day": record.series and record.series.day.isoformat(),
        "mlflow.user": record.user,
        "mlflow.source.git.commit": (record.spec.get("origin") or {}).get("commit"),
        "neyman.estimand": (record.result or {}).get("estimand"),
        "prefect.flow_run_id": record.prefect_flow_run_id,
    }
    given = _by_key(record.spec.get("tags", {}))
    return {key: _text(value) for key, value in (given | tags | optional).items() if value}


def _results(record: Record) -> dict[str, Any]:
    if record.result is None:
        return {}
    result, effects = record.result, record.effects
    headline = effects[0] if effects else {}
    others = {effect["name"]: effect for effect in effects} if len(effects) > 1 else {}
    return flat(result["diagnostics"] | headline | {"n": result["n"], "fits": result["fits"], "effects": others})


def _dataset(name: str, data: Data) -> DatasetInput:
    profile = json.dumps({"num_rows": data.rows, "num_columns": len(data.columns)})
    dataset = Dataset(name, data.fingerprint, "local", json.dumps({"uri": data.source}), profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "analysis")])


def _metrics(values: Mapping[str, Any], when: int) -> list[Metric]:
    numbers = {key: value for key, value in values.items() if isinstance(value, int | float) and isfinite(value)}
    return [Metric(key, float(value), when, 0) for key, value in _by_key(numbers).items()]


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    """Under keys that MLflow accepts, since one bad key fails the batch, and that stay distinct."""
    safe: dict[str, Any] = {}
    for key, value in values.items():
        name = re.sub(r"[^\w .-]|^\.+", "_", key)[:240] or "_"
        safe[f"{name} {len(safe)}" if name in safe else name] = value
    return safe


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:5_000]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
