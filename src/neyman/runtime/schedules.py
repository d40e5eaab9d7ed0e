"""Schedules, as Prefect deployments. By default they go to a work pool of this home's own, which `serve` works.

The functions that change a schedule return the reports of the runs that were waiting, which they skip.
"""

import os
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType

from neyman.errors import InputError
from neyman.runtime import alerts, cache, deployments, ledger, missed, pools, telemetry, timetable
from neyman.runtime.backlog import due_time
from neyman.runtime.migrations import FORMAT_TAG, SCHEDULE_TAG


def add(flow: Flow[..., Any], spec: dict[str, Any], schedule: Schedule, pool: str | None) -> list[str]:
    """Record the deployment, in place of any of the same name in the same pool."""
    with deployments.connection() as client:
        pool = pools.existing(client, pool) if pool else pools.created(client)
        name = spec["name"]
        earlier = [one for one in deployments.every(client) if deployments.title(one) == name]
        if others := [one.work_pool_name for one in earlier if one.work_pool_name != pool]:
            advice = "Remove it, or choose another `name`."
            raise InputError(f"'{name}' is already scheduled on the pool {others[0]}. {advice}")
        reports = [report for one in earlier for report in missed.review(client, one, catch_up=False)]
        deployment = RunnerDeployment.from_flow(
            flow,
            name=earlier[0].name if earlier else deployments.name_in_prefect(name),
            schedule=schedule,
            parameters={"spec": spec},
            tags=[SCHEDULE_TAG, FORMAT_TAG],
            work_pool_name=pool,
            job_variables={"env": _environment()},
            entrypoint_type=EntrypointType.MODULE_PATH,
            concurrency_limit=1,
        )
        recorded = deployment.apply()
        for one in earlier:
            if one.id != recorded:  # its method has changed, and so has its flow
                _delete(client, one)
            _forget_alerts(one)
        return reports


def listing() -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each schedule, and the reports of their missed runs."""
    rows, reports = [], []
    with deployments.connection() as client:
        for one in deployments.every(client):
            count, said = missed.summary(client, one)
            reports += said
            waiting = deployments.in_state("SCHEDULED")
            begun = {"type": {"not_any_": ["SCHEDULED"]}, "name": {"not_any_": [missed.SKIPPED]}}
            next_run = deployments.first_run(client, one, FlowRunSort.EXPECTED_START_TIME_ASC, state=waiting)
            last_run = deployments.first_run(client, one, FlowRunSort.EXPECTED_START_TIME_DESC, state=begun)
            rows.append(
                {
                    "name": deployments.title(one),
                    "schedule": timetable.in_words(one.schedules[0].schedule) if one.schedules else "none",
                    "state": _state(client, one),
                    "next_run": _in_words(next_run),
                    "last_run": _in_words(last_run),
                    "missed": count,
                    "pool": one.work_pool_name,
                }
            )
    return rows, reports


def check(pool: str | None) -> list[str]:
    """Review the schedules of a pool, by default this home's, as `serve` does, and run nothing."""
    with deployments.connection() as client:
        scheduled = deployments.every(client, pools.existing(client, pool) if pool else pools.own(client))
        return [report for one in scheduled for report in missed.review(client, one)]


def pause(name: str) -> list[str]:
    with deployments.connection() as client:
        deployment = deployments.named(client, name)
        reports = missed.review(client, deployment, catch_up=False)
        for schedule in deployment.schedules:
            client.update_deployment_schedule(deployment.id, schedule.id, active=False)
        return reports


def resume(name: str) -> None:
    """Any change to a schedule makes Prefect drop its waiting runs, so one that is not paused is left as it is."""
    with deployments.connection() as client:
        deployment = deployments.named(client, name)
        if deployments.is_paused(deployment):
            for schedule in deployment.schedules:
                client.update_deployment_schedule(deployment.id, schedule.id, active=True)
            client.resume_deployment(deployment.id)


def remove(name: str) -> None:
    with deployments.connection() as client:
        _delete(client, deployment := deployments.named(client, name))
        _forget_alerts(deployment)


def _environment() -> dict[str, str]:
    """What each run gets on top of its worker's environment."""
    chosen = {"NEYMAN_CACHE": cache.chosen(), "NEYMAN_CACHE_SIZE": os.environ.get("NEYMAN_CACHE_SIZE")}
    return {key: value for key, value in (telemetry.OFF | chosen).items() if value}


def _delete(client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    client.delete_deployment(deployment.id)
    ledger.delete(client, deployment)


def _forget_alerts(deployment: DeploymentResponse) -> None:
    alerts.forget(alerts.targets_of(deployments.spec_of(deployment)))


def _state(client: SyncPrefectClient, deployment: DeploymentResponse) -> str:
    if deployments.is_paused(deployment):
        return "paused"
    pool = deployment.work_pool_name
    return "served" if pool and pools.is_served(client, pool) else "not served"


def _in_words(run: FlowRun | None) -> str | None:
    if run is None:
        return None
    return f"{due_time(run).astimezone():%Y-%m-%d %H:%M}" + (
        "" if run.state_name == "Scheduled" else f" {run.state_name}"
    )
