"""`on_failure`, against a webhook and a mail server that the tests start."""

import email
import email.policy
import os
import signal
import subprocess
import sys
import time

import pytest
from aiosmtpd.controller import Controller
from other_processes import eventually
from sklearn.linear_model import Ridge

import neyman
from neyman.runtime import alerts, server


def test_a_good_run_sends_nothing_and_stores_no_url(analysis, webhook, here, caplog):
    neyman.run(analysis(on_failure=webhook.url, out="out", history="history"), inline=True)
    written = [path for folder in ("home", "out", "history") for path in (here / folder).rglob("*") if path.is_file()]
    assert not webhook.alerts and not any(b"hush" in path.read_bytes() for path in written)
    assert "hush" not in caplog.text


@pytest.mark.parametrize(
    ("keys", "title", "cause"),
    [
        ({"data": "absent.parquet"}, "was refused", "no data file"),
        ({"gates": {"min_rows": 1}, "accept": "always"}, "was refused", "--accept"),
        ({"folds": -1}, "was refused", "folds"),
        ({"outcome": "customer"}, "was refused", "holds labels"),
        ({"data": "postgresql://me:hunter2@/shop"}, "was refused", "query"),
        ({"gates": {"min_rows": 1_000}}, "failed a gate", "400 rows"),
    ],
)
def test_a_failure_sends_one_alert_without_cells_or_secrets(analysis, webhook, confounded, cli, keys, title, cause):
    confounded().assign(customer=[f"Secret {row % 3}" for row in range(400)]).to_parquet("feed.parquet")
    assert cli("run", analysis(on_failure=[webhook.url], **keys), "--inline")[0] in (2, 3)
    (alert,) = webhook.alerts
    assert alert["title"] == f"Neyman: weekly {title}" and cause in alert["message"]
    assert not any(secret in str(alert) for secret in ("Secret", "hunter2", "hush"))
    assert webhook.paths == ["/hooks/hush?token=hush%26"]


def test_a_crash_is_named_by_its_kind_alone(analysis, webhook):
    class Broken(Ridge):
        def fit(self, x, y):
            raise ZeroDivisionError("Secret")

    with pytest.raises(Exception, match="Secret"):
        neyman.run(analysis(on_failure=webhook.url), inline=True, learner=Broken())
    (alert,) = webhook.alerts
    assert "Secret" not in str(alert) and "Run 2" in alert["message"]


def test_a_killed_run_alerts(analysis, webhook, here):
    file = analysis(on_failure="$HOOK", repeats=100, folds=20, learner="boosting")
    command, variables = [sys.executable, "-m", "neyman", "run", file, "--inline"], os.environ | {"HOOK": webhook.url}
    with subprocess.Popen(command, env=variables, start_new_session=True) as process:
        while not list(here.glob("home/runs/*")):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    eventually(lambda: webhook.alerts, 60)
    assert [alert["title"] for alert in webhook.alerts] == ["Neyman: weekly crashed"]


def test_mail_is_sent_although_another_target_is_down(analysis, cli, monkeypatch):
    class Inbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    monkeypatch.setattr(alerts, "RETRIES", 0)
    mail = Controller(inbox := Inbox(), hostname="127.0.0.1", port=server.free_port(), server_hostname="localhost")
    mail.start()
    targets = [
        f"http://127.0.0.1:{server.free_port()}/hush",
        f"mailto://127.0.0.1:{mail.port}?from=jobs@example.org&to=team@example.org",
    ]
    try:
        status, _, errors = cli("run", analysis(on_failure=targets, gates={"min_rows": 1_000}), "--inline")
    finally:
        mail.stop()
    assert status == 3 and "target 1 of `on_failure` was not delivered" in errors and "hush" not in errors
    assert [message["Subject"] for message in inbox] == ["Neyman: weekly failed a gate"]


@pytest.mark.parametrize(("target", "cause"), [("$UNSET_HOOK", "UNSET_HOOK is not set"), ("hush@example", "Target 1")])
def test_an_unusable_target_is_refused_at_once(analysis, cli, target, cause):
    status, _, errors = cli("check", analysis(on_failure=target))
    assert status == 2 and cause in errors and "hush" not in errors


def test_slacks_own_urls_are_understood():
    alerts.require_usable(["https://hooks.slack.com/services/T0000/B0000/XXXXXXXXXXXX", "slack://T0000/B0000/XXXX"])
