"""Stopping a long-lived process by Ctrl-C or SIGTERM, whatever it is doing.

A signal only sets a flag. An exception raised from the handler would land in whichever code was running, and a
finaliser, or a library that is cancelling tasks of its own, drops it.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

PATIENCE_SECONDS = 20


@contextmanager
def on_signal(patience: float = PATIENCE_SECONDS) -> Iterator[Event]:
    """Yields the flag. If the block has not ended so many seconds after a signal, the process ends without it."""
    asked, ended = Event(), Event()

    def insist() -> None:
        asked.wait()
        if not ended.wait(patience):
            try:
                print(f"Still busy after {patience:g} seconds, so stopping by force.", file=sys.stderr, flush=True)
            finally:
                os._exit(1)

    def ask(*_: object) -> None:
        if not signalled:  # a second signal may interrupt this handler while it holds the event's lock
            signalled.append(True)
            asked.set()

    signalled: list[bool] = []
    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    Thread(target=insist, daemon=True).start()
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        ended.set()
        asked.set()
