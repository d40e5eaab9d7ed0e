"""Finding past runs wherever they are: in this home, in a `history`, or in MLflow."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from neyman.errors import InputError, StorageError
from neyman.runtime import history, team
from neyman.runtime import record as records
from neyman.runtime.good_runs import Entry
from neyman.runtime.history_store import HistoryStore
from neyman.runtime.places import Place
from neyman.runtime.record import RUN_ID, Record, path_of, status_of

FOLDER_OF_A_RUN = re.compile(rf"(?P<history>.+)/runs/(?P<run>{RUN_ID})/?")
RECENT = 50
"""So many of this home's runs are asked where their `history` is."""
Reader = Callable[[str], Record | None]


@dataclass(frozen=True)
class Found:
    record: Record
    store: HistoryStore | None = None
    """The `history` that it was read from."""
    out: Place | None = None
    """Or the folder that it was published to."""

    def file(self, name: str) -> bytes | None:
        """One of the files beside its record."""
        if self.store:
            return self.store.file(self.record.run_id, name)
        if self.out:
            return self.out.read(name)
        with suppress(FileNotFoundError):
            return path_of(self.record.run_id).with_name(name).read_bytes()
        return None


def find(given: str, history_url: str | None = None) -> Found:
    """A verified run, by our id or a unique end of it, by MLflow's id, or by its folder in a `history`."""
    if inside := FOLDER_OF_A_RUN.fullmatch(given):
        given, history_url = inside["run"], inside["history"]
    if history_url and (found := _in_store(given, HistoryStore(history_url))):
        return found
    if run_id := history.named_by(given, history.run_ids()):
        return _in_home(run_id)
    if re.fullmatch(r"[0-9a-f-]{4,}", given):
        for url in histories():
            with noting_outages():
                if found := _in_store(given, HistoryStore(url)):
                    return found
        if tracked := _in_mlflow(given):
            return _in_home(tracked.run_id) if path_of(tracked.run_id).exists() else Found(tracked)
    advice = (
        "`neyman runs` lists them." if history_url else "`neyman runs` lists them, and `--history URL` looks there."
    )
    raise InputError(f"There is no run '{given}', here or in MLflow. {advice}")


def listing(name: str | None, limit: int, history_url: str | None) -> list[dict[str, Any]]:
    """A row for each of the newest runs."""
    rows: dict[str, dict[str, Any]] = {}
    if team.is_configured():
        with noting_outages():
            rows |= {row["run_id"]: row for row in team.listing(name, limit)}
    sources: list[tuple[list[str], Reader]] = [(history.run_ids(), history.record)]
    if history_url:
        store = HistoryStore(history_url)
        sources.insert(0, (store.run_ids(), store.record))
    for run_ids, read in sources:
        own = (row for run_id in run_ids if (row := _row(run_id, read)) and name in (None, row.get("name")))
        rows |= {row["run_id"]: row for row in islice(own, max(limit, 0))}
    return [rows[run_id] for run_id in sorted(rows, reverse=True)[: max(limit, 0)]]


def good_runs(name: str, history_url: str | None) -> list[Record]:
    """Every good run of that name whose record is intact, the oldest first."""
    readers: dict[Entry, Reader] = {}
    if team.is_configured():
        with noting_outages():
            readers |= dict.fromkeys(team.entries(name), team.record)
    for url in [history_url] if history_url else histories(name):
        store = HistoryStore(url)
        readers |= dict.fromkeys(store.entries(name), store.record)
    readers |= dict.fromkeys(history.entries(name), history.record)
    found = {}
    for entry in sorted(readers):
        with suppress(InputError):
            if (record := readers[entry](entry.run_id)) and record.is_good:
                found[record.run_id] = record
    return list(found.values())


def histories(name: str | None = None) -> list[str]:
    """Where this home's recent runs were kept."""
    recent = islice((one for one in history.readable() if name in (None, one.name)), RECENT)
    return list(dict.fromkeys(url for one in recent if (url := one.spec.get("history"))))


@contextmanager
def noting_outages() -> Iterator[None]:
    """For a place that the user did not name, so that what is here can still be seen."""
    try:
        yield
    except StorageError as error:
        print(f"{error} Its runs are left out.", file=sys.stderr)


def _in_home(run_id: str) -> Found:
    record = records.read(run_id)
    record.verify_outputs()
    return Found(record)


def _in_store(given: str, store: HistoryStore) -> Found | None:
    run_id = history.named_by(given, store.run_ids())
    record = store.record(run_id) if run_id else None
    return Found(record, store) if record else None


def _in_mlflow(given: str) -> Record | None:
    if re.fullmatch(rf"[0-9a-f]{{32}}|{RUN_ID}", given):
        return team.record(given)
    run_id = history.named_by(given, team.run_ids(given)) if team.is_configured() else None
    return team.record(run_id) if run_id else None


def _row(run_id: str, read: Reader) -> dict[str, Any] | None:
    try:
        if (record := read(run_id)) is None:
            return None
    except InputError:
        return {"run_id": run_id, "status": "altered or unreadable"}
    effect = record.effects[0] if record.effects else {}
    return {
        "run_id": run_id,
        "name": record.name,
        "method": record.method,
        "status": status_of(record.status, bool(record.rerun_of), bool(record.accepted)),
        "user": record.user,
        "rows": record.data and record.data.rows,
        "estimate": effect.get("estimate"),
        "se": effect.get("se"),
    }
