"""Running a module beside a test, and waiting for what it does."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def background(*words, **options):
    process = subprocess.Popen([sys.executable, "-P", "-m", *map(str, words)], start_new_session=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)
