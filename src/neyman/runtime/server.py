"""The local Prefect server: started on demand, on loopback, with a password, and shared by a user's runs.

Every run holds a share of the lock `lease`, and the watchdog needs all of it to stop an idle server. The server's
processes hold the lock `alive`, which tells other hosts that its database is in use.
"""

import fcntl
import os
import secrets
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from subprocess import run
from threading import Event, Thread

from neyman.runtime import databases, server_folder, server_processes, telemetry
from neyman.runtime.home import folder, locked
from neyman.runtime.processes import detach, python
from neyman.runtime.server_processes import Server

IDLE_MINUTES = 30
START_SECONDS = 300
FLUSH_SECONDS = 2.5
"""The server records tasks in batches, once a second."""
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH")
"""The server outlives its first caller, so it must not keep that caller's credentials."""
DATABASE = "prefect.db"


@contextmanager
def running() -> Iterator[Server]:
    """The server, started if need be and again if it is killed, and kept alive until the block ends."""
    place, done = server_folder.chosen(), Event()

    def revive() -> None:
        while not done.wait(1):
            with suppress(OSError):
                if server_processes.live(place) is None:
                    _ensure(place)

    with locked(place / "lease", fcntl.LOCK_SH) as lease:
        try:
            server = _ensure(place)
            Thread(target=revive, daemon=True).start()
            yield server
        except ConnectionError:  # the cause may be damage too deep in the database for a glance to find
            with server_folder.lock(place):
                _stop_if_damaged(place)
            raise
        finally:
            done.set()
            os.utime(lease.fileno())


def current() -> Server | None:
    """The server that was last started, which may have ended."""
    if not (folder() / "server").is_dir():
        return None
    place = server_folder.chosen()
    return server_processes.noted(place) or server_processes.live(place)


def stop() -> bool:
    """Stop this host's server; whether there was one."""
    place = server_folder.chosen()
    with server_folder.lock(place):
        if not server_processes.find(place):
            return False
        with suppress(FileNotFoundError):
            time.sleep(max(0.0, min(FLUSH_SECONDS, FLUSH_SECONDS - (time.time() - (place / "lease").stat().st_mtime))))
        _stop_if_damaged(place, databases.GLANCE_SECONDS)
        server_processes.end(place)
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
    with server_folder.lock(place):
        _stop_if_damaged(place, databases.GLANCE_SECONDS)
        server = server_processes.live(place)
        if server and server.versions == _versions() and databases.is_open(place / DATABASE) and answers(server.port):
            server_processes.note(place, server)
            return server
        server_processes.end(place)
        if server_folder.is_held(place):
            raise ConnectionError(f"Another host has just started a Prefect server in {place}. Try again.")
        _prepare_files(place)
        server = _start(place, server or server_processes.noted(place))
        databases.note_version(place / DATABASE, "prefect")
        return server


def _stop_if_damaged(place: Path, seconds: float | None = None) -> None:
    """A server that ended in good order would copy a damaged write-ahead log into a database that may be sound."""
    if databases.is_open(place / DATABASE) and databases.is_damaged(place / DATABASE, seconds):
        server_processes.end(place, gently=False)


def _prepare_files(place: Path) -> None:
    database = place / DATABASE
    shutil.rmtree(place / "ui", ignore_errors=True)  # Prefect copies its interface there again
    loss = "Your runs are intact, but any schedules must be made again with `neyman schedule`."
    if databases.is_damaged(database):
        aside = databases.set_aside(database)
        print(f"Prefect's database was damaged, and is kept as {aside}. {loss}", file=sys.stderr)
    elif databases.is_lost(database):
        databases.set_aside(database)  # its write-ahead log may be left
        print(f"Prefect's database, {database}, is gone. {loss}", file=sys.stderr)
    elif database.exists() and not databases.is_current(database, "prefect"):
        backup = databases.back_up(database)
        print(f"Migrating Prefect's database to version {version('prefect')}. Its backup is {backup}.", file=sys.stderr)
        with databases.migrating(database, "prefect") as copy:
            address = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{copy}"}
            command = python("prefect", "server", "database", "upgrade", "--yes")
            run(command, cwd=place, env=_inherited(place) | address, check=True, capture_output=True)


def _start(place: Path, last: Server | None) -> Server:
    login = last.login if last else f"neyman:{secrets.token_urlsafe(24)}"
    server = Server(free_port(last.port if last else 0), login, _versions())
    print(f"Starting a Prefect server at 127.0.0.1:{server.port}, until idle or `neyman stop`.", file=sys.stderr)
    log, idle_seconds = place / "server.log", float(os.environ.get("NEYMAN_IDLE_MINUTES", IDLE_MINUTES)) * 60
    with locked(place / "alive") as alive:
        command = python(server_processes.WATCHDOG, alive.fileno(), server.port, idle_seconds)
        watchdog = detach(command, log, cwd=place, env=_environment(place, server), pass_fds=[alive.fileno()])
    server = replace(server, group=watchdog.pid)
    server_processes.note(place, server)
    deadline = time.monotonic() + START_SECONDS
    while not answers(server.port):
        if watchdog.returncode is not None or time.monotonic() > deadline:
            server_processes.end(place)
            raise ConnectionError(f"The local Prefect server did not start; see {log}. `--inline` needs none.")
        time.sleep(0.05)
    return server


def _inherited(place: Path) -> dict[str, str]:
    return (
        {key: os.environ[key] for key in INHERITED if key in os.environ} | telemetry.OFF | {"PREFECT_HOME": str(place)}
    )


def _environment(place: Path, server: Server) -> dict[str, str]:
    return {
        **_inherited(place),
        server_processes.DESCRIPTION: server.to_json(),
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        # On SQLite these two stall flows for seconds. Automations are for a team's own server.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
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


def _versions() -> str:
    return f"neyman {version('neyman')}, prefect {version('prefect')}"
