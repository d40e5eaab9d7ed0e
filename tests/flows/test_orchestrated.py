"""On a real Prefect server and a real MLflow store."""

import json
import sqlite3
import time
from contextlib import closing

import httpx
import pytest
from mlflow import MlflowClient
from prefect import flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter

import neyman
from neyman.runtime import record, server, tracking

KEYS = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2", "x3"], "learner": "linear"}


def history(result, count):
    """The run's flow run and task runs, once the server has recorded `count` finished tasks."""
    flow_run_id = record.read(result.run_id).prefect_flow_run_id
    of_run = FlowRunFilter(id={"any_": [flow_run_id]})
    with neyman.local_server(), get_client(sync_client=True) as client:
        for _ in range(300):
            pages = (client.read_task_runs(flow_run_filter=of_run, offset=offset) for offset in (0, 200))
            tasks = list({task.id: task for page in pages for task in page}.values())  # pages shift as tasks arrive
            if sum(task.state is not None and task.state.is_final() for task in tasks) >= count:
                break
            time.sleep(0.2)
        return client.read_flow_run(flow_run_id), tasks


def tracked(result):
    tracking.sync()
    mlflow = MlflowClient(tracking.destination())
    experiment = [mlflow.get_experiment_by_name(result.name).experiment_id]
    (parent,) = mlflow.search_runs(experiment, f"tags.`neyman.run_id` = '{result.run_id}'")
    return mlflow, parent, mlflow.search_runs(experiment, f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")


@pytest.mark.parametrize("method", ["plr", "ate", "att"])
def test_orchestrated_and_inline_runs_give_identical_numbers(confounded, method):
    keys = KEYS | {"method": method, "learner": "boosting", "cache": False, "folds": 2}
    orchestrated, inline = (neyman.estimate(confounded(), inline=inline, **keys) for inline in (False, True))
    assert orchestrated.findings.effects == inline.findings.effects
    assert orchestrated.predictions.equals(inline.predictions)


def test_prefect_shows_each_task_by_name_with_its_dependencies(confounded):
    neyman.estimate(confounded(seed=1), inline=True, **KEYS)
    result = neyman.estimate(confounded(seed=1).assign(y=lambda frame: 2 * frame.y), tags={"team": "pay"}, **KEYS)
    flow_run, tasks = history(result, 19)
    by_name, names = {task.name: task for task in tasks}, {task.id: task.name for task in tasks}

    def upstream(name):
        return {names[source.id] for sources in by_name[name].task_inputs.values() for source in sources}

    fits = {f"fit {nuisance}, fold {fold}" for nuisance in ("outcome", "treatment") for fold in range(1, 6)}
    steps = {"load data", "check data", "split folds", "residualize", "estimate score", "bootstrap", "report"}
    assert fits | steps <= by_name.keys()
    assert upstream("fit outcome, fold 3") == {"load data", "split folds"}
    assert fits <= upstream("residualize")
    assert "residualize" in upstream("estimate score") and upstream("bootstrap") == {"estimate score"}
    assert "bootstrap" in upstream("report")
    assert [by_name[f"fit {name}, fold 1"].state.name for name in ("outcome", "treatment")] == ["Completed", "Cached"]
    assert flow_run.state.is_completed() and "team:pay" in flow_run.tags
    with neyman.local_server(), get_client(sync_client=True) as client:
        (summary,) = client.read_artifacts(flow_run_filter=FlowRunFilter(id={"any_": [flow_run.id]}))
    assert result.to_markdown() in summary.data


def test_every_one_of_200_tasks_is_in_prefects_history_after_the_process_ends(confounded, shell, tmp_path):
    confounded().to_parquet(tmp_path / "data.parquet")
    flags = ["--outcome", "y", "--treatment", "d", "--controls", "x1", "x2"]
    flags += ["--learner", "ols", "--repeats", "5", "--set", "grid={seed: [0, 1, 2, 3]}", "--json"]
    done = shell(
        "run", "--data", tmp_path / "data.parquet", *flags, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{server.free_port()}"
    )
    _, tasks = history(record.read(json.loads(done.stdout)["run_id"]), 231)
    assert sum(task.name.startswith("fit ") and task.state_type == "COMPLETED" for task in tasks) == 200


@pytest.mark.parametrize(
    ("keys", "fits"),
    [
        ({"repeats": 8}, 80),
        ({"grid": {"seed": list(range(14))}}, 140),
        ({"method": "did", "treatment": "first", "unit": "unit", "time": "period", "folds": 2}, 48),
    ],
)
def test_many_small_fits_share_tasks_and_are_each_cached_and_recorded(confounded, monkeypatch, keys, fits):
    monkeypatch.setattr(tracking, "post", lambda run_id: None)  # the record is what MLflow's runs are made from
    frame = confounded(1_200, seed=fits).assign(unit=lambda f: f.index // 6, period=lambda f: f.index % 6 + 1)
    frame["first"] = (frame.unit % 5).map({0: 0, 1: 3, 2: 4, 3: 5, 4: 6})
    told = []
    result = neyman.estimate(frame, progress=lambda *said: told.append(said), **KEYS | keys)
    again = neyman.estimate(frame, inline=True, **KEYS | keys)
    assert (result.fits, again.fits) == ({"computed": fits, "cached": 0}, {"computed": 0, "cached": fits})
    assert result.findings.effects == neyman.estimate(frame, inline=True, cache=False, **KEYS | keys).findings.effects
    longest = max(total for _, _, total in told)
    assert [done for _, done, total in told if total == longest] == list(range(longest + 1))
    for _ in range(300):
        _, tasks = history(result, 1)
        if any(task.name == "report" for task in tasks):
            break
        time.sleep(0.2)
    assert 5 < len(tasks) < fits / 2


def test_mlflow_gets_a_parent_run_and_a_child_for_each_fit(confounded):
    odd = "pay (€) [net], %=x/../y"
    frame = confounded(seed=2).rename(columns={"d": odd})
    result = neyman.estimate(frame, name="tracked", tags={"owner (team)": "pay"}, **KEYS | {"treatment": odd})
    mlflow, parent, children = tracked(result)
    saved = record.read(result.run_id)
    assert parent.info.status == "FINISHED"
    assert parent.data.metrics["estimate"] == result.effects.estimate[0]
    assert parent.data.params["learner.outcome.kind"] == "linear" and "version.numpy" in parent.data.params
    assert parent.data.tags["prefect.flow_run_id"] == saved.prefect_flow_run_id
    assert parent.inputs.dataset_inputs[0].dataset.digest == saved.data.fingerprint
    assert {"result.json", "report.html"} <= {file.path for file in mlflow.list_artifacts(parent.info.run_id)}
    assert len(children) == 10
    assert all({"loss.linear", "seconds", "cache_hit"} == child.data.metrics.keys() for child in children)

    mlflow.update_run(parent.info.run_id, status="RUNNING")  # as if the writer had been killed near its end
    (tracking.outbox() / f"{result.run_id}.unsent").touch()
    _, again, children = tracked(result)
    assert (again.info.run_id, again.info.status, len(children)) == (parent.info.run_id, "FINISHED", 10)


def test_a_user_can_call_a_flow_or_estimate_from_their_own_flow(confounded, tmp_path):
    from neyman.flows import ate

    confounded().to_parquet(tmp_path / "data.parquet")

    @flow
    def nightly():
        return ate({"data": str(tmp_path / "data.parquet"), **KEYS}), neyman.estimate(
            confounded(), method="ate", **KEYS
        )

    with neyman.local_server():
        called, estimated = nightly()
    assert called.findings.effects == estimated.findings.effects
    assert all(history(result, 1)[0].parent_task_run_id for result in (called, estimated))


@pytest.mark.parametrize(
    ("keys", "said"), [({"data": ["a.csv"]}, "data: Input should be"), ({"clip": 0.1}, "`clip` does not apply to plr")]
)
def test_a_flow_refuses_a_wrong_spec(keys, said):
    from neyman.flows import plr

    with neyman.local_server(), pytest.raises(neyman.InputError, match=said):
        plr(KEYS | keys)


def test_no_cell_reaches_prefect_or_mlflow_even_after_a_refusal(confounded, home, tmp_path):
    from neyman.flows import plr

    frame = confounded().assign(town=lambda frame: [f"Secretville{j % 40}" for j in frame.index])
    frame.loc[3, "y"] = 7.123456789
    dirty = frame.assign(x1=frame.x1.astype(str).mask(frame.index == 5, "Secretcell"))
    dirty.to_csv(tmp_path / "dirty.csv")
    good = neyman.estimate(frame, cluster="town", **KEYS)
    neyman.estimate(frame, **KEYS | {"method": "ate", "controls": ["x1", "town"]})
    with pytest.raises(neyman.InputError, match="Secretcell"):
        neyman.estimate(dirty, **KEYS)

    @flow
    def nightly(directly):
        plr({"data": str(tmp_path / "dirty.csv"), **KEYS}) if directly else neyman.estimate(dirty, **KEYS)

    for directly in (True, False):
        with neyman.local_server(), pytest.raises(neyman.InputError, match="'x1' holds numbers"):
            nightly(directly)
    history(neyman.estimate(frame, **KEYS), 19)
    tracked(good)
    stored = "".join(file.read_text(errors="ignore") for file in (home / "mlflow-artifacts").rglob("*.*"))
    for database in (home / "server" / "prefect.db", home / "mlflow.db"):
        with closing(sqlite3.connect(database)) as connection:
            dump = "\n".join(connection.iterdump())
        assert "holds numbers" in dump
        stored += dump
    assert "Secret" not in stored and "7.1234567" not in stored


def test_the_server_is_on_loopback_and_needs_its_password():
    with server.running() as local, httpx.Client(trust_env=False) as client:
        url = f"{local.url}/api/flows/count"
        assert local.url.startswith("http://127.0.0.1:")
        assert client.post(url).status_code == 401
        assert client.post(url, auth=tuple(local.login.split(":"))).status_code == 200
        settings = client.get(f"{local.url}/api/admin/settings", auth=tuple(local.login.split(":"))).json()
    assert settings["server"]["analytics_enabled"] is False


def test_the_server_restarts_on_demand_and_ends_when_idle(capsys, monkeypatch):
    with server.running():
        pass
    assert server.stop() and not server.stop()
    capsys.readouterr()
    monkeypatch.setenv("NEYMAN_IDLE_MINUTES", "0.005")
    with server.running() as local:
        time.sleep(1.5)
        assert server.answers(local.port)
    assert capsys.readouterr().err.count("\n") == 1
    for _ in range(300):
        if not server.answers(local.port):
            break
        time.sleep(0.1)
    assert not server.answers(local.port)
    server.stop()
