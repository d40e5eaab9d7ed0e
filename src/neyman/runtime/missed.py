"""Missed runs: catch up or skip each by the backlog's rule, and report it once."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Cancelled, Crashed, Scheduled

from neyman.runtime import alerts, backlog, deployments, ledger
from neyman.runtime.backlog import CAUGHT_UP_TAG, due_time
from neyman.runtime.home import folder, locked
from neyman.runtime.ledger import Ledger

LATE = timedelta(hours=1)
"""A shorter wait is usual, since runs take turns."""
SKIPPED, NEVER_STARTED = "Skipped", "NeverStarted"
"""The names of the states, in Prefect, of runs that have been reported."""


def review(
    client: SyncPrefectClient, deployment: DeploymentResponse, *, catch_up: bool = True, now: datetime | None = None
) -> list[str]:
    """Apply the rule, alert, and return what had not been reported before. Without `catch_up`, all are skipped."""
    keys, now = deployments.spec_of(deployment), now or datetime.now(UTC)
    with locked(folder("serve") / "review.lock"):
        before = ledger.read(client, deployment)
        book = before.model_copy(deep=True)
        owed = backlog.read(client, deployment, book.reviewed_until, now)
        kept = owed.still_to_run(keys) if catch_up else []
        skipped = sorted(set(owed.times) - set(kept))
        _carry_out(client, deployment, owed, kept)
        if owed.times or deployment.paused or _is_stale(book, now):  # Prefect does not date that kind of pause
            book.reviewed_until = now

        reports = []
        if skipped:
            book.missed += len(skipped)
            reports.append(f"Skipped {runs_in_words(deployment, skipped)}.")
        if late := _newly_late(client, deployment, kept, book, now):
            book.late_until = late[-1]
            reports.append(f"Over an hour late, and still to run: {runs_in_words(deployment, late)}.")
        for run in _newly_crashed(client, deployment):
            book.missed += 1
            reason = run.state.message if run.state else None
            client.set_flow_run_state(run.id, Crashed(name=NEVER_STARTED, message=reason), force=True)
            reports.append(
                f"Never started: {runs_in_words(deployment, [due_time(run)])}. {_first_line(reason)}".strip()
            )
        book.reports += reports
        if book != before:
            ledger.write(client, deployment, book)
    if reports:
        alerts.send(alerts.targets_of(keys), deployments.title(deployment), "missed", "\n".join(reports))
    return [f"{deployments.title(deployment)}: {text}" for text in reports]


def summary(client: SyncPrefectClient, deployment: DeploymentResponse) -> tuple[int, list[str]]:
    """How many runs were missed, the last reports, and what is overdue now. It changes nothing."""
    book = ledger.read(client, deployment)
    reports = list(book.reports)
    a_minute_ago = datetime.now(UTC) - timedelta(minutes=1)
    if overdue := backlog.read(client, deployment, book.reviewed_until, a_minute_ago).times:
        reports.append(f"Overdue now: {runs_in_words(deployment, overdue)}.")
    return book.missed, [f"{deployments.title(deployment)}: {text}" for text in reports]


def runs_in_words(deployment: DeploymentResponse, times: Sequence[datetime]) -> str:
    """In the schedule's zone, so that each day is the one that `{date}` stands for."""
    zone = ZoneInfo(deployments.spec_of(deployment).get("timezone") or "UTC")
    first, last = times[0].astimezone(zone), times[-1].astimezone(zone)
    if len(times) == 1:
        return f"the run due at {first:%Y-%m-%d %H:%M %Z}"
    return f"{len(times):,} runs due from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}"


def _carry_out(
    client: SyncPrefectClient, deployment: DeploymentResponse, owed: backlog.Backlog, kept: list[datetime]
) -> None:
    for time, run in owed.waiting.items():
        if time not in kept:
            client.set_flow_run_state(run.id, Cancelled(name=SKIPPED, message="It was missed, and is not caught up."))
    for time in kept:
        if time not in owed.waiting:
            client.create_flow_run_from_deployment(
                deployment.id,
                state=Scheduled(scheduled_time=time),
                tags=[CAUGHT_UP_TAG],
                idempotency_key=f"{CAUGHT_UP_TAG} {deployment.id} {time.isoformat()}",
            )


def _is_stale(book: Ledger, now: datetime) -> bool:
    """A pool's workers may start every run before a review sees it. Later reviews need not read those again."""
    return book.reviewed_until is None or now - book.reviewed_until > LATE


def _newly_late(
    client: SyncPrefectClient, deployment: DeploymentResponse, kept: list[datetime], book: Ledger, now: datetime
) -> list[datetime]:
    """A run stays pending if its worker dies after taking it."""
    pending = deployments.runs(client, deployment, state=deployments.in_state("PENDING"))
    times = sorted({*kept, *map(due_time, pending)})
    return [time for time in times if now - time > LATE and (book.late_until is None or time > book.late_until)]


def _newly_crashed(client: SyncPrefectClient, deployment: DeploymentResponse) -> list[FlowRun]:
    """The runs that ended before Neyman's code began, and so could not send an alert themselves."""
    crashed = deployments.runs(client, deployment, state={"name": {"any_": ["Crashed"]}})
    return [run for run in crashed if not deployments.run_tags(run)]


def _first_line(message: str | None) -> str:
    return (message or "").partition("\n")[0]
