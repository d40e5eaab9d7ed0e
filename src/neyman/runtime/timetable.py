"""When a schedule falls due."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect.client.schemas.schedules import SCHEDULE_TYPES, CronSchedule, IntervalSchedule
from prefect.schedules import Cron, Interval, Schedule
from pydantic import TypeAdapter

from neyman.errors import InputError

SHORTEST = timedelta(seconds=10)


def parsed(cron: str | None, interval: str | None, timezone: str | None) -> Schedule:
    import pandas as pd

    if cron:
        with suppress(ValueError):
            return Cron(cron, timezone=timezone, active=True)
        raise InputError(f"--cron needs five fields, such as '0 6 * * 1', found '{cron}'.")
    with suppress(ValueError):
        text = str(interval)
        if (every := pd.Timedelta(text.replace("d", "D", 1) if text.endswith("d") else text)) >= SHORTEST:
            return Interval(every.to_pytimedelta(), timezone=timezone, active=True)
    raise InputError(f"--interval needs a unit and at least 10 seconds, such as 30min, 6h or 1day, found '{interval}'.")


def in_words(when: SCHEDULE_TYPES) -> str:
    if isinstance(when, CronSchedule):
        return f"{when.cron} ({when.timezone})"
    if isinstance(when, IntervalSchedule):
        return f"every {when.interval} ({when.timezone})"
    return "set in Prefect"


def due_times(when: SCHEDULE_TYPES, after: datetime, until: datetime) -> list[datetime]:
    """By the code that the server schedules with, so that the two agree on summer time. It gives a page at a time."""
    from prefect.server.schemas import schedules

    calendar: Any = TypeAdapter(schedules.SCHEDULE_TYPES).validate_python(when.model_dump(mode="json"))
    times: list[datetime] = []
    while True:
        dates = asyncio.run(calendar.get_dates(start=after, end=until))
        if not (page := [time for time in map(in_utc, dates) if after < time <= until]):
            return times
        times += page
        after = page[-1]


def in_utc(time: datetime) -> datetime:
    """As a plain datetime. Those of Prefect are of several classes, and in the schedule's zone."""
    return datetime.fromtimestamp(time.timestamp(), UTC)
