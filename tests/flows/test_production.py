"""Schedules, a team's servers and a cluster: real ones, on loopback."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from mlflow import MlflowClient
from other_processes import background, eventually
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from sklearn.linear_model import Ridge

import neyman
from neyman.runtime import history, mlflow_outbox, record, server, tracking

KEYS = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2", "x3"], "learner": "linear", "folds": 2}


def runs_of(name):
    return [one for one in history.readable() if one.name == name]


def prefect_states(run_id):
    tagged = FlowRunFilter(tags={"all_": [f"neyman.run_id:{run_id}"]})
    with neyman.local_server(), get_client(sync_client=True) as client:
        runs = [*client.read_flow_runs(flow_run_filter=tagged), *client.read_task_runs(flow_run_filter=tagged)]
    return [run.state_type.value for run in runs if run.state_type]


def test_a_schedule_fires_twice_on_fresh_data_and_both_runs_rerun_identically(confounded, cli, tmp_path):
    (tmp_path / "nightly.yaml").write_text(json.dumps(KEYS | {"data": "{date:%Y}.parquet", "out": "out"}))
    data = tmp_path / f"{datetime.now(UTC):%Y}.parquet"
    confounded(300).to_parquet(data)
    assert cli("schedule", tmp_path / "nightly.yaml", "--cron", "61 * * * *")[0] == 2
    assert cli("schedule", tmp_path / "nightly.yaml", "--interval", "10s")[0] == 0
    assert "Nothing is serving nightly" in cli("schedule", "list")[1]

    def finished(rows):
        return next((one for one in runs_of("nightly") if one.status == "finished" and one.data.rows == rows), None)

    with background("neyman", "serve"):
        first = eventually(lambda: finished(300))
        confounded(400).to_parquet(tmp_path / "next.parquet")
        (tmp_path / "next.parquet").replace(data)
        second = eventually(lambda: finished(400))
        eventually(lambda: first.run_id not in tracking.unsent() or mlflow_outbox.rejections())
        assert not mlflow_outbox.rejections()
        assert " served " in (listed := cli("schedule", "list")[1]) and "not served" not in listed
    assert "not served" in cli("schedule", "list")[1]  # and so not paused
    assert "rows: 300 → 400" in second.result["sections"]["since_last_run"]["text"]
    assert json.loads((tmp_path / "out/result.json").read_text())["n"] == 400
    assert [neyman.rerun(one.run_id).diagnostics["rerun"] for one in (first, second)] == ["identical"] * 2
    cli("schedule", "pause", "nightly")
    assert "paused" in cli("schedule", "list")[1]
    cli("schedule", "resume", "nightly")
    assert "paused" not in (listed := cli("schedule", "list")[1]) and "every 0:00:10 (UTC)" in listed
    cli("schedule", "remove", "nightly")
    assert "Nothing is scheduled" in cli("schedule", "list")[1]


def test_ui_serves_mlflow_until_it_is_stopped():
    with background("neyman", "ui", "--no-browser", stdout=subprocess.PIPE, text=True) as ui, ui.stdout:
        prefect, mlflow, _ = (ui.stdout.readline() for _ in range(3))
        port = urlsplit(mlflow.split()[1]).port
        assert server.current().url in prefect and server.answers(port)
    eventually(lambda: not server.answers(port), 30)


def test_a_failed_gate_fails_the_flow_run(confounded):
    with pytest.raises(neyman.GateError) as failed:
        neyman.estimate(confounded(), gates={"min_rows": 1000}, **KEYS)
    assert prefect_states(failed.value.result.run_id)[0] == "FAILED"


def test_a_killed_run_is_resumed_and_left_running_nowhere(confounded, home, tmp_path):
    confounded(seed=9).to_parquet(tmp_path / "data.parquet")
    keys = KEYS | {"name": "killed", "repeats": 30, "learner": "ols"}
    (tmp_path / "a.yaml").write_text(json.dumps(keys | {"data": "data.parquet"}))
    before = len(list(home.glob("cache/*/[!.]*")))
    with background("neyman", "run", tmp_path / "a.yaml") as process:
        eventually(lambda: len(list(home.glob("cache/*/*"))) > before + 10)
        process.kill()
    (killed,) = runs_of("killed")
    stored = len(list(home.glob("cache/*/[!.]*"))) - before
    resumed = neyman.run(tmp_path / "a.yaml")
    assert resumed.fits == {"computed": 120 - stored, "cached": stored}
    assert resumed.effects.equals(neyman.run(tmp_path / "a.yaml", inline=True, cache=False).effects)
    assert record.read(killed.run_id).status == "crashed"
    states = prefect_states(killed.run_id)
    assert states[0] == "CRASHED" and not {"RUNNING", "PENDING"} & set(states)


def test_records_wait_for_a_teams_server_and_a_teammate_reruns_from_it(confounded, capsys, monkeypatch, tmp_path):
    port = server.free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://analyst:hunter2@127.0.0.1:{port}")
    result = neyman.estimate(confounded(), name="team", **KEYS)
    said = capsys.readouterr().err
    assert "does not answer" in said and tracking.unsent() == [result.run_id]
    store = ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db", "--artifacts-destination", tmp_path / "artifacts"]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with background("mlflow", "server", "--port", port, "--workers", "1", *store, env=quiet, cwd=tmp_path):
        eventually(tracking.reachable)
        tracking.sync()
        mlflow = MlflowClient(tracking.destination())
        runs = mlflow.search_runs([mlflow.get_experiment_by_name("team").experiment_id])
        (parent,) = [run for run in runs if "neyman.run_id" in run.data.tags]
        assert len(runs) == 5
        written = [*result.folder.glob("*.*"), *tracking.outbox().iterdir(), *(tmp_path / "artifacts").rglob("*.*")]
        assert "hunter2" not in said and not any(b"hunter2" in path.read_bytes() for path in written)

        monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "teammate"))
        with pytest.raises(neyman.InputError, match="--data"):
            neyman.rerun(result.run_id, inline=True)
        confounded().to_csv(tmp_path / "copy.csv")
        assert neyman.rerun(parent.info.run_id, tmp_path / "copy.csv", inline=True).diagnostics["rerun"] == "identical"


def test_a_configured_prefect_server_is_used_instead_of_ours(confounded, shell, tmp_path):
    confounded().to_parquet(tmp_path / "data.parquet")
    (tmp_path / "a.yaml").write_text(json.dumps(KEYS | {"data": "data.parquet"}))
    with server.running() as team:
        variables = {"PREFECT_API_URL": f"{team.url}/api", "PREFECT_API_AUTH_STRING": team.login}
        done = shell("run", tmp_path / "a.yaml", "--json", NEYMAN_HOME=str(tmp_path / "other"), **variables)
    assert prefect_states(json.loads(done.stdout)["run_id"])[0] == "COMPLETED"
    assert not (tmp_path / "other/server/server.json").exists()


def test_a_dask_cluster_gives_the_same_numbers_even_if_its_workers_die(confounded, tmp_path):
    class Fatal(Ridge):
        def fit(self, x, y):
            """The first two fits kill their workers, which can leave no copy of the data."""
            for mark in ("died", "died too"):
                with suppress(FileExistsError):
                    (tmp_path / mark).touch(exist_ok=False)
                    (tmp_path / mark).write_text(str(os.getpid()))
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(x, y)

    keys = KEYS | {"folds": 4, "threads": 2, "cache": False}
    on_cluster = neyman.estimate(confounded(), executor="dask", **keys | {"learner": Fatal()})
    assert int((tmp_path / "died").read_text()) != os.getpid()
    assert on_cluster.findings.effects == neyman.estimate(confounded(), **keys | {"learner": Ridge()}).findings.effects
