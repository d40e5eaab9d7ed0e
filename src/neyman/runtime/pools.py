"""Work pools. Each home has its own: paths in a spec are this machine's, so no other machine may take its runs."""

import re
import secrets
import socket
from contextlib import suppress
from typing import IO

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate, WorkPoolUpdate
from prefect.client.schemas.objects import WorkerStatus, WorkPool
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from neyman.errors import InputError, suggest
from neyman.runtime import deployments, server
from neyman.runtime.home import folder, locked, open_lock, taken, write_whole
from neyman.sample import digest

OWN_NAME = re.compile(r"neyman-[0-9a-f]{8}")


def own(client: SyncPrefectClient) -> str:
    """The name of this home's pool. If the home has lost it, the server still knows the pool."""
    path = folder("serve") / "pool"
    with locked(path.with_suffix(".lock")):
        remembered = path.read_text(errors="replace").strip() if path.exists() else ""
        pools = client.read_work_pools()
        if any(pool.name == remembered for pool in pools):
            return remembered
        found = _recognised(client, pools)
        if not OWN_NAME.fullmatch(remembered):
            remembered = found or f"neyman-{secrets.token_hex(4)}"
            write_whole(path, remembered.encode())
        return found or remembered


def created(client: SyncPrefectClient) -> str:
    """The name of this home's pool, which now exists on the server and says whose it is."""
    name, template = own(client), ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
    client.update_work_pool(name, WorkPoolUpdate(description=_description()))
    return name


def existing(client: SyncPrefectClient, name: str) -> str:
    known = [pool.name for pool in client.read_work_pools()]
    if name not in known:
        raise InputError(f"There is no work pool '{name}'. {suggest(name, known) if known else ''}".strip())
    return name


def serving_lock() -> IO[str]:
    """`neyman serve` holds the lock of this file."""
    return open_lock(folder("serve") / "serving")


def is_served(client: SyncPrefectClient, name: str) -> bool:
    if name == own(client):
        with serving_lock() as lock:
            return taken(lock)
    return any(worker.status == WorkerStatus.ONLINE for worker in client.read_workers_for_work_pool(name))


def _recognised(client: SyncPrefectClient, pools: list[WorkPool]) -> str | None:
    """Of this home's pools on the server, the one with the most schedules. The local server has no other home's."""
    is_local = server.is_local(str(client.api_url).rstrip("/"))
    ours = [
        pool.name
        for pool in pools
        if OWN_NAME.fullmatch(pool.name) and (is_local or pool.description == _description())
    ]
    return max(ours, key=lambda name: len(deployments.every(client, name)), default=None)


def _description() -> str:
    """The folder's inode tells apart two machines that have the same name and the same path."""
    home = folder().resolve()
    return f"Worked by `neyman serve`, for the home {digest(socket.gethostname(), str(home), home.stat().st_ino)}."
