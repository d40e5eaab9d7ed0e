"""How long snapshots live. A run claims its snapshot, for a time or for good; what nobody claims is removed.

A claim names every file of the snapshot, and has a copy in the run's folder, so no one damaged file hides what a run
needs.
"""

import fcntl
import os
import sys
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from neyman.runtime import checksummed, filesystem
from neyman.runtime.home import folder, locked, open_lock, taken, write_whole

CLAIMS = ("snapshots", "claims")
COPY = ".claim"
SWEEP_SECONDS = 3600
DAY_SECONDS = 86_400
UNREADABLE = (FileNotFoundError, ValueError, KeyError, TypeError)


@dataclass(frozen=True)
class Claim:
    snapshot: str
    until: float | None
    parts: list[str] | None = None
    """Release 0.1.0 left them to the snapshot's listing."""

    @property
    def expired(self) -> bool:
        return self.until is not None and self.until <= time.time()


def in_use() -> AbstractContextManager[object]:
    """Nothing is removed during this block, so a run can write its snapshot before it claims it."""
    return locked(folder(*CLAIMS) / ".lock", fcntl.LOCK_SH)


def claim(run_id: str, snapshot: Path, days: float | None) -> None:
    until = None if days is None else time.time() + days * DAY_SECONDS
    folder("runs", run_id)
    _write(run_id, Claim(snapshot.name, until, parts_of(snapshot)))


def claimed(run_id: str) -> Path | None:
    """The run's snapshot, if it has one and its time is not up."""
    found = _read(run_id)
    return None if found is None or found.expired else folder("snapshots") / found.snapshot


def release(run_id: str) -> None:
    for path in _copies(run_id):
        path.unlink(missing_ok=True)


def sweep(*, now: bool = False) -> None:
    """Remove what no run claims: `now`, waiting for runs in progress, or else when due and convenient."""
    with open_lock(folder(*CLAIMS) / ".lock") as lock:
        if now:
            fcntl.flock(lock, fcntl.LOCK_EX)
        elif time.time() - os.fstat(lock.fileno()).st_mtime < SWEEP_SECONDS or taken(lock):
            return
        needs = {run_id: _files_needed(run_id) for run_id in _claimants()}
        if unknown := sorted(run_id for run_id, files in needs.items() if files is None):
            print(
                "No snapshot was removed, because damage hides which files some runs need. "
                f"To give up those runs: neyman delete {' '.join(unknown)}",
                file=sys.stderr,
            )
        else:
            _remove_all_but({name for files in needs.values() for name in files or ()})
        os.utime(lock.fileno())


def _claimants() -> set[str]:
    with_copy = {path.parent.name for path in folder("runs").glob(f"*/{COPY}")}
    return with_copy | {path.name for path in folder(*CLAIMS).glob("[!.]*")}


def _files_needed(run_id: str) -> list[str] | None:
    """None if that cannot be told. On the way, a claim that has ended is released, and a damaged copy is restored."""
    found = _read(run_id)
    if found and found.expired:
        release(run_id)
        return []
    if found and found.parts is None:
        found = _completed(found)
    if found is None:
        return None if (folder("runs") / run_id / "record.json").exists() else []
    _write(run_id, found)
    return [found.snapshot, *(found.parts or ())]


def _completed(old: Claim) -> Claim | None:
    """Without a checksum, a part that is not there is the only sign that the listing is damaged."""
    place = folder("snapshots")
    with suppress(*UNREADABLE):
        parts = parts_of(place / old.snapshot)
        if all((place / part).exists() for part in parts):
            return replace(old, parts=parts)
    return None


def _remove_all_but(wanted: set[str]) -> None:
    """NFS keeps a removed file that is still open as .nfsXXXX, and removes that itself."""
    unlocked = not filesystem.has_locks(folder())
    for path in folder("snapshots").iterdir():
        if path.name in wanted or path.name.startswith(".nfs") or not path.is_file():
            continue
        if unlocked and time.time() - path.stat().st_mtime < DAY_SECONDS:
            continue  # a run on another host may be about to claim it
        path.unlink(missing_ok=True)


def parts_of(snapshot: Path) -> list[str]:
    return sorted({column["part"] for column in checksummed.decode(snapshot.read_bytes())["columns"]})


def _copies(run_id: str) -> tuple[Path, Path]:
    return folder("runs") / run_id / COPY, folder(*CLAIMS) / run_id


def _read(run_id: str) -> Claim | None:
    for path in _copies(run_id):
        with suppress(*UNREADABLE):
            content = checksummed.decode(path.read_bytes())
            return Claim(content["snapshot"], content["until"], content.get("parts"))
    return None


def _write(run_id: str, found: Claim) -> None:
    content = checksummed.encode(asdict(found))
    for path in _copies(run_id):
        if path.parent.is_dir() and not (path.exists() and path.read_bytes() == content):
            write_whole(path, content)
