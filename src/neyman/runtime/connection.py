"""Which Prefect server a flow talks to."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from neyman.runtime import server, telemetry

CHATTY = ("prefect.flow_runs", "prefect.task_runs", "prefect.events", "prefect._internal")
"""Their line for each task would bury the result."""


@contextmanager
def local_server() -> Iterator[str]:
    """Within the block, Prefect flows use Neyman's local server, whose address is yielded."""
    # A proxy would see the password, and could not reach this machine's loopback anyway.
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    with telemetry.environment(telemetry.OFF | {"no_proxy": direct}), server.running() as local:
        from prefect.settings import temporary_settings

        settings = {
            "api.url": f"{local.url}/api",
            "api.auth_string": local.login,
            "ui_url": local.url,
            "client.server_version_check_enabled": False,  # it is started from this very installation
            "cloud.enable_orchestration_telemetry": False,
        }
        with temporary_settings(settings):  # type: ignore[arg-type]
            yield local.url


@contextmanager
def connected() -> Iterator[None]:
    """Use the server that Prefect is configured with, else ours. Inside a user's flow, change nothing."""
    with telemetry.environment(telemetry.OFF), ExitStack() as stack:
        from prefect import flow  # noqa: F401  This import sets up Prefect's loggers, so it comes first.
        from prefect.context import FlowRunContext, TaskRunContext
        from prefect.settings import get_current_settings

        if FlowRunContext.get() is None and TaskRunContext.get() is None:
            if not get_current_settings().api.url:
                stack.enter_context(local_server())
            for name in CHATTY:
                logger = logging.getLogger(name)
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
        yield
