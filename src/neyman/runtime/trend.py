"""The headlines of an analysis's good runs, over time."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from neyman.runtime import comparison, good_runs, series
from neyman.runtime.record import Record, Series

FIGURES = ("rows", "estimate", "se", "ci_low", "ci_high")
MOST_RUNS, MOST_EFFECTS = 104, 6
"""In a report. `neyman trend` has them all."""


def points(record: Record, result: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each headline."""
    when = {"date": good_runs.entry_of(record).day.isoformat(), "run_id": record.run_id}
    headlines = comparison.headlines(result).items()
    return [when | {"effect": name} | {key: one.get(key) for key in FIGURES} for name, one in headlines]


def continued(last: Record, record: Record, result: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each result carries the trend so far, so that a run needs to read no other than its baseline."""
    was, own = last.result or {}, points(record, result)[:MOST_EFFECTS]
    earlier = was["sections"]["trend"]["table"] if "trend" in was["sections"] else points(last, was)
    effects = {row["effect"] for row in own}
    return [*(row for row in earlier if row["effect"] in effects), *own][-MOST_RUNS * len(own) :]


def entries(records: list[Record]) -> list[dict[str, Any]]:
    """One for each run, with its first headline's figures, and all of them under `effects`.

    `series` numbers the specifications and sources in the order in which they first appear.
    """
    found = []
    known: list[Series | None] = []
    for record in records:
        effects, own = points(record, record.result or {}), series.of_record(record)
        alike = (own and other and series.continues(own, other, elsewhere=True) for other in known)
        number = next((number for number, same in enumerate(alike) if same), len(known))
        if number == len(known):
            known.append(own)
        about = {
            "started": datetime.fromtimestamp(record.started, UTC).isoformat(timespec="seconds"),
            "user": record.user,
            "series": number + 1,
            "accepted": record.spec["accept"] if record.accepted else None,
        }
        figures = [{key: row[key] for key in ("effect", *FIGURES)} for row in effects]
        found.append(effects[0] | about | {"effects": figures})
    return found
