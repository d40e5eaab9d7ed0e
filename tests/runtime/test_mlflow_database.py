"""The home's MLflow database: damage, upgrades, and records that are rejected."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path

import mlflow.store.db_migrations
import pytest
from alembic import command
from alembic.config import Config

from neyman.runtime import databases, mlflow_database, mlflow_outbox, record, tracking

pytestmark = pytest.mark.usefixtures("nfs_locks")


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return [row[0] for row in connection.execute(statement)]


def tracked(path):
    return sorted(query(path, "SELECT value FROM tags WHERE key = 'neyman.run_id'"))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    place = tmp_path_factory.mktemp("template")
    mlflow.MlflowClient(f"sqlite:///{place}/mlflow.db")
    databases.note_version(place / "mlflow.db", "mlflow")
    return place


@pytest.fixture
def database(template, own_home):
    return shutil.copytree(template, own_home) / "mlflow.db"


@pytest.fixture
def posted(confounded, quick):
    """Leaves a run in the outbox as a flow would, but starts no writer."""

    def post(**changes):
        saved = record.read(quick(confounded(), folds=2).run_id)
        saved.model_copy(update={"prefect_flow_run_id": "flow", **changes}).save()
        mlflow_outbox.add(saved.run_id)
        return saved.run_id

    return post


def test_a_damaged_database_is_kept_and_its_runs_are_posted_again(database, posted, confounded, quick, damage):
    mlflow_outbox.remove(run_id := posted())
    quick(confounded())
    mlflow_database.mend()
    assert not tracking.unsent()
    damage(database)
    left = [database.read_bytes()] if database.exists() else []
    mlflow_database.mend()
    assert tracking.unsent() == [run_id]
    assert [path.read_bytes() for path in database.parent.glob("mlflow.db.damaged-*")] == left


def test_damage_deep_in_the_database_is_found_and_a_new_one_is_filled(database, posted, cli):
    run_id = posted()
    assert tracking.sync() == 1
    (page,) = query(database, "SELECT rootpage FROM sqlite_schema WHERE name = 'metrics'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    status, _, said = cli("sync")
    assert status == 0 and "was damaged, and is kept as" in said and tracked(database) == [run_id]
    assert not cli("sync")[2]


def test_a_busy_database_is_not_taken_for_a_damaged_one(database):
    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert not databases.is_damaged(database, 0.01)


def test_an_older_database_is_backed_up_and_migrated(database, posted, cli):
    (head,) = query(database, "SELECT * FROM alembic_version")
    alembic = Config()
    alembic.set_main_option("script_location", str(Path(mlflow.store.db_migrations.__file__).parent))
    alembic.set_main_option("sqlalchemy.url", f"sqlite:///{database}")
    command.downgrade(alembic, "-1")
    database.with_name("mlflow.db.version").unlink()
    run_id = posted()
    status, _, said = cli("sync")
    (backup,) = database.parent.glob("mlflow.db.backup-*")
    assert status == 0 and str(backup) in said and tracked(database) == [run_id]
    assert query(database, "SELECT * FROM alembic_version") == [head] != query(backup, "SELECT * FROM alembic_version")
    assert database.with_name("mlflow.db.version").read_text() == version("mlflow")


def test_a_newer_database_is_refused_and_left_as_it_was(database, posted, cli):
    query(database, "UPDATE alembic_version SET version_num = 'f00000000000'")
    database.with_name("mlflow.db.version").write_text("99.0.0")
    run_id, before = posted(), database.read_bytes()
    status, _, said = cli("sync")
    assert status and run_id in said and "written by MLflow 99.0.0, and is too new" in said
    assert database.read_bytes() == before and tracking.unsent() == [run_id]


def test_a_migration_that_fails_halfway_changes_nothing(database):
    before = database.read_bytes()
    with pytest.raises(OSError, match="unchanged"), databases.migrating(database, "mlflow") as copy:
        query(copy, "DROP TABLE metrics")
        query(copy, "DROP TABLE metrics")
    assert database.read_bytes() == before


def test_rejected_records_are_named_kept_and_hold_up_no_other(database, posted, cli, capsys, monkeypatch):
    misnamed, altered, good = posted(name="n" * 600), posted(), posted()
    sound = record.path_of(altered).read_text()
    record.path_of(altered).write_text(sound.replace('"finished"', '"failed"'))
    status, _, said = cli("sync")
    assert "lacks 2 records; 1 sent" in status and tracked(database) == [good]
    assert f"{misnamed}: MlflowException" in said and f"{altered}: The record of run {altered} was altered" in said
    assert mlflow_outbox.rejections().keys() == {misnamed, altered}

    monkeypatch.setattr(tracking, "detach", lambda *_, **__: None)
    with tracking.posting(good):
        pass
    assert misnamed in capsys.readouterr().err

    record.path_of(altered).write_text(sound)
    cli("delete", misnamed)
    assert cli("sync")[0] == 0 and tracked(database) == [altered, good] and not tracking.unsent()


def test_a_refusal_that_quotes_the_credentials_is_kept_without_them(own_home, posted, cli, monkeypatch):
    class Gateway(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.end_headers()
            self.wfile.write(f"No entry for {self.headers['Authorization']} (hunter2)".encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://analyst:hunter2@127.0.0.1:{gateway.server_port}")
        run_id = posted()
        status, _, said = cli("sync")
        gateway.shutdown()
    assert status and run_id in said and "403" in said and "No entry for *** (***)" in said
    assert "hunter2" not in said + status + (tracking.outbox() / f"{run_id}.unsent").read_text()


def test_without_locks_the_database_is_on_the_hosts_own_disk(template, no_locks, own_home, posted):
    database = mlflow_database.embedded_database()
    assert database.is_relative_to(os.environ["NEYMAN_LOCAL_DISK"])
    shutil.copytree(template, database.parent, dirs_exist_ok=True)
    run_id = posted()
    assert tracking.sync() == 1 and tracked(database) == [run_id]
