"""A Dask cluster for a run's fits."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from neyman.errors import InputError
from neyman.runtime import telemetry

WORKER_SECONDS = 120
"""Workers that are started on demand take a while."""


def require_dask() -> None:
    if find_spec("prefect_dask") is None:
        raise InputError("executor: Dask is not installed. Install Neyman with its `dask` extra.")


@contextmanager
def dask_runner(cluster: str, workers: int) -> Iterator[Any]:
    """On a scheduler's address, or for `dask` on new single-threaded workers that listen on loopback only."""
    require_dask()
    from prefect_dask.task_runners import DaskTaskRunner

    local = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "memory_limit": None,
        "silence_logs": logging.CRITICAL,
        "env": telemetry.OFF | {"PREFECT_LOGGING_LEVEL": "CRITICAL"},
    }
    runner = DaskTaskRunner(cluster_kwargs=local) if cluster == "dask" else DaskTaskRunner(address=cluster)
    with _quiet("prefect.task_runner.dask"), _quiet("distributed"), runner:
        try:
            runner.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(f"executor: No Dask worker joined {cluster} in {WORKER_SECONDS} seconds.") from None
        except OSError:
            raise ConnectionError(f"executor: The Dask scheduler at {cluster} does not answer.") from None
        yield runner


@contextmanager
def _quiet(name: str) -> Iterator[None]:
    """Dask's lines for each connection would bury the result."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
