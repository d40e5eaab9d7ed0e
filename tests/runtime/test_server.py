"""A real Prefect server whose files are damaged, under the rules of NFS's locks."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from neyman.runtime import filesystem, server, server_folder, server_processes
from neyman.runtime.home import folder, locked

pytestmark = pytest.mark.usefixtures("nfs_locks")


def flows(local):
    login = tuple(local.login.split(":"))
    return httpx.post(f"{local.url}/api/flows/count", auth=login, trust_env=False).raise_for_status().json()


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEYMAN_HOME", str(place := tmp_path_factory.mktemp("served")))
        yield place
        server.stop()


@pytest.mark.parametrize("name", ["server.json", "alive", "lease", "start.lock", "server.log"])
def test_a_running_server_outlives_damage_to_its_small_files(shared_home, name, damage):
    with server.running() as first:
        (path := shared_home / "server" / name).touch()
        damage(path)
        assert server.current() == first
    with server.running() as again:
        assert again == first == server_processes.noted(path.parent) and flows(again) == 0


def test_a_damaged_database_is_kept_and_the_server_replaced(shared_home, capsys):
    place = shared_home / "server"
    with server.running():
        old = server_processes.find(place)
    (place / "prefect.db").write_bytes(b"")
    with server.running() as local:
        assert flows(local) == 0 and len(old) == 2 and not {*old} & {*server_processes.find(place)}
    assert f"is kept as {min(place.glob('prefect.db.damaged-*'))}." in capsys.readouterr().err


def test_stop_needs_no_file_and_spares_the_process_that_a_false_one_names(shared_home):
    place = shared_home / "server"
    with server.running() as local:
        pass
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        (place / "server.json").write_text(json.dumps(json.loads(local.to_json()) | {"group": stranger.pid}))
        (place / "alive").unlink(missing_ok=True)
        (place / "lease").unlink()
        assert server.stop() and not server.answers(local.port) and not server.stop()
        assert stranger.poll() is None
        stranger.communicate(b"\n")


def test_a_database_from_a_later_prefect_is_refused_and_backed_up(own_home):
    path = folder("server") / "prefect.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE alembic_version AS SELECT 'f00000000000' AS version_num")
    before = path.read_bytes()
    with pytest.raises(OSError, match="written by a later Prefect, and is too new"), server.running():
        pass
    assert path.read_bytes() == before and any(path.parent.glob("prefect.db.backup-*"))


def test_a_server_that_another_host_runs_is_left_alone(own_home):
    with locked(folder("server") / "alive"):
        assert server_folder.chosen().name == f"server-{socket.gethostname()}" and not server.stop()
    assert server_folder.chosen().name == "server"


@pytest.mark.parametrize(("kind", "second"), [("nfs4", "server-two"), ("ext4", "server")])
def test_hosts_keep_their_own_folders_only_on_a_network_filesystem(own_home, tmp_path, monkeypatch, kind, second):
    (mounts := tmp_path / "mounts").write_text(f"disk / ext4 rw 0 0\nfiler:/homes {tmp_path} {kind} rw 0 0\n")
    monkeypatch.setattr(filesystem, "MOUNTS", mounts)
    chosen = []
    for host in ("one", "two", "one"):
        monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
        chosen.append(server_folder.chosen().name)
    assert chosen == ["server", second, "server"]


def test_without_locks_the_server_is_on_the_hosts_own_disk(no_locks):
    place = server_folder.chosen()
    assert place.is_relative_to(os.environ["NEYMAN_LOCAL_DISK"]) and not server.stop()
    place.parents[1].chmod(0o777)
    with pytest.raises(PermissionError, match="not private to you"):
        server_folder.chosen()
