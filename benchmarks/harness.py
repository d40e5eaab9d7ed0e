"""What the benchmarks share: a scratch home, the timing of a process or a warm call, and tables."""

import multiprocessing
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neyman.runtime import server, telemetry, tracking

NEYMAN = [sys.executable, "-P", "-m", "neyman"]
RESULTS = Path(__file__).resolve().parent / "results"
STUDY_FILES = RESULTS.parents[1] / "src" / "neyman" / "studies" / "files"
PEER_LIBRARIES = ["dml_rs", "doubleml", "lightgbm"]


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    output: str | float
    """What a process printed, or a call's estimate."""


@contextmanager
def scratch():
    """Work in a new folder, with a new home, whose server is stopped at the end."""
    with (
        tempfile.TemporaryDirectory() as place,
        chdir(place),
        telemetry.environment({"NEYMAN_HOME": str(Path(place) / "home"), **telemetry.OFF}),
    ):
        try:
            yield Path(place)
        finally:
            tracking.sync()
            server.stop()


def timed(*command):
    """One process, started once MLflow's writer for any earlier run has finished."""
    tracking.sync()
    time.sleep(0.5)
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
    return Timed(seconds, _gigabytes(usage), output)


def median_seconds(*command, times=3):
    return statistics.median(timed(*command).seconds for _ in range(times))


def warm(contender, job, limit=None):
    """`contender(draw, job)` in a process of its own, after a call on small data, or None if it passes the limit.

    The time is the median of as many calls as fit in a second. A contender that times itself returns a `Timed`.
    Only peers have a limit; they start with their libraries loaded, and their memory is not compared.
    """
    multiprocessing.set_forkserver_preload(PEER_LIBRARIES)
    context = multiprocessing.get_context("forkserver" if limit else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_calls, args=(contender, job, sender, dict(os.environ)))
    process.start()
    sender.close()
    try:
        receiver.recv()
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with any process that it started
        process.join()


def _calls(contender, job, pipe, environment):
    os.setsid()
    os.environ |= environment
    warnings.simplefilter("ignore")
    contender(job.small(), job)
    draw, seconds = job.draw(), []
    pipe.send("ready")
    while sum(seconds) < 1:
        start = time.perf_counter()
        found = contender(draw, job)
        seconds.append(found.seconds if isinstance(found, Timed) else time.perf_counter() - start)
    estimate = found.output if isinstance(found, Timed) else float(found)
    pipe.send(Timed(statistics.median(seconds), _gigabytes(resource.getrusage(resource.RUSAGE_SELF)), estimate))


def _gigabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def confounded(n, p, seed=0):
    """A continuous outcome y, a 0/1 treatment d with effect 1, and controls x1, x2, ..."""
    rng = np.random.default_rng(seed)
    columns = {f"x{j + 1}": rng.standard_normal(n) for j in range(p)}
    index = columns["x1"] - columns["x2"] / 2 + np.sin(columns["x3"])
    d = (rng.random(n) < 1 / (1 + np.exp(-index / 2))).astype(float)
    return pd.DataFrame({**columns, "d": d, "y": d + index + rng.standard_normal(n)}, copy=False)


def _cell(value):
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    return str(value)


def table(rows):
    """Prints a frame, or rows by heading, as Markdown. Each row is printed as soon as it is made."""
    for number, row in enumerate(rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows):
        if not number:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)
    print()
