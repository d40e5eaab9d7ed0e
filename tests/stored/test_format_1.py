"""What Neyman 0.1.0 stored opens whole: runs, archives, forests and schedules. `make_format_1.py` made them."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate

import neyman

STORED = Path(__file__).with_name("format_1")
IDS = json.loads((STORED / "run_ids.json").read_text())
LINEAR = ["plr", "ate", "selection", "mixed_grid", "idle_grid", "did"]
"""The finished analyses whose numbers another processor can change by rounding alone."""
ANALYSES = [*LINEAR, "forest"]
ARCHIVES = ["plr", "selection"]
REPRODUCED = ("identical", "equal")


@pytest.fixture(autouse=True)
def old_home(tmp_path, monkeypatch):
    """A copy of the stored home, used from a copy of the folder that has its analysis files and data."""
    monkeypatch.chdir(shutil.copytree(STORED / "work", tmp_path / "work"))
    monkeypatch.setenv("NEYMAN_HOME", str(home := shutil.copytree(STORED / "home", tmp_path / "home")))
    return home


@pytest.fixture
def empty_home(old_home):
    shutil.rmtree(old_home)


@pytest.fixture
def printed(cli):
    """The output of a command that must succeed."""

    def run(*words):
        status, output, errors = cli(*words)
        assert status == 0, errors
        return output

    return run


@pytest.fixture
def parsed(printed):
    return lambda *words: json.loads(printed(*words, "--json"))


def folder_of(name):
    return STORED / "home/runs" / IDS[name]


def record_of(name):
    return json.loads((folder_of(name) / "record.json").read_text())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def within(found, stored):
    """`found` without the keys that `stored` lacks, at any depth: a later format may add some, but lose none."""
    if isinstance(found, dict) and isinstance(stored, dict):
        return {key: within(found[key], value) for key, value in stored.items() if key in found}
    if isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        return [within(*pair) for pair in zip(found, stored, strict=True)]
    return found


def numbers(effects):
    return {(one["name"], key): one[key] for one in effects for key in ("estimate", "se", "ci_low", "ci_high")}


def assert_repeats(result, name):
    stored = record_of(name)["result"]
    assert (result["estimand"], result["n"]) == (stored["estimand"], stored["n"])
    assert numbers(result["effects"]) == pytest.approx(numbers(stored["effects"]), abs=1e-6)


def assert_same_analysis(compared):
    assert not {"spec", "data"} & compared["differences"].keys(), compared["differences"]


def unzipped(archive):
    with ZipFile(archive) as packed:
        packed.extractall("unzipped")
    return Path("unzipped")


def test_runs_lists_them_all(parsed, printed):
    listed = parsed("runs")
    assert [row["run_id"] for row in listed] == sorted(IDS.values(), reverse=True)
    for name, row in zip(reversed(IDS), listed, strict=True):
        record = record_of(name)
        assert [row[key] for key in ("name", "method", "status")] == [
            record[key] for key in ("name", "method", "status")
        ]
        if name in ANALYSES:
            headline = record["result"]["effects"][0]
            assert (row["rows"], row["estimate"], row["se"]) == (
                record["data"]["rows"],
                headline["estimate"],
                headline["se"],
            )
    assert [row["run_id"] for row in parsed("runs", "Weekly survey")] == [IDS["plr"]]
    assert printed("runs").count("finished") == len(IDS) - 1


@pytest.mark.parametrize("name", IDS)
def test_show_gives_the_whole_record(parsed, printed, name):
    record = record_of(name)
    text = printed("show", IDS[name])
    assert all(record[key] in text for key in ("run_id", "name", "status", "error", "seal"))
    del record["format"], record["spec"]
    if record["result"]:
        del record["result"]["format"]
    assert within(parsed("show", IDS[name]), record) == record


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("plr", {"controls": ["x1", "x2", "region"], "folds": 2, "gates": {"same_schema": True, "max_shift": 3}}),
        ("mixed_grid", {"grid": {"method": ["plr", "double_selection"], "learner": ["linear", "lasso"]}}),
        ("did", {"unit": "firm", "time": "year", "origin": {"file": "did.yaml"}}),
        ("forest", {"trees": 16, "modifiers": ["x1", "region"], "register_as": "effects"}),
        ("study", {"designs": [{"design": "cos2", "n": 100, "p": 2}], "replications": 3}),
    ],
)
def test_show_gives_what_was_asked(parsed, name, keys):
    assert within(parsed("show", IDS[name])["spec"], keys) == keys


@pytest.mark.parametrize("name", [*ANALYSES, "study"])
def test_show_prints_every_table(printed, name):
    result = record_of(name)["result"]
    tables = {key: section["table"] for key, section in result["sections"].items()} | {"effects": result["effects"]}
    for key, stored in ((key, pd.DataFrame(rows)) for key, rows in tables.items() if rows):
        show = ("show", IDS[name], "--table", key, "--format")
        floats = stored.select_dtypes(float)
        found = pd.read_csv(io.StringIO(printed(*show, "csv")))
        pd.testing.assert_frame_equal(found[floats.columns], floats, check_dtype=False, rtol=1e-12, obj=key)
        assert printed(*show, "markdown").count("|\n") == len(stored) + 2
        assert printed(*show, "latex").count("\\\\\n") == len(stored) + 1


@pytest.mark.parametrize("file", ["record.json", "result.json", "predictions.parquet"])
def test_an_altered_run_is_still_refused(cli, old_home, file):
    path = old_home / "runs" / IDS["plr"] / file
    path.write_bytes(path.read_bytes().replace(b"outcome", b"Outcome", 1))
    status, _, errors = cli("show", IDS["plr"])
    assert status == 2 and "altered" in errors


@pytest.mark.parametrize("name", ["plr", "did", "forest"])
def test_a_new_run_of_the_same_file_differs_in_neither_spec_nor_data(parsed, name):
    new = parsed("run", f"{name}.yaml", "--inline")
    assert_same_analysis(parsed("compare", IDS[name], new["run_id"]))
    changed = parsed("run", f"{name}.yaml", "--inline", "--set", "level=0.9")
    assert parsed("compare", IDS[name], changed["run_id"])["differences"]["spec"] == ["level: 0.95 → 0.9"]


@pytest.mark.parametrize("name", LINEAR)
def test_a_run_reruns_from_its_snapshot_and_so_does_its_rerun(parsed, name):
    for path in Path().glob("*.csv"):
        path.unlink()
    again = parsed("rerun", IDS[name], "--inline")
    assert again["diagnostics"]["rerun"] in REPRODUCED
    assert_repeats(again, name)
    assert_same_analysis(parsed("compare", IDS[name], again["run_id"]))
    assert neyman.rerun(again["run_id"], inline=True).diagnostics["rerun"] == "identical"


def test_a_forest_reruns_from_its_snapshot_and_so_does_its_rerun(parsed):
    """Rounding can decide a close split, after which a tree grows differently, so the verdict is the processor's.

    The linear fits that centre the forest must agree. The average effects, which the trees touch only through a
    doubly robust score, must stay within a standard error.
    """
    Path("trial.csv").unlink()
    again = neyman.rerun(IDS["forest"], inline=True)
    assert_same_analysis(compared := parsed("compare", IDS["forest"], again.run_id))
    assert [move["shift_in_se"] for move in compared["effects"]] == pytest.approx([0, 0], abs=1)
    stored, found = (pd.read_parquet(place / "predictions.parquet") for place in (folder_of("forest"), again.folder))
    pd.testing.assert_frame_equal(found[stored.columns], stored, atol=1e-6)
    assert neyman.rerun(again.run_id, inline=True).diagnostics["rerun"] == "identical"


@pytest.mark.parametrize(("name", "data"), [("plr", "survey.csv"), ("selection", "trial.csv")])
def test_a_copy_of_the_data_has_the_stored_fingerprint(name, data):
    assert neyman.rerun(IDS[name], data, inline=True).diagnostics["rerun"] in REPRODUCED


@pytest.mark.parametrize(("name", "reason"), [("refused", "refused"), ("study", "neyman simulate")])
def test_what_cannot_be_rerun_says_why(cli, name, reason):
    status, _, errors = cli("rerun", IDS[name], "--inline")
    assert status == 2 and reason in errors


@pytest.mark.parametrize("name", LINEAR)
def test_an_export_of_a_run_reruns_and_runs(parsed, printed, monkeypatch, tmp_path, name):
    printed("export", IDS[name], "--out", "run.zip")
    folder = unzipped("run.zip")
    assert (folder / "report.html").read_bytes() == (folder_of(name) / "report.html").read_bytes()
    new = parsed("run", folder / "analysis.yaml", "--inline")
    compared = parsed("compare", IDS[name], new["run_id"])
    if name == "idle_grid":  # its cells were all the same, so the file has no grid
        assert new["effects"][0]["estimate"] == pytest.approx(compared["effects"][0]["before"])
    elif name == "selection":  # its column of folds, which was never read, is now only kept from the globs
        assert_repeats(new, name)
        assert compared["differences"]["spec"] == ["exclude: [] → ['fold']", "folds: ['fold'] → absent"]
    else:
        assert_repeats(new, name)
        assert_same_analysis(compared)
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "elsewhere"))
    assert parsed("rerun", "run.zip", "--inline")["diagnostics"]["rerun"] in REPRODUCED


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_reruns_and_so_does_its_rerun(empty_home, parsed, name):
    again = parsed("rerun", STORED / f"{name}.zip", "--inline")
    assert again["diagnostics"]["rerun"] in REPRODUCED
    assert_repeats(again, name)
    assert neyman.rerun(again["run_id"], inline=True).diagnostics["rerun"] == "identical"


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archives_analysis_file_runs(empty_home, parsed, name):
    """It lists every key of every method, and in `selection` a learner and folds that are not the defaults."""
    assert_repeats(parsed("run", unzipped(STORED / f"{name}.zip") / "analysis.yaml", "--inline"), name)


def test_gates_pass_against_the_last_good_run(parsed):
    pd.read_csv("survey.csv", sep=";", decimal=",").head(190).to_csv("survey.csv", index=False)
    since = parsed("run", "plr.yaml", "--inline")["sections"]["since_last_run"]
    assert IDS["plr"] in since["text"] and "rows: 200 → 190" in since["text"] and "spec" not in since["text"]
    assert since["table"][0]["before"] == record_of("plr")["result"]["effects"][0]["estimate"]


@pytest.mark.parametrize(
    ("gate", "change"),
    [
        ("max_row_change", lambda feed: feed.head(150)),
        ("same_schema", lambda feed: feed.assign(x2=feed.x2.gt(0).map({True: "high", False: "low"}))),
        ("max_shift", lambda feed: feed.assign(y=feed.y + 2 * feed.d)),
    ],
)
def test_a_changed_feed_fails_against_the_last_good_run(cli, gate, change):
    change(pd.read_csv("survey.csv", sep=";", decimal=",")).to_csv("survey.csv", index=False)
    status, _, errors = cli("run", "plr.yaml", "--inline")
    assert status == 3
    assert [one for one in ("max_row_change", "same_schema", "max_shift") if one in errors] == [gate]


def test_gates_fall_back_on_the_old_run_when_a_newer_is_deleted(parsed, printed):
    printed("delete", parsed("run", "plr.yaml", "--inline")["run_id"])
    assert IDS["plr"] in parsed("run", "plr.yaml", "--inline")["sections"]["since_last_run"]["text"]


def test_delete_keeps_a_shared_snapshot_until_its_last_run_goes(parsed, printed, old_home):
    printed("delete", IDS["ate"], IDS["mixed_grid"])
    assert {row["run_id"] for row in parsed("runs")} == set(IDS.values()) - {IDS["ate"], IDS["mixed_grid"]}
    again = parsed("rerun", IDS["idle_grid"], "--inline")
    assert again["diagnostics"]["rerun"] in REPRODUCED
    printed("delete", again["run_id"], *(IDS[name] for name in IDS.keys() - {"ate", "mixed_grid"}))
    left = [path for part in ("runs", "snapshots", "last-good") for path in contents(old_home / part)]
    assert [path for path in left if not path.name.startswith(".")] == []


def test_opening_changes_no_stored_file(printed, old_home):
    printed("runs")
    for run_id in IDS.values():
        printed("show", run_id)
        printed("compare", run_id, IDS["plr"])
    for name in ANALYSES:
        printed("export", IDS[name])
    for name in LINEAR:
        printed("rerun", IDS[name], "--inline")
    printed("predict", IDS["forest"], "new_rows.csv")
    now = contents(old_home)
    assert [path for path, content in contents(STORED / "home").items() if now.get(path) != content] == []


def assert_predicts_as_stored(found):
    """The leaves hold single-precision numbers, which each processor sums in its own order."""
    stored = pd.read_csv(STORED / "predicted.csv").drop(columns="row")
    pd.testing.assert_frame_equal(found[stored.columns], stored, rtol=1e-4)


@pytest.mark.parametrize(
    "source", [IDS["forest"], folder_of("forest"), folder_of("forest") / "forest.npz"], ids=["id", "folder", "file"]
)
def test_a_saved_forest_predicts_as_it_did(printed, source):
    assert_predicts_as_stored(neyman.load_forest(source).predict(pd.read_csv("new_rows.csv")))
    assert_predicts_as_stored(pd.read_csv(io.StringIO(printed("predict", source, "new_rows.csv"))))


def test_a_registered_forest_predicts_as_it_did(empty_home):
    from mlflow.pyfunc import load_model

    model = load_model(str(shutil.copytree(STORED / "model", "model")))
    assert_predicts_as_stored(model.predict(pd.read_csv("new_rows.csv")))


@pytest.fixture
def prefect(cli):
    """A client of the scratch home's own server."""
    try:
        with neyman.local_server(), get_client(sync_client=True) as client:
            yield client
    finally:
        cli("sync")
        cli("stop")


def test_a_schedule_is_listed_and_served(prefect, parsed, printed):
    """Its spec has a `learner`, which `double_selection` does not read. The home remembers its pool."""
    stored = json.loads((STORED / "schedule.json").read_text())
    keys = stored["deployment"]
    keys["parameters"]["spec"]["data"] = str(Path("trial.csv").absolute())
    keys["schedules"] = [DeploymentScheduleCreate(**one) for one in keys["schedules"]]
    keys["concurrency_limit"] = keys.pop("global_concurrency_limit")["limit"]
    prefect.create_work_pool(WorkPoolCreate(**stored["work_pool"]))
    deployment = prefect.create_deployment(prefect.create_flow_from_name(stored["flow_name"]), **keys)
    assert all(text in printed("schedule", "list") for text in ("nightly", "0 6 * * 1 (Europe/Berlin)", "not served"))

    due = prefect.create_flow_run_from_deployment(deployment)
    serving = subprocess.Popen([sys.executable, "-P", "-m", "neyman", "serve"], start_new_session=True)
    try:
        deadline = time.monotonic() + 240
        while not (state := prefect.read_flow_run(due.id).state).is_final():
            assert serving.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        assert state.is_completed(), state.message
        assert " served " in (listed := printed("schedule", "list")) and "not served" not in listed
    finally:
        if serving.poll() is None:
            os.killpg(serving.pid, signal.SIGTERM)
        serving.wait(60)

    records = [parsed("show", row["run_id"]) for row in parsed("runs", "nightly")]
    (record,) = [one for one in records if one["prefect_flow_run_id"] == str(due.id)]
    assert numbers(record["result"]["effects"]) == pytest.approx(numbers(stored["effects"]), abs=1e-6)
