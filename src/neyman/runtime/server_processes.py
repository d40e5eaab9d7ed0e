"""Finding and ending the processes of a local Prefect server.

They are known by their command and environment, never by a stored id, which could have passed to a stranger or come
from another host. `server.json` only saves a search, and remembers the port and the password for the next server.
"""

import json
import os
import signal
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from neyman.runtime import checksummed
from neyman.runtime.home import write_whole

if TYPE_CHECKING:
    from psutil import Process

WATCHDOG = "neyman.runtime.watchdog"
COMMANDS = (f" -P -m {WATCHDOG} ", " -P -m prefect server start ")
DESCRIPTION = "NEYMAN_SERVER"
"""The variable in which a server's processes carry their `Server`."""


@dataclass(frozen=True)
class Server:
    port: int
    login: str
    """user:password"""
    versions: str
    group: int = 0
    """The process group of the server and its watchdog."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def noted(place: Path) -> Server | None:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        content = checksummed.decode((place / "server.json").read_bytes())
        server = Server(int(content["port"]), content["login"], content["versions"], int(content["group"]))
        if 0 < server.port < 2**16 and 0 < server.group < 2**31:
            return server
    return None


def note(place: Path, server: Server) -> None:
    if noted(place) != server:
        write_whole(place / "server.json", checksummed.encode(asdict(server)))


def live(place: Path) -> Server | None:
    """The server whose watchdog runs in this folder on this host, as that process describes it."""
    last = noted(place)
    for pid, environment in ((last and _running(place, [last.group])) or _running(place)).items():
        with suppress(ProcessLookupError):
            if DESCRIPTION in environment and os.getpgid(pid) == pid:
                return replace(Server(**json.loads(environment[DESCRIPTION])), group=pid)
    return None


def find(place: Path) -> list[int]:
    """The ids of all its processes, among them those of an older release, and a server that lost its watchdog."""
    return list(_running(place))


def end(place: Path, *, gently: bool = True) -> None:
    import psutil

    # The second round also finds a server that its watchdog started during the first.
    for order in (signal.SIGTERM if gently else signal.SIGKILL, signal.SIGKILL):
        processes = []
        for pid in find(place):
            with suppress(psutil.NoSuchProcess):
                processes.append(process := psutil.Process(pid))
                process.send_signal(order)
        deadline = time.monotonic() + 10
        while not all(map(_has_ended, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)


def _has_ended(process: "Process") -> bool:
    """A container may have nothing that collects ended processes. Their files close with their last thread."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    return True


def _running(place: Path, among: list[int] | None = None) -> dict[int, dict[str, str]]:
    """The environment of each process of the server, by its id."""
    import psutil  # inline runs have no use for it

    found = {}
    for pid in among or psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            words = f" {' '.join(process.cmdline()[1:])} "
            if words.startswith(COMMANDS) and process.uids().real == os.getuid():
                environment = process.environ()
                if "PREFECT_HOME" in environment and Path(environment["PREFECT_HOME"]).resolve() == place.resolve():
                    found[pid] = environment
    return found
