"""Runs the Prefect server in the current folder, and stops it once nothing has used it for a while."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import Popen, TimeoutExpired

from neyman.runtime import databases
from neyman.runtime.home import taken
from neyman.runtime.processes import python


def watch(alive: int, port: int, idle_seconds: float) -> None:
    server = Popen(python("prefect", "server", "start", "--host", "127.0.0.1", "--port", port), pass_fds=[alive])
    while server.poll() is None:
        with suppress(OSError):  # a network filesystem may be back at the next look
            _tend(server, idle_seconds)
        with suppress(TimeoutExpired):
            server.wait(min(5.0, idle_seconds))


def _tend(server: Popen[bytes], idle_seconds: float) -> None:
    """Between runs, secure what the server has written, and stop it if it is idle."""
    if not Path("lease").exists() and not Path("server.json").exists():  # the home was deleted
        _stop(server)
        return
    with Path("lease").open("a+") as lease:  # afresh, since it may have been replaced
        if taken(lease):
            return
        databases.checkpoint(Path("prefect.db").absolute())
        if time.time() - os.fstat(lease.fileno()).st_mtime > idle_seconds:
            _stop(server)


def _stop(server: Popen[bytes]) -> None:
    server.terminate()
    with suppress(TimeoutExpired):
        server.wait(15)
    server.kill()


if __name__ == "__main__":
    watch(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
