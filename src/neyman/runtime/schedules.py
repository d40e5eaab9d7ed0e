"""Schedules, as Prefect deployments. By default they go to a work pool of this home's own, which `serve` works."""

import asyncio
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from filelock import FileLock
from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import WorkerStatus
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from neyman.errors import InputError, suggest
from neyman.runtime import telemetry
from neyman.runtime.connection import connected
from neyman.runtime.home import folder, taken
from neyman.runtime.migrations import FORMAT_TAG, SCHEDULE_TAG

SHORTEST = timedelta(seconds=10)


def own_pool() -> str:
    """Paths in a spec are this machine's, so on a team's server no other machine may take its runs."""
    path = folder("serve") / "pool"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.write_text(f"neyman-{secrets.token_hex(4)}")
        return path.read_text()


def timetable(cron: str | None, interval: str | None, timezone: str | None) -> Schedule:
    import pandas as pd

    if cron:
        with suppress(ValueError):
            return Cron(cron, timezone=timezone)
        raise InputError(f"--cron needs five fields, such as '0 6 * * 1', found '{cron}'.")
    with suppress(ValueError):
        text = str(interval)
        if (every := pd.Timedelta(text.replace("d", "D", 1) if text.endswith("d") else text)) >= SHORTEST:
            return Interval(every.to_pytimedelta(), timezone=timezone)
    raise InputError(f"--interval needs a unit and at least 10 seconds, such as 30min, 6h or 1day, found '{interval}'.")


def add(flow: Flow[..., Any], spec: dict[str, Any], schedule: Schedule, pool: str | None) -> None:
    """Record the deployment, in place of any of the same name in the same pool."""
    with _client() as client:
        pool = pool or _created(client)
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            known = [one.name for one in client.read_work_pools()]
            raise InputError(f"There is no work pool '{pool}'. {suggest(pool, known)}") from None
        name = spec["name"]
        earlier = [one for one in _deployments(client) if one.name == name]
        if others := [one.work_pool_name for one in earlier if one.work_pool_name != pool]:
            advice = "Remove it, or choose another `name`."
            raise InputError(f"'{name}' is already scheduled on the pool {others[0]}. {advice}")
        deployment = RunnerDeployment.from_flow(
            flow,
            name=name,
            schedule=schedule,
            parameters={"spec": spec},
            tags=[SCHEDULE_TAG, FORMAT_TAG],
            work_pool_name=pool,
            job_variables={"env": {key: value for key, value in telemetry.OFF.items() if value}},
            entrypoint_type=EntrypointType.MODULE_PATH,
            concurrency_limit=1,
        )
        recorded = deployment.apply()
        for one in earlier:
            if one.id != recorded:  # its method has changed, and so has its flow
                client.delete_deployment(one.id)


def listing() -> list[dict[str, Any]]:
    with _client() as client:
        return [
            {
                "name": one.name,
                "schedule": _timing(one.schedules[0].schedule) if one.schedules else "none",
                "state": _state(client, one),
                "next_run": _run(client, one, scheduled=True),
                "last_run": _run(client, one, scheduled=False),
                "pool": one.work_pool_name,
            }
            for one in _deployments(client)
        ]


def set_active(name: str, *, active: bool) -> None:
    with _client() as client:
        deployment = _named(client, name)
        for schedule in deployment.schedules:
            client.update_deployment_schedule(deployment.id, schedule.id, active=active)


def remove(name: str) -> None:
    with _client() as client:
        client.delete_deployment(_named(client, name).id)


def serve() -> None:
    """Work this home's pool until interrupted, one run at a time, since each uses every core."""
    with _client() as client, (folder("serve") / "serving").open("a") as lock:
        if taken(lock):
            raise InputError("`neyman serve` is already running for this home.")
        logging.getLogger("prefect.flow_runs").setLevel(logging.INFO)
        asyncio.run(ProcessWorker(work_pool_name=_created(client), limit=1).start(printer=lambda *_: None))


@contextmanager
def _client() -> Iterator[SyncPrefectClient]:
    with connected(), get_client(sync_client=True) as client:
        yield client


def _created(client: SyncPrefectClient) -> str:
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=own_pool(), type="process", base_job_template=template))
    return own_pool()


def _deployments(client: SyncPrefectClient) -> list[DeploymentResponse]:
    ours = DeploymentFilter.model_validate({"tags": {"all_": [SCHEDULE_TAG]}})
    return client.read_deployments(deployment_filter=ours)


def _named(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    known = {one.name: one for one in _deployments(client)}
    if name not in known:
        raise InputError(f"There is no schedule '{name}'. {suggest(name, known) if known else ''}".strip())
    return known[name]


def _timing(when: Any) -> str:
    return f"{getattr(when, 'cron', None) or f'every {when.interval}'} ({when.timezone})"


def _state(client: SyncPrefectClient, deployment: DeploymentResponse) -> str:
    if deployment.paused or not any(schedule.active for schedule in deployment.schedules):
        return "paused"
    if (pool := deployment.work_pool_name or "") == own_pool():
        with (folder("serve") / "serving").open("a") as lock:
            served = taken(lock)
    else:
        served = any(worker.status == WorkerStatus.ONLINE for worker in client.read_workers_for_work_pool(pool))
    return "served" if served else "not served"


def _run(client: SyncPrefectClient, deployment: DeploymentResponse, *, scheduled: bool) -> str | None:
    states = {"any_" if scheduled else "not_any_": ["SCHEDULED"]}
    wanted = FlowRunFilter.model_validate({"deployment_id": {"any_": [deployment.id]}, "state": {"type": states}})
    order = FlowRunSort.EXPECTED_START_TIME_ASC if scheduled else FlowRunSort.EXPECTED_START_TIME_DESC
    runs = client.read_flow_runs(flow_run_filter=wanted, sort=order, limit=1)
    if not runs:
        return None
    when = (runs[0].expected_start_time or datetime.now(UTC)).astimezone()
    return f"{when:%Y-%m-%d %H:%M}" + ("" if runs[0].state_name == "Scheduled" else f" {runs[0].state_name}")
