"""Runs the Prefect server in the current folder, and stops it once nothing has used it for a while."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import Popen, TimeoutExpired

from neyman.runtime.home import taken
from neyman.runtime.processes import python


def watch(alive: int, port: int, idle_seconds: float) -> None:
    server = Popen(python("prefect", "server", "start", "--host", "127.0.0.1", "--port", port), pass_fds=[alive])
    with Path("lease").open() as lease:
        while server.poll() is None:
            state = os.fstat(lease.fileno())
            home_deleted = state.st_nlink == 0
            if home_deleted or (time.time() - state.st_mtime > idle_seconds and not taken(lease)):
                server.terminate()
                with suppress(TimeoutExpired):
                    server.wait(15)
                server.kill()
            with suppress(TimeoutExpired):
                server.wait(min(5.0, idle_seconds))


if __name__ == "__main__":
    watch(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
