"""Schedules, as Prefect deployments. By default they go to a work pool of this home's own, which `serve` works."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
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
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from neyman.errors import InputError, suggest
from neyman.runtime import telemetry
from neyman.runtime.home import folder, taken
from neyman.runtime.migrations import FORMAT_TAG, SCHEDULE_TAG


def own_pool() -> str:
    """Paths in a spec are this machine's, so on a team's server no other machine may take its runs."""
    path = folder("serve") / "pool"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.write_text(f"neyman-{secrets.token_hex(4)}")
        return path.read_text()


def add(flow: Flow[..., Any], spec: dict[str, Any], schedule: Schedule, pool: str | None) -> None:
    """Record the deployment, in place of any of the same name in the same pool."""
    with get_client(sync_client=True) as client:
        pool = pool or _created(client)
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            raise InputError(
                f"There is no work pool '{pool}'. {suggest(pool, [one.name for one in client.read_work_pools()])}"
            ) from None
        earlier = [one for one in _deployments(client) if one.name == spec["name"]]
        if others := [one.work_pool_name for one in earlier if one.work_pool_name != pool]:
            raise InputError(
                f"'{spec['name']}' is already scheduled on the pool {others[0]}. Remove it, or choose another `name`."
            )
        deployment = RunnerDeployment.from_flow(
            flow,
            name=spec["name"],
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


def listing() -> Iterator[dict[str, Any]]:
    with get_client(sync_client=True) as client:
        for one in _deployments(client):
            when: Any = one.schedules[0].schedule if one.schedules else None
            active = not one.paused and any(schedule.active for schedule in one.schedules)
            upcoming, last = (_run(client, one, scheduled=scheduled) for scheduled in (True, False))
            yield {
                "name": one.name,
                "schedule": f"{getattr(when, 'cron', None) or f'every {when.interval}'} ({when.timezone})"
                if when
                else "none",
                "state": "paused"
                if not active
                else "served"
                if _served(client, one.work_pool_name or "")
                else "not served",
                "next_run": upcoming,
                "last_run": last,
                "pool": one.work_pool_name,
            }


def set_active(name: str, active: bool) -> None:
    with get_client(sync_client=True) as client:
        deployment = _named(client, name)
        for schedule in deployment.schedules:
            client.update_deployment_schedule(deployment.id, schedule.id, active=active)


def remove(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.delete_deployment(_named(client, name).id)


def serve() -> None:
    """Work this home's pool until interrupted, one run at a time, since each uses every core."""
    with (folder("serve") / "serving").open("a") as lock:
        if taken(lock):
            raise InputError("`neyman serve` is already running for this home.")
        with get_client(sync_client=True) as client:
            pool = _created(client)
        asyncio.run(ProcessWorker(work_pool_name=pool, limit=1).start(printer=lambda *_: None))


def _created(client: SyncPrefectClient) -> str:
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=own_pool(), type="process", base_job_template=template))
    return own_pool()


def _deployments(client: SyncPrefectClient) -> list[DeploymentResponse]:
    return client.read_deployments(
        deployment_filter=DeploymentFilter.model_validate({"tags": {"all_": [SCHEDULE_TAG]}})
    )


def _named(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    known = {one.name: one for one in _deployments(client)}
    if name not in known:
        raise InputError(f"There is no schedule '{name}'. {suggest(name, known) if known else ''}".strip())
    return known[name]


def _served(client: SyncPrefectClient, pool: str) -> bool:
    if pool == own_pool():
        with (folder("serve") / "serving").open("a") as lock:
            return taken(lock)
    return any(worker.status == WorkerStatus.ONLINE for worker in client.read_workers_for_work_pool(pool))


def _run(client: SyncPrefectClient, deployment: DeploymentResponse, *, scheduled: bool) -> str | None:
    states = {"any_" if scheduled else "not_any_": ["SCHEDULED"]}
    runs = client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(
            {"deployment_id": {"any_": [deployment.id]}, "state": {"type": states}}
        ),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC if scheduled else FlowRunSort.EXPECTED_START_TIME_DESC,
        limit=1,
    )
    if not runs:
        return None
    when = (runs[0].expected_start_time or datetime.now(UTC)).astimezone()
    return f"{when:%Y-%m-%d %H:%M}" + ("" if runs[0].state_name == "Scheduled" else f" {runs[0].state_name}")
