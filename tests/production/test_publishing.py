"""`out` and `history`, on a disk and on a real S3 server."""

import hashlib
import json
import socket
import subprocess
import sys
import time

import fsspec
import numpy as np
import pandas as pd
import pytest

import neyman
from neyman.runtime import places

KILLED_AT_A_WRITE = """
import os, signal, sys, threading
import neyman
from neyman.runtime.places import Place

write = Place.write

def dying(place, name, content):
    write(place, name, content)
    if place.url.endswith("/out") and name == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)

Place.write = dying
neyman.run("weekly.yaml", inline=True, method="causal_forest", trees=16)
"""


def contents(url):
    files, root = fsspec.url_to_fs(url)
    files.invalidate_cache()
    return {path.removeprefix(f"{root}/"): files.cat_file(path) for path in files.find(root)}


def whole(found):
    """The result, if the files beside it are those that it lists."""
    result = json.loads(found["result.json"])
    sums = {name: hashlib.sha256(found.get(name, b"")).hexdigest() for name in result["files"]}
    return result if sums == result["files"] else None


def put(url, content):
    with fsspec.open(url, "wb") as stream:
        stream.write(content)


def test_out_holds_one_run_and_keeps_what_is_not_ours(analysis, storage, new_home, here):
    file = analysis(out=f"{storage}/out")
    neyman.run(file, inline=True, method="causal_forest", trees=16)
    assert {"cate.parquet", "forest.npz"} < contents(f"{storage}/out").keys()
    theirs = {"notes.txt": b"mine", "replications.parquet": b"mine too", "older/report.html": b"and mine"}
    for name, content in theirs.items():
        put(f"{storage}/out/{name}", content)
    new_home()
    second = neyman.run(file, inline=True)
    found = contents(f"{storage}/out")
    assert whole(found) == second.to_dict()
    assert found.keys() == {"result.json", "report.html", "predictions.parquet", "influence.parquet", *theirs}
    assert theirs.items() < found.items() and not list(here.glob("*:*"))


def test_files_that_the_first_release_left_in_out_are_replaced(analysis, here):
    (here / "out").mkdir()
    (here / "out/result.json").write_text('{"format": 1, "run_id": "20260101-000000-000abcdef"}')
    (here / "out/cate.parquet").touch()
    neyman.run(analysis(out="out"), inline=True)
    assert not (here / "out/cate.parquet").exists()


def test_another_programs_result_is_not_overwritten(analysis, here):
    (here / "result.json").write_text('{"accuracy": 0.9}')
    with pytest.raises(neyman.InputError, match="did not write"):
        neyman.run(analysis(out="."), inline=True)


def test_a_file_of_the_users_with_one_of_our_names_is_set_aside(analysis, storage):
    put(f"{storage}/report.html", b"mine")
    neyman.run(analysis(out=storage), inline=True, method="causal_forest", trees=16)
    fsspec.url_to_fs(storage)[0].rm(f"{storage}/result.json")  # as a program that takes each result away would
    neyman.run(analysis(out=storage), inline=True)
    found = contents(storage)
    assert found.pop("report.html.yours") == b"mine" and found.keys() == {"result.json", *whole(found)["files"]}


def test_a_file_that_was_set_aside_before_costs_no_other(analysis, storage):
    theirs = {"report.html": b"new", "report.html.yours": b"old"}
    for name, content in theirs.items():
        put(f"{storage}/{name}", content)
    neyman.run(analysis(out=storage), inline=True)
    found = contents(storage)
    assert (found["report.html.yours"], found["report.html.yours.yours"]) == (b"old", b"new")


def test_making_up_for_an_earlier_day_leaves_out_as_it_is(analysis, here):
    file = analysis(out="out", rows="{date} > '2000-01-01'")
    runs = [neyman.run(file, inline=True, date=day) for day in ("2999-01-01", "2026-01-12", "2026-01-05")]
    assert whole(contents("out"))["run_id"] == runs[1].run_id and "2026-01-12" in runs[2].warnings[0]
    assert (runs[2].folder / "result.json").read_bytes() != (here / "out/result.json").read_bytes()


def test_a_server_that_never_answers_fails_the_run(analysis, bucket, minio, monkeypatch):
    monkeypatch.setattr(places, "ANSWER_SECONDS", 0.2)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"http://127.0.0.1:{mute.getsockname()[1]}"
        monkeypatch.setitem(fsspec.config.conf, "s3", minio | {"endpoint_url": address})
        with pytest.raises(OSError, match="Cannot reach"):
            neyman.run(analysis(out=bucket), inline=True)


def test_a_name_in_out_cannot_lead_outside_it(analysis, here):
    (here / "out").mkdir()
    (here / "out/result.json").write_text('{"run_id": "x", "files": {"../feed.parquet": ""}}')
    neyman.run(analysis(out="out"), inline=True)
    assert (here / "feed.parquet").exists()


@pytest.mark.parametrize("key", ["out", "history"])
def test_no_bucket_is_created(analysis, bucket, cli, key):
    status, _, errors = cli("run", analysis(**{key: "s3://absent/folder"}), "--inline")
    assert status == 2 and "does not exist" in errors
    assert "absent" not in fsspec.filesystem("s3").ls("", refresh=True)


def test_the_cache_creates_no_bucket(analysis, bucket, monkeypatch):
    monkeypatch.setenv("NEYMAN_CACHE", "s3://absent/cache")
    neyman.run(analysis(), inline=True)
    assert "absent" not in fsspec.filesystem("s3").ls("", refresh=True)
    monkeypatch.setenv("NEYMAN_CACHE", f"{bucket}/cache")
    assert [neyman.run(analysis(), inline=True).fits["cached"] for _ in range(2)] == [0, 10]


def test_wrong_credentials_are_refused_before_the_run(analysis, bucket, minio, cli, monkeypatch, here):
    monkeypatch.setitem(fsspec.config.conf, "s3", minio | {"secret": "hunter2-hunter2"})
    status, _, errors = cli("run", analysis(history=bucket), "--inline")
    assert status == 2 and "denied" in errors and "hunter2" not in errors and not list(here.glob("home/runs/*"))


@pytest.mark.parametrize("url", ["https://example.invalid/out", "nonesuch://a/b"])
def test_a_url_that_is_no_folder_is_refused(analysis, url):
    with pytest.raises(neyman.InputError, match=url.partition(":")[0]):
        neyman.run(analysis(out=url), inline=True)


@pytest.mark.parametrize("keys", [{"snapshot": False}, {"snapshot_days": 1e-5}])
def test_history_keeps_rows_only_as_the_spec_says(analysis, storage, new_home, cli, keys):
    first = neyman.run(analysis(history=storage, **keys), inline=True)
    if "snapshot_days" in keys:
        assert any(name.endswith(".arrow") for name in contents(storage))
        time.sleep(1.5)
        neyman.run(analysis(history=storage, snapshot=False), inline=True)
    else:
        assert not any(name.endswith(".parquet") for name in contents(storage))
    assert not any(name.endswith(".arrow") for name in contents(storage))
    new_home()
    assert "--data" in cli("rerun", first.run_id, "--history", storage, "--inline")[2]
    assert cli("rerun", first.run_id, "--history", storage, "--inline", "--data", "feed.parquet")[0] == 0


def test_a_run_deleted_from_history_is_no_baseline(analysis, storage, new_home, cli):
    file = analysis(history=storage)
    first, second = (neyman.run(file, inline=True) for _ in range(2))
    new_home()
    assert "Deleted 1 run" in cli("delete", second.run_id, "--history", file)[1]
    assert not any(second.run_id in name for name in contents(storage))
    assert first.run_id in neyman.run(file, inline=True).findings.sections["since_last_run"].text


@pytest.mark.parametrize("next_passes", [True, False])
def test_the_next_run_mends_out_after_a_kill(analysis, storage, new_home, next_passes):
    file = analysis(out=f"{storage}/out", history=f"{storage}/history")
    good = neyman.run(file, inline=True)
    before = contents(f"{storage}/out")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_WRITE, "report.html"]).returncode == -9
    assert whole(contents(f"{storage}/out")) is None
    assert whole(contents(f"{storage}/history/runs/{good.run_id}")) == good.to_dict()
    new_home()
    if next_passes:
        last = neyman.run(file, inline=True)
        assert whole(after := contents(f"{storage}/out")) == last.to_dict() and after.keys() == before.keys()
    else:
        with pytest.raises(neyman.GateError):
            neyman.run(file, inline=True, gates={"min_rows": 1_000})
        assert contents(f"{storage}/out") == before


def test_twelve_weeks_in_new_homes(analysis, bucket, webhook, new_home, cli, confounded, here):
    """The feed stalls in the fifth week. In the ninth it comes with the treatment's coding reversed."""
    days = pd.date_range("2026-01-05", periods=16 * 7)
    feed = confounded(30 * len(days)).assign(day=np.repeat(days, 30))
    gates = {"new_data": True, "same_sign": True, "max_row_change": 0.3}
    places = {"out": f"{bucket}/latest", "history": f"{bucket}/history"}
    file = analysis(rows="day > {date} - 28", gates=gates, on_failure=[webhook.url], **places)
    failed, good = {}, []
    for week, due in enumerate(days[34::7], start=1):
        arrived = feed[feed.day <= due]
        if week != 5:
            (arrived.assign(d=1 - arrived.d) if week == 9 else arrived).to_parquet("feed.parquet")
        new_home()
        status, output, errors = cli("run", file, "--date", f"{due:%Y-%m-%d}", "--inline", "--json")
        if status:
            failed[week] = (status, errors.partition("Gate failed: ")[2].split()[0])
        else:
            good.append(json.loads(output))
        assert whole(contents(places["out"])) == good[-1]
    assert failed == {5: (3, "new_data"), 9: (3, "same_sign")}
    assert [alert["message"].split()[2] for alert in webhook.alerts] == ["new_data", "same_sign"]

    (here / "feed.parquet").unlink()
    new_home()
    trend = json.loads(cli("trend", "weekly", "--json")[1])
    assert [(one["run_id"], one["estimate"]) for one in trend] == [
        (one["run_id"], one["effects"][0]["estimate"]) for one in good
    ]
    assert len(trend) == 10 == len(good[-1]["sections"]["trend"]["table"])
    assert ">2026-04-26<" in contents(places["out"])["report.html"].decode()
    listed = json.loads(cli("runs", "--history", places["history"], "--json")[1])
    assert [one["status"] for one in listed].count("gated") == 2 and len(listed) == 12
    for one in listed:
        new_home()
        assert "Identical" in cli("rerun", one["run_id"], "--history", places["history"], "--inline")[1]
