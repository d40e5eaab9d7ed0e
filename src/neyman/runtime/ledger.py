"""What has been said of a schedule's missed runs. Prefect keeps it, so that each is reported once by whoever looks."""

from contextlib import suppress
from datetime import datetime

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from pydantic import BaseModel, ValidationError

from neyman.runtime.migrations import SCHEDULE_TAG

REPORTS_KEPT = 5
LONGEST_REPORT = 400
"""A variable of Prefect's holds 5,000 characters."""


class Ledger(BaseModel):
    reviewed_until: datetime | None = None
    """Every run that was due by then has a flow run, or has been reported."""
    late_until: datetime | None = None
    """When the newest of the runs reported as late was due."""
    missed: int = 0
    """How many runs were skipped or never started."""
    reports: list[str] = []


def read(client: SyncPrefectClient, deployment: DeploymentResponse) -> Ledger:
    if variable := client.read_variable_by_name(_name(deployment)):
        with suppress(ValidationError):
            return Ledger.model_validate(variable.value)
    return Ledger()


def write(client: SyncPrefectClient, deployment: DeploymentResponse, ledger: Ledger) -> None:
    reports = [text[:LONGEST_REPORT] for text in ledger.reports[-REPORTS_KEPT:]]
    name, value = _name(deployment), ledger.model_dump(mode="json") | {"reports": reports}
    try:
        client.create_variable(VariableCreate(name=name, value=value, tags=[SCHEDULE_TAG]))
    except ObjectAlreadyExists:
        client.update_variable(VariableUpdate(name=name, value=value))


def delete(client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    with suppress(ObjectNotFound):
        client.delete_variable_by_name(_name(deployment))


def _name(deployment: DeploymentResponse) -> str:
    return f"neyman-schedule-{deployment.id}"
