"""`neyman schedule` and `neyman serve`. Prefect is slow to import, so each command imports it last."""

import signal
from datetime import UTC, datetime
from pathlib import Path

from cyclopts import App

from neyman.cli.flags import Settings, spec_keys
from neyman.errors import InputError
from neyman.inputs.files import located
from neyman.options import without_credentials
from neyman.runtime.connection import connected
from neyman.spec import Spec

app = App(name="schedule", version_flags=())


@app.default
def add(
    analysis: Path,
    /,
    *,
    cron: str | None = None,
    interval: str | None = None,
    timezone: str | None = None,
    pool: str | None = None,
    out: Path | None = None,
    settings: Settings = None,
) -> None:
    """Record an analysis as a scheduled Prefect deployment. Each run reads the data afresh.

    Args:
        analysis: The analysis file. Its keys are recorded now; after an edit, schedule it again.
        cron: When to run, such as "0 6 * * 1".
        interval: How often to run, such as 30min, 6h or 1day.
        timezone: The zone of --cron and of {date}, such as Europe/Berlin. By default the file's, else UTC.
        pool: A Prefect work pool to run on, in place of `neyman serve` on this machine.
        out: A folder that gets the outputs of each good run.
        settings: key=value pairs that override the file.
    """
    keys = spec_keys(analysis, {}, settings)
    keys |= {"timezone": timezone or keys.get("timezone") or "UTC", "out": out or keys.get("out")}
    if (cron is None) == (interval is None):
        raise InputError("Give either --cron or --interval.")
    spec = _checked(keys, local=pool is None)
    from neyman import flows
    from neyman.runtime import schedules

    schedule = schedules.timetable(cron, interval, spec.run.timezone)
    schedules.add(getattr(flows, spec.method.name), spec.shareable(defaults=False), schedule, pool)
    worker = f"A worker of the pool {pool}" if pool else "`neyman serve`"
    print(f"Scheduled '{spec.title}': {cron or f'every {interval}'} ({spec.run.timezone}). {worker} runs it.")


@app.command(name="list")
def show() -> None:
    """List the schedules, and say whether anything is serving them."""
    from neyman.report import terminal
    from neyman.runtime import schedules

    rows = schedules.listing()
    terminal.show(terminal.table(rows) if rows else "Nothing is scheduled.")
    if idle := [row["name"] for row in rows if row["state"] == "not served"]:
        print(f"\nNothing is serving {', '.join(idle)}: start `neyman serve`, or a worker of its pool.")


@app.command
def pause(name: str, /) -> None:
    """Stop a schedule from firing, until it is resumed."""
    from neyman.runtime import schedules

    schedules.set_active(name, active=False)
    print(f"Paused '{name}'.")


@app.command
def resume(name: str, /) -> None:
    """Let a paused schedule fire again."""
    from neyman.runtime import schedules

    schedules.set_active(name, active=True)
    print(f"Resumed '{name}'.")


@app.command
def remove(name: str, /) -> None:
    """Remove a schedule. Its past runs stay."""
    from neyman.runtime import schedules

    schedules.remove(name)
    print(f"Removed '{name}'.")


def serve() -> None:
    """Run this home's scheduled analyses as they fall due, until Ctrl-C. Stopping pauses nothing."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from neyman.runtime import schedules

    with connected():
        print(f"Serving the pool {schedules.own_pool()}. Press Ctrl-C to stop.", flush=True)
        try:
            schedules.serve()
        except KeyboardInterrupt:
            print("Stopped.")


def _checked(keys: dict[str, object], *, local: bool) -> Spec:
    """Data that are not there yet, or are on another machine, cannot be checked now."""
    from neyman.api import prepare

    spec = Spec.of(keys | ({"data": located(str(keys["data"]))} if keys.get("data") else {}))
    if (data := spec.run.data) and without_credentials(data) != data:
        raise InputError(
            "data: Prefect stores a schedule's URL, so it may hold no password or query. Use the environment."
        )
    if not data or (local and spec.dated(datetime.now(UTC)).run.data == data):
        prepare(data, keys)
    return spec
