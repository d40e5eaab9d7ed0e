"""Neyman's deployments on the Prefect server, and their flow runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort

from neyman.errors import InputError, suggest
from neyman.runtime.connection import connected
from neyman.runtime.migrations import SCHEDULE_TAG
from neyman.runtime.reconcile import RUN_TAG
from neyman.sample import digest

PAGE = 200
"""The most objects that a server gives at once."""


@contextmanager
def connection() -> Iterator[SyncPrefectClient]:
    with connected(), get_client(sync_client=True) as client:
        yield client


def every(client: SyncPrefectClient, pool: str | None = None) -> list[DeploymentResponse]:
    ours = DeploymentFilter.model_validate({"tags": {"all_": [SCHEDULE_TAG]}})
    found: list[DeploymentResponse] = []
    while True:
        page = client.read_deployments(deployment_filter=ours, limit=PAGE, offset=len(found))
        found += page
        if len(page) < PAGE:
            return [one for one in found if pool in (None, one.work_pool_name)]


def named(client: SyncPrefectClient, name: str) -> DeploymentResponse:
    """By the name of its analysis, or by the one that Prefect shows."""
    found = every(client)
    by_title = {title(one): one for one in found}
    known = {one.name: one for one in found} | by_title
    if name not in known:
        raise InputError(f"There is no schedule '{name}'. {suggest(name, by_title) if known else ''}".strip())
    return known[name]


def spec_of(deployment: DeploymentResponse) -> dict[str, Any]:
    return dict(deployment.parameters.get("spec") or {})


def title(deployment: DeploymentResponse) -> str:
    return str(spec_of(deployment).get("name") or deployment.name)


def name_in_prefect(name: str) -> str:
    """Prefect refuses some characters, puts others into a URL as they are, and cuts `.py` off the end."""
    plain = re.sub(r"[^\w -]+", "-", name).strip()
    return name if plain == name else f"{plain}-{digest(name)[:8]}"


def is_paused(deployment: DeploymentResponse) -> bool:
    return deployment.paused or not any(schedule.active for schedule in deployment.schedules)


def runs(client: SyncPrefectClient, deployment: DeploymentResponse, **criteria: Any) -> list[FlowRun]:
    """All that meet the criteria, which are fields of Prefect's FlowRunFilter, in the order that they were due."""
    wanted, order = _filter(deployment, criteria), FlowRunSort.EXPECTED_START_TIME_ASC
    found: list[FlowRun] = []
    while True:
        page = client.read_flow_runs(flow_run_filter=wanted, sort=order, limit=PAGE, offset=len(found))
        found += page
        if len(page) < PAGE:
            return found


def first_run(
    client: SyncPrefectClient, deployment: DeploymentResponse, order: FlowRunSort, **criteria: Any
) -> FlowRun | None:
    return next(iter(client.read_flow_runs(flow_run_filter=_filter(deployment, criteria), sort=order, limit=1)), None)


def in_state(*types: str) -> dict[str, Any]:
    """A value for the criterion `state`."""
    return {"type": {"any_": types}}


def run_tags(run: FlowRun) -> list[str]:
    """The tags that name Neyman's own run. There are none until Neyman's code has begun."""
    return [tag for tag in run.tags if tag.startswith(RUN_TAG.format(""))]


def _filter(deployment: DeploymentResponse, criteria: dict[str, Any]) -> FlowRunFilter:
    return FlowRunFilter.model_validate({"deployment_id": {"any_": [deployment.id]}, **criteria})
