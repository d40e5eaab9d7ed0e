"""A saved forest as an MLflow pyfunc model, in the registry. Only `register_as` asks for it."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from neyman.runtime.record import Record


def register(mlflow: MlflowClient, record: Record, run: str) -> None:
    """Add a version for this MLflow run, unless it has one. The model is the forest's own file, so it has no pickle."""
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
