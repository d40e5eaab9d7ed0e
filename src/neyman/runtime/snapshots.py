"""How long snapshots live. A run claims its snapshot, for a time or for good; what nobody claims is removed."""

import fcntl
import json
import time
from contextlib import AbstractContextManager
from pathlib import Path

from neyman.runtime.home import folder, locked, taken, write_whole

CLAIMS = ("snapshots", "claims")
SWEEP_SECONDS = 3600


def in_use() -> AbstractContextManager[object]:
    """Nothing is removed during this block, so a run can write its snapshot before it claims it."""
    return locked(folder(*CLAIMS) / ".lock", fcntl.LOCK_SH)


def claim(run_id: str, snapshot: Path, days: float | None) -> None:
    until = None if days is None else time.time() + days * 86_400
    write_whole(folder(*CLAIMS) / run_id, json.dumps({"snapshot": snapshot.name, "until": until}).encode())


def claimed(run_id: str) -> Path | None:
    """The run's snapshot, if it has one and its time is not up."""
    try:
        found = json.loads((folder(*CLAIMS) / run_id).read_bytes())
    except FileNotFoundError:
        return None
    return folder("snapshots") / str(found["snapshot"]) if (found["until"] or float("inf")) > time.time() else None


def release(run_id: str) -> None:
    (folder(*CLAIMS) / run_id).unlink(missing_ok=True)


def sweep(*, now: bool = False) -> None:
    """Remove what no run claims: `now`, waiting for runs in progress, or else when due and convenient."""
    claims = folder(*CLAIMS)
    with (claims / ".lock").open("a") as lock:
        if now:
            fcntl.flock(lock, fcntl.LOCK_EX)
        elif time.time() - (claims / ".lock").stat().st_mtime < SWEEP_SECONDS or taken(lock):
            return
        wanted = set()
        for run_id in [path.name for path in claims.glob("[!.]*")]:
            if (snapshot := claimed(run_id)) is None or not snapshot.exists():
                release(run_id)
            elif snapshot.name not in wanted:
                wanted |= {snapshot.name, *(column["part"] for column in json.loads(snapshot.read_bytes())["columns"])}
        for path in folder("snapshots").iterdir():
            if path.is_file() and path.name not in wanted:
                path.unlink()
        (claims / ".lock").touch()
