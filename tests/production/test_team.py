"""Two people and a container share a real MLflow server."""

import json
import os

import pytest
from other_processes import background, eventually

import neyman
from neyman.runtime import mlflow_outbox, server, tracking

ROWS = {"max_row_change": 0.2}


@pytest.fixture
def team(here, monkeypatch):
    port = server.free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    store = ["--backend-store-uri", f"sqlite:///{here}/team.db", "--artifacts-destination", "artifacts"]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with background("mlflow", "server", "--port", port, "--workers", 1, *store, env=quiet):
        eventually(tracking.reachable)
        yield


def test_teammates_see_each_others_runs_and_share_a_baseline(team, analysis, new_home, confounded, cli, monkeypatch):
    def run_as(user, **keys):
        """Sent by hand, so that each home needs no Prefect server."""
        new_home()
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
        result = neyman.run("weekly.yaml", inline=True, folds=2, **keys)
        mlflow_outbox.add(result.run_id)
        assert tracking.sync() == 1
        return result.run_id

    analysis(gates=ROWS)
    first, trial = run_as("analyst"), run_as("reviewer", rows="x3 > 0")
    confounded(200).to_parquet("feed.parquet")
    with pytest.raises(neyman.GateError, match="-50.0%"):
        run_as("scheduler")
    listed = json.loads(cli("runs", "weekly", "--json")[1])
    assert [(one["user"], one["status"]) for one in listed] == [
        ("scheduler", "gated"),
        ("reviewer", "finished"),
        ("analyst", "finished"),
    ]
    assert listed[2]["rows"] == 400 and "user      analyst" in cli("show", first[-6:])[1]
    assert f"From {first} (by analyst) to {trial} (by reviewer)" in cli("compare", first, trial)[1]
    trend = json.loads(cli("trend", "weekly", "--json")[1])
    assert [(one["run_id"], one["series"]) for one in trend] == [(first, 1), (trial, 2)]


def test_a_gate_fails_if_its_only_baseline_may_be_on_a_server_that_is_down(analysis, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.free_port()}")
    with pytest.raises(neyman.GateError, match="cannot be judged.*does not answer"):
        neyman.run(analysis(gates=ROWS), inline=True)
    neyman.run(analysis(gates=ROWS, history="history"), inline=True)
    status, output, errors = cli("runs")
    assert status == 0 and "gated" in output and "does not answer" in errors
