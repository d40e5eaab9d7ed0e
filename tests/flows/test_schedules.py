"""Schedules on a real Prefect server: their names, their pool, and the rule for missed runs."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from other_processes import background, eventually
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.states import Running, Scheduled
from prefect.workers.process import ProcessWorker

from neyman.runtime import backlog, deployments, missed, pools, server, timetable

KEYS = {"outcome": "y", "treatment": "d", "controls": ["x1", "x2", "x3"], "learner": "linear", "folds": 2}
NOON = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
DAILY = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
"""It is not due while these tests run."""


@pytest.fixture
def client():
    with deployments.connection() as client:
        yield client
        for one in deployments.every(client):
            client.delete_deployment(one.id)


@pytest.fixture
def schedule(cli, confounded, tmp_path):
    """Schedules an analysis every day, and returns the command's status, output and errors."""
    confounded().to_parquet(tmp_path / "data.parquet")

    def add(*flags, **keys):
        (tmp_path / "daily.yaml").write_text(json.dumps(KEYS | {"data": "data.parquet"} | keys))
        return cli("schedule", tmp_path / "daily.yaml", "--cron", DAILY, *flags)

    return add


@pytest.fixture
def webhook():
    """Its URL, and the alerts that it has received."""
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as listener:
        Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/hunter2", received
        listener.shutdown()


def waiting(client, deployment, until):
    due = {"state": deployments.in_state("SCHEDULED"), "expected_start_time": {"before_": until}}
    return list(map(backlog.due_time, deployments.runs(client, deployment, **due)))


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def test_any_name_can_be_scheduled_replaced_paused_and_removed(client, schedule, cli):
    names = ["R&D/50% <a>", "R/D&50% <a>", "why? #1", "..", "job.py"]
    for name in [*names, names[0]]:
        assert schedule(name=name)[0] == 0
    assert sorted(map(deployments.title, deployments.every(client))) == sorted(names)
    assert cli("schedule", "pause", names[0])[0] == 0
    assert [deployments.title(one) for one in deployments.every(client) if deployments.is_paused(one)] == names[:1]
    assert [cli("schedule", "remove", name)[0] for name in names] == [0] * 5
    assert "no work pool 'a/b?'" in schedule("--pool", "a/b?")[2]


def test_secrets_and_one_off_keys_never_reach_prefect(client, schedule, monkeypatch, webhook):
    assert "`$NAME`" in schedule("--pool", "team", on_failure=[webhook[0]])[2]
    for key in ("out", "history"):
        assert f"{key}: Prefect stores" in schedule("--set", f"{key}=sftp://me:hunter2@127.0.0.1/latest")[2]
    assert "accept: It is for one run" in schedule("--set", "accept=known", gates={"min_rows": 1})[2]
    assert schedule("--out", "memory://bucket/{date}", on_failure=[webhook[0]])[0] == 0
    (stored,) = deployments.every(client)
    assert deployments.spec_of(stored)["out"] == "memory://bucket/{date}"
    assert "hunter2" not in stored.model_dump_json()
    monkeypatch.setenv("NEYMAN_CACHE", "sftp://me:hunter2@127.0.0.1/cache")
    assert "NEYMAN_CACHE: Prefect stores" in schedule()[2]


@pytest.mark.parametrize("on_a_teams_server", [False, True])
def test_a_home_finds_its_pool_again(client, schedule, monkeypatch, tmp_path, home, on_a_teams_server):
    schedule(name="of the first home")
    if on_a_teams_server:  # to another home, that is what this home's server is
        monkeypatch.setenv("NEYMAN_HOME", str(home := tmp_path / "other"))
        schedule(name="of the second home")
    pool, path = pools.own(client), home / "serve/pool"
    assert len(deployments.every(client, pool)) == 1
    for damage in (path.unlink, lambda: path.write_text(""), lambda: path.write_bytes(b"\xff\x00")):
        damage()
        assert pools.own(client) == pool == path.read_text()
    if on_a_teams_server:
        client.delete_deployment(deployments.every(client, pool)[0].id)
        client.delete_work_pool(pool)


def test_dated_runs_are_caught_up_to_the_limit_and_the_rest_are_reported_once(client, schedule, cli, webhook):
    url, alerts = webhook
    schedule(data="{date}.parquet", on_failure=[url])
    deployment, now = deployments.named(client, "daily"), in_days(40)
    made_by_prefect = eventually(lambda: waiting(client, deployment, now))
    skipped, late = missed.review(client, deployment, now=now)
    assert f"Skipped 9 runs due from {made_by_prefect[0]:%Y-%m-%d}" in skipped and "still to run: 31 runs" in late
    assert waiting(client, deployment, now) == [made_by_prefect[0] + timedelta(days=day) for day in range(9, 40)]
    assert missed.review(client, deployment, now=now + timedelta(minutes=1)) == []
    (alert,) = alerts
    assert "daily missed a run" in alert["title"] and "Skipped 9 runs" in alert["message"]
    assert skipped in cli("schedule", "list")[1]


def test_of_undated_runs_only_the_newest_runs_beside_one_asked_for_by_hand(client, schedule):
    schedule()
    deployment, now = deployments.named(client, "daily"), in_days(10)
    by_hand = backlog.due_time(client.create_flow_run_from_deployment(deployment.id))
    assert "Skipped 9 runs" in missed.review(client, deployment, now=now)[0]
    first, newest = waiting(client, deployment, now)
    assert first == by_hand and now - newest < timedelta(days=1)


def test_time_while_paused_is_not_missed(client, schedule, cli, tmp_path):
    schedule()
    assert cli("schedule", tmp_path / "daily.yaml", "--cron", "* * * * * *")[0] == 0
    cli("schedule", "pause", "daily")
    time.sleep(1.5)
    paused = deployments.named(client, "daily")
    assert missed.review(client, paused) == []
    resumed = datetime.now(UTC)
    cli("schedule", "resume", "daily")
    owed = backlog.read(client, deployments.named(client, "daily"), paused.updated, resumed + timedelta(seconds=5))
    assert owed.times and min(owed.times) >= resumed


def test_runs_that_do_the_same_work_run_once_and_none_is_added_behind_a_newer_one():
    hours = [NOON + timedelta(hours=hours) for hours in (0, 1, 24, 25, 48)]
    keys = KEYS | {"timezone": "UTC", "data": "{date}.csv"}
    assert backlog.Backlog({}, hours, None).still_to_run(keys) == [hours[1], hours[3], hours[4]]
    assert backlog.Backlog({}, hours, None).still_to_run(keys | {"data": "{date:%d%H}.csv"}) == hours
    assert backlog.Backlog({}, hours, NOON + timedelta(hours=30)).still_to_run(keys) == hours[4:]


def test_due_times_follow_summer_time_and_go_beyond_prefects_page():
    start = datetime(2026, 3, 28, tzinfo=UTC)
    mornings = CronSchedule(cron="0 6 * * *", timezone="Europe/Berlin")
    assert [time.hour for time in timetable.due_times(mornings, start, start + timedelta(days=2))] == [5, 4]
    minutes = IntervalSchedule(interval=timedelta(minutes=1), anchor_date=start)
    assert len(timetable.due_times(minutes, start, start + timedelta(days=2))) == 2 * 24 * 60


@pytest.mark.parametrize(("then", "status"), [("assert stop.is_set()", 0), ("time.sleep(60)", 1)])
def test_a_signal_that_lands_in_a_finaliser_still_stops_the_process(then, status):
    """Python drops an exception that is raised there."""
    script = f"""
import os, signal, time
from neyman.runtime import stopping
class Garbage:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.01)
with stopping.on_signal(patience=0.5) as stop:
    Garbage()
    {then}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=30)
    assert done.returncode == status and ("by force" in done.stderr) == bool(status)


def test_serve_reports_runs_that_never_start_and_puts_back_the_one_it_interrupts(client, schedule, webhook):
    url, alerts = webhook
    schedule(on_failure=[url])
    deployment = deployments.named(client, "daily")
    abandoned, killed, interrupted = (client.create_flow_run_from_deployment(deployment.id) for _ in range(3))
    client.set_flow_run_state(abandoned.id, Running(), force=True)

    def process_of(run):
        return int(eventually(lambda: client.read_flow_run(run.id).infrastructure_pid))

    with background("neyman", "serve", stdout=subprocess.PIPE, text=True) as serving:
        os.kill(process_of(killed), signal.SIGKILL)
        process = process_of(interrupted)
        eventually(lambda: len(alerts) == 2)
    with serving.stdout:
        said = serving.stdout.read()
    assert serving.returncode == 0 and said.count("daily: Never started") == 2 == len(alerts)
    assert "was killed" in alerts[0]["message"] and "-9" in alerts[1]["message"]
    assert client.read_flow_run(interrupted.id).state.is_scheduled()
    assert client.read_deployment(deployment.id).global_concurrency_limit.active_slots == 0
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_a_pools_worker_with_another_home_runs_the_day_that_was_due_in_the_clients_cache(
    client, schedule, monkeypatch, tmp_path
):
    template = ProcessWorker.get_default_base_job_template()
    client.create_work_pool(WorkPoolCreate(name="team", type="process", base_job_template=template))
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as chosen:
        chosen.setenv("NEYMAN_CACHE", "shared")
        assert schedule("--pool", "team", "--out", "out/{date}", name="R&D/50%")[0] == 0
    due = Scheduled(scheduled_time=datetime(2026, 2, 3, 4, tzinfo=UTC))
    run = client.create_flow_run_from_deployment(deployments.named(client, "R&D/50%").id, state=due)
    team = server.current()
    variables = {"PREFECT_API_URL": f"{team.url}/api", "PREFECT_API_AUTH_STRING": team.login}
    variables["NEYMAN_HOME"] = str(tmp_path / "worker")
    with background("prefect", "worker", "start", "--pool", "team", "--run-once", env=os.environ | variables) as worker:
        worker.wait(240)
    assert client.read_flow_run(run.id).state.is_completed()
    assert json.loads(Path("out/2026-02-03/result.json").read_text())["name"] == "R&D/50%"
    assert len(list(Path("shared").glob("*/*"))) == 4 and not list(Path("worker").glob("cache/*"))
