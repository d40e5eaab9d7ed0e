"""`neyman schedule` and `neyman serve`. Prefect is slow to import, so each command imports it last."""

from datetime import UTC, datetime
from pathlib import Path

from cyclopts import App

from neyman.cli.flags import Settings, spec_keys
from neyman.errors import InputError
from neyman.inputs.files import located
from neyman.options import without_credentials
from neyman.runtime import alerts, cache, stopping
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
    out: str | None = None,
    settings: Settings = None,
) -> None:
    """Record an analysis as a scheduled Prefect deployment. Each run reads the data afresh.

    Args:
        analysis: The analysis file. Its keys are recorded now; after an edit, schedule it again.
        cron: When to run, such as "0 6 * * 1".
        interval: How often to run, such as 30min, 6h or 1day.
        timezone: The zone of --cron and of {date}, such as Europe/Berlin. By default the file's, else UTC.
        pool: A Prefect work pool to run on, in place of `neyman serve` on this machine.
        out: A folder or URL that gets the outputs of each good run.
        settings: key=value pairs that override the file.
    """
    keys = spec_keys(analysis, {}, settings)
    keys |= {"timezone": timezone or keys.get("timezone") or "UTC", "out": out or keys.get("out")}
    if (cron is None) == (interval is None):
        raise InputError("Give either --cron or --interval.")
    spec = _checked(keys, local=pool is None)
    from neyman import flows
    from neyman.runtime import schedules, timetable

    schedule = timetable.parsed(cron, interval, spec.run.timezone)
    stored = spec.shareable(defaults=False)
    if spec.run.on_failure:
        stored["on_failure"] = alerts.kept(spec.run.on_failure)
    _say(schedules.add(getattr(flows, spec.method.name), stored, schedule, pool))
    worker = f"A worker of the pool {pool}" if pool else "`neyman serve`"
    print(f"Scheduled '{spec.title}': {cron or f'every {interval}'} ({spec.run.timezone}). {worker} runs it.")


@app.command(name="list")
def show() -> None:
    """List the schedules, their missed runs, and whether anything is serving them."""
    from neyman.report import terminal
    from neyman.runtime import schedules

    rows, reports = schedules.listing()
    terminal.show(terminal.table(rows) if rows else "Nothing is scheduled.")
    if reports:
        _say(["", *reports])
    if idle := [row["name"] for row in rows if row["state"] == "not served"]:
        print(f"\nNothing is serving {', '.join(idle)}: start `neyman serve`, or a worker of its pool.")


@app.command
def check(*, pool: str | None = None) -> None:
    """Apply the rule for missed runs and send their alerts, as `neyman serve` does, but run nothing.

    Args:
        pool: The work pool whose schedules to check. By default, this home's own.
    """
    from neyman.runtime import schedules

    _say(schedules.check(pool) or ["No run has been missed since the last check."])


@app.command
def pause(name: str, /) -> None:
    """Stop a schedule from firing, until it is resumed."""
    from neyman.runtime import schedules

    _say(schedules.pause(name))
    print(f"Paused '{name}'.")


@app.command
def resume(name: str, /) -> None:
    """Let a paused schedule fire again."""
    from neyman.runtime import schedules

    schedules.resume(name)
    print(f"Resumed '{name}'.")


@app.command
def remove(name: str, /) -> None:
    """Remove a schedule. Its past runs stay."""
    from neyman.runtime import schedules

    schedules.remove(name)
    print(f"Removed '{name}'.")


def serve() -> None:
    """Run this home's scheduled analyses as they fall due, until Ctrl-C. Stopping pauses nothing."""
    with stopping.on_signal() as stop:
        from neyman.runtime import serving

        serving.serve(stop)
    print("Stopped.")


def _say(lines: list[str]) -> None:
    for line in lines:
        print(line)


def _checked(keys: dict[str, object], *, local: bool) -> Spec:
    """Data that are not there yet, or are on another machine, cannot be checked now."""
    from neyman.api import prepare

    spec = Spec.of(keys | ({"data": located(str(keys["data"]))} if keys.get("data") else {}))
    if spec.run.accept:
        raise InputError("accept: It is for one run, and in a schedule it would let every run past the gates.")
    data = spec.run.data
    places = {"data": data, "out": spec.run.out, "history": spec.run.history, "NEYMAN_CACHE": cache.chosen()}
    for key, place in places.items():
        if place and without_credentials(place) != place:
            raise InputError(
                f"{key}: Prefect stores a schedule's URL, so it may hold no password or query. Use the environment."
            )
    literal = [target for target in spec.run.on_failure if not alerts.is_portable(target)]
    if literal and not local:
        raise InputError(
            "on_failure: A URL is a secret, and Prefect would have to store it for a pool's workers. "
            "Write `$NAME` instead, and set the variable NAME where they run."
        )
    if literal:  # a variable need only be set where the run is, and a mistake would otherwise show on the day
        alerts.require_usable(literal)
    if not data or (local and spec.dated(datetime.now(UTC)).run.data == data):
        prepare(data, keys | {"on_failure": literal})
    return spec
