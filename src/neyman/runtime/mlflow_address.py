"""Where MLflow is, and whether it answers."""

import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

from neyman.options import without_credentials
from neyman.runtime.home import folder, lockable

SQLITE = "sqlite:///"
DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
PROBE_SECONDS = 3


def embedded_database() -> Path:
    return lockable(folder() / "mlflow.db")


def embedded_store() -> str:
    return f"{SQLITE}{embedded_database()}"


def destination() -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or embedded_store()
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).absolute()}" if uri.startswith(SQLITE) else uri


def reachable() -> bool:
    uri = destination()
    parts = urlsplit(uri)
    try:
        if parts.scheme in ("http", "https"):
            import httpx

            # It sends nothing and trusts nothing, so a private certificate must not pass for an outage.
            health = f"{without_credentials(uri).rstrip('/')}/health"
            return httpx.get(health, timeout=PROBE_SECONDS, verify=False).status_code < 500
        if parts.hostname and (port := parts.port or DATABASE_PORTS.get(parts.scheme.partition("+")[0])):
            socket.create_connection((parts.hostname, port), PROBE_SECONDS).close()
    except Exception:
        return False
    return True


def no_answer() -> str:
    return f"MLflow at {without_credentials(destination())} does not answer."
