"""The runs in this home: finding, listing and deleting them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from neyman.errors import InputError, suggest
from neyman.runtime import cache, good_runs, snapshots
from neyman.runtime import record as records
from neyman.runtime.home import folder
from neyman.runtime.places import Place
from neyman.runtime.record import Record

INDEXED = ".complete"
"""Marks an index that has every good run. Without it, as in a home of release 0.1.0, the records are read again."""


def run_ids() -> list[str]:
    """The newest first."""
    return sorted((path.parent.name for path in folder("runs").glob("*/record.json")), reverse=True)


def folders() -> list[str]:
    """The ids of all that can be deleted, also runs that have lost their records. The newest first."""
    return sorted((path.name for path in folder("runs").glob("[!.]*") if any(path.iterdir())), reverse=True)


def named_by(given: str, known: Sequence[str]) -> str | None:
    """The one of these ids, the newest first, that `given` is, begins or ends. `last` is the newest."""
    found = known[:1] if given == "last" else [one for one in known if one.startswith(given) or one.endswith(given)]
    if len(found) > 1:
        raise InputError(f"'{given}' could be any of {len(found)} runs. {suggest('', found, most=5)}")
    return found[0] if found else None


def record(run_id: str) -> Record | None:
    with suppress(FileNotFoundError):
        return records.read(run_id)
    return None


def readable() -> Iterator[Record]:
    """Every run whose record is intact, the newest first."""
    for run_id in run_ids():
        with suppress(InputError, FileNotFoundError):
            yield records.read(run_id)


def entries(name: str) -> list[good_runs.Entry]:
    """The good runs of that name."""
    return good_runs.entries(_index(), name)


def mark_good(record: Record) -> None:
    good_runs.add(_home(), record)


def index_again() -> None:
    for one in readable():
        if one.is_good:
            mark_good(one)
    (folder(good_runs.FOLDER) / INDEXED).touch()
    shutil.rmtree(folder() / "last-good", ignore_errors=True)  # the index of release 0.1.0


def delete(run_ids: list[str]) -> None:
    """The runs' folders, their cached fits, and whatever of their snapshots no other run shares."""
    for run_id in run_ids:
        with suppress(InputError, FileNotFoundError):
            for key in (key for fit in records.read(run_id).fits for key in fit.keys):
                cache.forget(key)
        snapshots.release(run_id)
        shutil.rmtree(records.path_of(run_id).parent, onerror=_unless_open_on_nfs)
    snapshots.sweep(now=True)
    good_runs.remove(_index(), set(run_ids))


def _unless_open_on_nfs(_operation: object, path: str, failure: tuple[object, BaseException, object]) -> None:
    """NFS keeps a removed file that is still open under another name, and with it its folder."""
    if not (Path(path).name.startswith(".nfs") or any(Path(path).glob(".nfs*"))):
        raise failure[1]


def _index() -> Place:
    if not (folder(good_runs.FOLDER) / INDEXED).exists():
        index_again()
    return _home()


def _home() -> Place:
    return Place(str(folder()))
