"""An index of the good runs of each name, in the home or in `history`. It is empty files, named for the runs."""

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import date

from neyman.runtime import series
from neyman.runtime.places import Place
from neyman.runtime.record import RUN_ID, Record
from neyman.sample import digest

FOLDER = "good-runs"
ENTRY = re.compile(rf"(\d{{4}}-\d\d-\d\d)_({RUN_ID})_([0-9a-f]*)")


@dataclass(frozen=True, order=True)
class Entry:
    """Entries sort by the day that a run was for, so that a day caught up late takes its place among the others."""

    day: date
    run_id: str
    specification: str
    """Empty if only the record can tell."""


def entry_of(record: Record) -> Entry:
    if own := series.of_record(record):
        return Entry(own.day, record.run_id, own.specification)
    return Entry(date.fromtimestamp(record.started), record.run_id, "")


def add(place: Place, record: Record) -> None:
    entry = entry_of(record)
    place.write(f"{_folder(record.name)}/{entry.day}_{entry.run_id}_{entry.specification}", b"")


def remove(place: Place, run_ids: Container[str]) -> None:
    for name in place.matching([f"{FOLDER}/", "/", ""]):
        if (entry := ENTRY.search(name)) and entry[2] in run_ids:
            place.remove(name)


def entries(place: Place, name: str) -> list[Entry]:
    found = filter(None, map(ENTRY.fullmatch, place.names(_folder(name))))
    return [Entry(date.fromisoformat(one[1]), one[2], one[3]) for one in found]


def _folder(name: str) -> str:
    return f"{FOLDER}/{digest(name)}"
