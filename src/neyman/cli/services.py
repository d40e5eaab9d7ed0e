"""`neyman ui`, `neyman sync` and `neyman stop`."""

import signal
import sys
import webbrowser
from contextlib import ExitStack
from typing import Annotated

from cyclopts import Parameter

from neyman.errors import counted
from neyman.options import without_credentials
from neyman.runtime import mlflow_outbox, server, tracking
from neyman.runtime.mlflow_address import destination
from neyman.runtime.mlflow_ui import mlflow_ui


def ui(*, browser: Annotated[bool, Parameter(show_default=False)] = True) -> None:
    """Open the Prefect and MLflow interfaces, until Ctrl-C.

    Args:
        browser: Open them in a browser, besides printing their addresses.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from prefect.settings import get_current_settings

    with ExitStack() as stack:
        if (settings := get_current_settings()).api.url:
            prefect, login = settings.ui_url or settings.api.url, ""
        else:
            local = stack.enter_context(server.running())
            prefect, login = local.url, f" (password: {local.login})"
        mlflow, reach = destination(), ""
        if not mlflow.startswith(("http://", "https://")):
            mlflow = stack.enter_context(mlflow_ui())
            reach = " (no password: any user of this machine can reach it, no other can)"
        print(f"Prefect: {without_credentials(prefect)}{login}")
        print(f"MLflow:  {without_credentials(mlflow)}{reach}", flush=True)
        if browser:
            webbrowser.open(prefect)
            webbrowser.open(mlflow)
        if login or reach:
            print("Press Ctrl-C to close.", flush=True)
            signal.pause()


def sync() -> None:
    """Send every unsent run record to MLflow, and wait."""
    where = without_credentials(destination())
    try:
        sent = tracking.sync()
    except ConnectionError as error:
        sys.exit(f"Error: {error} The outbox keeps {counted(len(mlflow_outbox.unsent()), 'record')} for later.")
    tracking.report(most=None)
    if rejected := mlflow_outbox.rejections():
        sys.exit(f"Error: {where} lacks {counted(len(rejected), 'record')}; {sent} sent.")
    print(f"{where} is up to date; {sent} sent.")


def stop() -> None:
    """Stop the local Prefect server. Any run that needs it starts it again."""
    print("Stopped the local Prefect server." if server.stop() else "No local Prefect server is running.")
