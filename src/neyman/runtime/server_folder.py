"""Which folder holds this host's Prefect server.

Prefect keeps its database in SQLite's WAL mode, which needs memory that two hosts cannot share. So one host has
`server`, and any other has `server-HOST`.
"""

import fcntl
import socket
import time
from pathlib import Path

from filelock import BaseFileLock, FileLock

from neyman.runtime import filesystem, server_processes
from neyman.runtime.home import lockable_folder, open_lock, taken


def chosen() -> Path:
    """On a network filesystem the first host keeps `server` for good, so that its schedules stay with it.

    Elsewhere a new name is most likely the same laptop or a new container, which must find the same schedules. There
    the folder is another host's only while that host's server runs.
    """
    first, host = lockable_folder("server"), socket.gethostname()
    own = first.with_name(f"server-{host}")
    with lock(first):
        if filesystem.is_networked(first):
            if not any(first.glob("host-*")) and not own.is_dir() and not _is_held_elsewhere(first):
                (first / f"host-{host}").touch()
            has_first = (first / f"host-{host}").exists()
        else:
            has_first = not (own.is_dir() and is_held(own)) and not _is_held_elsewhere(first)
    return first if has_first else lockable_folder(own.name)


def lock(place: Path) -> BaseFileLock:
    """Held while a server is started or stopped."""
    return FileLock(place / "start.lock")


def is_held(place: Path) -> bool:
    """Whether a server on any host uses the folder. Askers share the lock, so none takes another for the server."""
    with open_lock(place / "alive") as alive:
        return taken(alive, fcntl.LOCK_SH)


def _is_held_elsewhere(place: Path) -> bool:
    if not is_held(place) or server_processes.live(place) or server_processes.find(place):
        return False
    time.sleep(0.2)  # a process of ours that is ending vanishes just before its lock does
    return is_held(place)
