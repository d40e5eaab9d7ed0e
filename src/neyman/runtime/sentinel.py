"""A process that sends the alert for a run that is killed, since the run itself cannot.

It waits on a pipe. A run that ends in any other way says so first; the system closes the pipe of one that is killed.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

ENDED = "ended"


@contextmanager
def watched(keys: Mapping[str, Any], run_id: str) -> Iterator[None]:
    """Alert the spec's `on_failure` if the block raises, or if this process is killed within it."""
    from neyman.runtime import alerts
    from neyman.runtime.processes import python
    from neyman.spec import title_of

    if not (targets := alerts.in_hand(alerts.targets_of(keys))):
        yield
        return
    sentinel = Popen(python(__name__), stdin=PIPE, stdout=DEVNULL, start_new_session=True, text=True)
    print(json.dumps([targets, title_of(keys), run_id]), file=sentinel.stdin, flush=True)
    try:
        with alerts.on_error({**keys, "on_failure": targets}, run_id):
            yield
    finally:
        sentinel.communicate(ENDED)


def _watch() -> None:
    targets, name, run_id = json.loads(sys.stdin.readline())
    if sys.stdin.read(len(ENDED)) != ENDED:
        from neyman.runtime import alerts

        text = "The process was killed: by a signal, a time limit or a lack of memory."
        alerts.send(targets, name, "crashed", alerts.of_run(text, run_id))


if __name__ == "__main__":
    _watch()
