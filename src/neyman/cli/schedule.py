"""`neyman schedule` and `neyman serve`."""

import logging
import os
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from neyman.cli.flags import Settings, spec_keys
from neyman.errors import InputError
from neyman.options import without_credentials
from neyman.runtime import telemetry
from neyman.runtime.connection import connected
from neyman.spec import Spec

if TYPE_CHECKING:
    from prefect.schedules import Schedule

SHORTEST = timedelta(seconds=10)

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

    Parameters
    ----------
    analysis
        The analysis file. Its keys are recorded now; after an edit, schedule it again.
    cron
        When to run, such as "0 6 * * 1".
    interval
        How often to run, such as 30min, 6h or 1day.
    timezone
        The zone of --cron and of {date}, such as Europe/Berlin. By default the file's, else UTC.
    pool
        A Prefect work pool to run on, in place of `neyman serve` on this machine.
    out
        A folder that gets the outputs of each good run.
    settings
        key=value pairs that override the file.
    """
    keys = spec_keys(analysis, {}, settings)
    keys |= {"timezone": timezone or keys.get("timezone") or "UTC", "out": out or keys.get("out")}
    if (cron is None) == (interval is None):
        raise InputError("Give either --cron or --interval.")
    spec = _checked(keys, local=pool is None)
    schedule = _schedule(cron, interval, spec.run.timezone)
    with connected():
        from neyman import flows
        from neyman.runtime import schedules

        schedules.add(getattr(flows, spec.method.name), spec.shareable(defaults=False), schedule, pool)
    worker = f"A worker of the pool {pool}" if pool else "`neyman serve`"
    print(f"Scheduled '{spec.title}': {cron or f'every {interval}'} ({spec.run.timezone}). {worker} runs it.")


@app.command(name="list")
def show() -> None:
    """List the schedules, and say whether anything is serving them."""
    from neyman.report import terminal

    with connected():
        from neyman.runtime import schedules

        rows = list(schedules.listing())
    terminal.show(terminal.table(rows) if rows else "Nothing is scheduled.")
    if idle := [row["name"] for row in rows if row["state"] == "not served"]:
        print(f"\nNothing is serving {', '.join(idle)}: start `neyman serve`, or a worker of its pool.")


@app.command
def pause(name: str, /) -> None:
    """Stop a schedule from firing, until it is resumed."""
    _set_active(name, active=False)


@app.command
def resume(name: str, /) -> None:
    """Let a paused schedule fire again."""
    _set_active(name, active=True)


@app.command
def remove(name: str, /) -> None:
    """Remove a schedule. Its past runs stay."""
    with connected():
        from neyman.runtime import schedules

        schedules.remove(name)
    print(f"Removed '{name}'.")


def serve() -> None:
    """Run this home's scheduled analyses as they fall due, until Ctrl-C. Stopping pauses nothing."""
    os.environ.update(telemetry.OFF)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with connected():
        from neyman.runtime import schedules

        logging.getLogger("prefect.flow_runs").setLevel(logging.INFO)
        print(f"Serving the pool {schedules.own_pool()}. Press Ctrl-C to stop.", flush=True)
        try:
            schedules.serve()
        except KeyboardInterrupt:
            print("Stopped.")


def _set_active(name: str, *, active: bool) -> None:
    with connected():
        from neyman.runtime import schedules

        schedules.set_active(name, active)
    print(f"{'Resumed' if active else 'Paused'} '{name}'.")


def _checked(keys: dict[str, object], *, local: bool) -> Spec:
    """Data that are not there yet, or are on another machine, cannot be checked now."""
    from neyman.api import prepare
    from neyman.inputs.files import located

    spec = Spec.of(keys | ({"data": located(str(keys["data"]))} if keys.get("data") else {}))
    if (data := spec.run.data) and without_credentials(data) != data:
        raise InputError(
            "data: Prefect stores a schedule's URL, so it may hold no password or query. Use the environment."
        )
    if not data or (local and spec.dated(datetime.now(UTC)).run.data == data):
        prepare(data, keys)
    return spec


def _schedule(cron: str | None, interval: str | None, timezone: str | None) -> "Schedule":
    import pandas as pd

    with telemetry.environment(telemetry.OFF):
        from prefect.schedules import Cron, Interval
    try:
        if cron:
            return Cron(cron, timezone=timezone)
        if (
            every := pd.Timedelta(str(interval).replace("d", "D", 1) if str(interval).endswith("d") else str(interval))
        ) >= SHORTEST:
            return Interval(every.to_pytimedelta(), timezone=timezone)
    except ValueError:
        pass
    raise InputError(
        f"--cron needs five fields, such as '0 6 * * 1', found '{cron}'."
        if cron
        else f"--interval needs a unit and at least 10 seconds, such as 30min, 6h or 1day, found '{interval}'."
    )
