"""The runs of a schedule that are due and have not started, and the rule for which of them still run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort

from neyman.errors import InputError
from neyman.runtime import deployments
from neyman.runtime.timetable import due_times, in_utc
from neyman.spec import Spec

MOST_CAUGHT_UP = 31
CAUGHT_UP_TAG = "neyman.caught-up"
OF_THE_TIMETABLE = {"any_": ["auto-scheduled", CAUGHT_UP_TAG]}
"""The tags of the runs that the rule applies to. One that somebody asked for by hand is left alone."""


@dataclass(frozen=True)
class Backlog:
    waiting: Mapping[datetime, FlowRun]
    """By when they were due. Prefect creates runs only a short way ahead."""
    absent: list[datetime]
    """The times that passed with no flow run, because the server was down."""
    last_started: datetime | None
    """When the newest run that has started was due."""

    @property
    def times(self) -> list[datetime]:
        return sorted({*self.waiting, *self.absent})

    def still_to_run(self, keys: Mapping[str, Any]) -> list[datetime]:
        """Of runs that would do the same work, only the newest runs. Work differs only by `{date}`.

        No run is added behind one that has started, because it would put older results in `out`.
        """
        times = self.times
        if self.last_started:
            times = [time for time in times if time in self.waiting or time > self.last_started]
        if len(times) < 2:
            return times
        try:
            spec = Spec.of(keys, stored=True)
        except InputError:  # the newest run will say why
            return times[-1:]
        if not spec.uses_date:
            return times[-1:]
        newest_by_work: dict[str, datetime] = {}
        for time in reversed(times):
            newest_by_work.setdefault(repr(spec.run.dated(time)), time)
            if len(newest_by_work) == MOST_CAUGHT_UP:
                break
        return sorted(newest_by_work.values())


def read(
    client: SyncPrefectClient, deployment: DeploymentResponse, reviewed_until: datetime | None, now: datetime
) -> Backlog:
    """A schedule's `updated` moves when it is resumed or replaced, so time while paused is in no backlog."""
    if deployments.is_paused(deployment):
        return Backlog({}, [], None)
    due = {"tags": OF_THE_TIMETABLE, "expected_start_time": {"before_": now}}
    waiting = deployments.runs(client, deployment, state=deployments.in_state("SCHEDULED"), **due)
    started = deployments.in_state("PENDING", "RUNNING", "COMPLETED", "FAILED", "CRASHED")
    last = deployments.first_run(client, deployment, FlowRunSort.EXPECTED_START_TIME_DESC, state=started, **due)
    last_started = due_time(last) if last else None
    times: set[datetime] = set()
    for one in deployment.schedules:
        if one.active:
            known = (one.updated, reviewed_until or last_started)  # release 0.1.0 reviewed nothing
            times.update(due_times(one.schedule, max((in_utc(time) for time in known if time), default=now), now))
    if times:
        span = {"after_": min(times), "before_": now}
        times -= set(map(due_time, deployments.runs(client, deployment, expected_start_time=span)))
    return Backlog({due_time(run): run for run in waiting}, sorted(times), last_started)


def due_time(run: FlowRun) -> datetime:
    assert run.expected_start_time is not None  # the server sets it with a run's first state
    return in_utc(run.expected_start_time)
