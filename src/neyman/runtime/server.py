"""The local Prefect server: started on demand, on loopback, with a password, and shared by a user's runs.

Two locks, which the system releases when their holders die, carry all the state. The server's processes hold
`alive`. Every run holds a share of `lease`, and the watchdog needs all of it to stop an idle server.
"""

import fcntl
import json
import os
import secrets
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock

from neyman.runtime import telemetry
from neyman.runtime.home import folder, locked, taken, write_whole
from neyman.runtime.processes import detach, python

IDLE_MINUTES = 30
START_SECONDS = 300
FLUSH_SECONDS = 2.5
"""The server records tasks in batches, once a second."""
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH")
"""The server outlives its first caller, so it must not keep that caller's credentials."""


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


@contextmanager
def running() -> Iterator[Server]:
    """The server, started if need be and again if it is killed, and kept alive until the block ends."""
    place, done = folder("server"), Event()

    def revive() -> None:
        while not done.wait(1):
            with suppress(OSError):
                if not _alive(place):
                    _ensure(place)

    with locked(place / "lease", fcntl.LOCK_SH) as lease:
        try:
            server = _ensure(place)
            Thread(target=revive, daemon=True).start()
            yield server
        finally:
            done.set()
            os.utime(lease.fileno())


def current() -> Server | None:
    """The server that was last started, which may have ended."""
    return _known(folder() / "server")


def stop() -> bool:
    """Stop the server; whether there was one."""
    place = folder("server")
    with FileLock(place / "start.lock"):
        if not _alive(place):
            return False
        time.sleep(max(0.0, min(FLUSH_SECONDS, FLUSH_SECONDS - (time.time() - (place / "lease").stat().st_mtime))))
        _kill(place)
        return True


def is_local(api_url: str) -> bool:
    return (server := current()) is not None and api_url == f"{server.url}/api"


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _ensure(place: Path) -> Server:
    with FileLock(place / "start.lock"):
        server = _known(place)
        if server and _alive(place) and server.versions == _versions() and answers(server.port):
            return server
        _kill(place)
        return _start(place, server)


def _start(place: Path, last: Server | None) -> Server:
    login = last.login if last else f"neyman:{secrets.token_urlsafe(24)}"
    server = Server(free_port(last.port if last else 0), login, _versions())
    print(f"Starting a Prefect server at 127.0.0.1:{server.port}, until idle or `neyman stop`.", file=sys.stderr)
    log, idle_seconds = place / "server.log", float(os.environ.get("NEYMAN_IDLE_MINUTES", IDLE_MINUTES)) * 60
    with locked(place / "alive") as alive:
        command = python("neyman.runtime.watchdog", alive.fileno(), server.port, idle_seconds)
        watchdog = detach(command, log, cwd=place, env=_environment(place, server), pass_fds=[alive.fileno()])
    server = replace(server, group=watchdog.pid)
    write_whole(place / "server.json", json.dumps(asdict(server)).encode())
    deadline = time.monotonic() + START_SECONDS
    while not answers(server.port):
        if not _alive(place) or time.monotonic() > deadline:
            _kill(place)
            raise ConnectionError(f"The local Prefect server did not start; see {log}. `--inline` needs none.")
        time.sleep(0.05)
    return server


def _environment(place: Path, server: Server) -> dict[str, str]:
    return {
        **{key: os.environ[key] for key in INHERITED if key in os.environ},
        **telemetry.OFF,
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        # On SQLite these two stall flows for seconds. Automations are for a team's own server.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
        "PREFECT_HOME": str(place),
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_SERVER_API_AUTH_STRING": server.login,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": server.url,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(place / "ui"),
    }


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _alive(place: Path) -> bool:
    """Askers share the lock, so that two of them do not take each other for the server."""
    with (place / "alive").open("a") as alive:
        return taken(alive, fcntl.LOCK_SH)


def _kill(place: Path) -> None:
    """While `alive` is held its process group exists, so the id cannot have passed to a stranger."""
    server, deadline = _known(place), time.monotonic() + 10
    for order in (signal.SIGTERM, signal.SIGKILL):
        if server and _alive(place):
            with suppress(ProcessLookupError):
                os.killpg(server.group, order)
        while _alive(place) and time.monotonic() < deadline:
            time.sleep(0.05)
        deadline += 5


def _known(place: Path) -> Server | None:
    path = place / "server.json"
    return Server(**json.loads(path.read_bytes())) if path.exists() else None


def _versions() -> str:
    return f"neyman {version('neyman')}, prefect {version('prefect')}"
