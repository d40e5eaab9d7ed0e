"""Starting the servers and the writer, as processes of this very installation."""

import sys
from pathlib import Path
from subprocess import DEVNULL, Popen
from threading import Thread
from typing import Any


def python(module: str, *arguments: object) -> list[str]:
    """The command that runs a module, which no file in the current folder can shadow."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def detach(command: list[str], log: Path, mode: str = "wb", **options: Any) -> Popen[bytes]:
    """Start it as a process group of its own, which outlives this process and the terminal's Ctrl-C."""
    with log.open(mode) as output:
        process = Popen(command, stdin=DEVNULL, stdout=output, stderr=output, start_new_session=True, **options)
    Thread(target=process.wait, daemon=True).start()
    return process
