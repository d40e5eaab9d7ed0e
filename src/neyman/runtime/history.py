"""Past runs: finding, listing and deleting them."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from neyman.errors import InputError, suggest
from neyman.runtime import cache, snapshots, tracking
from neyman.runtime import record as records
from neyman.runtime.home import folder, write_whole
from neyman.runtime.record import Record
from neyman.sample import digest


def run_ids() -> list[str]:
    """The newest first."""
    return sorted((path.parent.name for path in folder("runs").glob("*/record.json")), reverse=True)


def local_id(given: str) -> str | None:
    """The local run that `given` names: its id, a unique beginning or end of it, or `last`."""
    known = run_ids()
    found = known[:1] if given == "last" else [one for one in known if one.startswith(given) or one.endswith(given)]
    if len(found) > 1:
        raise InputError(f"'{given}' could be any of {len(found)} runs. {suggest('', found, most=5)}")
    return found[0] if found else None


def find(given: str) -> Record:
    """A verified record, by our id or MLflow's, from this home or else from the tracking server."""
    if run_id := local_id(given):
        record = records.read(run_id)
        record.verify_outputs()
        return record
    if re.fullmatch(r"[0-9a-f]{32}|\d{8}-\d{6}-[0-9a-f]+", given) and (tracked := tracking.fetch(given)):
        return find(tracked.run_id) if records.path_of(tracked.run_id).exists() else tracked
    raise InputError(f"There is no run '{given}', here or in MLflow. `neyman runs` lists them.")


def readable() -> Iterator[Record]:
    """Every local run whose record is intact, the newest first."""
    for run_id in run_ids():
        with suppress(InputError):
            yield records.read(run_id)


def last_good(name: str) -> Record | None:
    with suppress(FileNotFoundError):
        return records.read((folder("last-good") / digest(name)).read_text())
    return None


def mark_good(record: Record) -> None:
    write_whole(folder("last-good") / digest(record.name), record.run_id.encode())


def delete(run_ids: list[str]) -> None:
    """The runs' folders, their cached fits, and whatever of their snapshots no other run shares."""
    for run_id in run_ids:
        with suppress(InputError):
            for key in (key for fit in records.read(run_id).fits for key in fit.keys):
                cache.forget(key)
        snapshots.release(run_id)
        shutil.rmtree(records.path_of(run_id).parent)
    snapshots.sweep(now=True)
    for pointer in folder("last-good").iterdir():  # fall back on the good run before a deleted one
        if pointer.read_text() in run_ids:
            pointer.unlink()
            good = (one for one in readable() if one.status == "finished" and not one.rerun_of)
            if earlier := next((one for one in good if digest(one.name) == pointer.name), None):
                mark_good(earlier)
