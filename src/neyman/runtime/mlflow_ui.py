"""MLflow's interface to a database store, on loopback."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from neyman.runtime import telemetry, tracking
from neyman.runtime.home import folder
from neyman.runtime.mlflow_address import destination
from neyman.runtime.processes import detach, python
from neyman.runtime.server import answers, free_port


@contextmanager
def mlflow_ui() -> Iterator[str]:
    """Serve it until the block ends, and yield its address."""
    from neyman.runtime.mlflow_runs import client

    tracking.sync()
    client(destination())  # creates or migrates the store under its lock
    tracking.report()
    port, log = free_port(5000), folder() / "mlflow-ui.log"
    command = python("mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1)
    settings = {"MLFLOW_BACKEND_STORE_URI": destination(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    process = detach(command, log, env=os.environ | telemetry.OFF | settings, cwd=folder())
    try:
        while not answers(port):
            if process.returncode is not None:
                raise OSError(f"MLflow's interface did not start; see {log}.")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()
