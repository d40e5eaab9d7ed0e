import json
import subprocess
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

import neyman
from neyman.runtime import record, snapshots


@pytest.fixture(autouse=True)
def here(confounded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "home"))
    confounded().assign(x3=lambda f: (f.x3 * 2).round(3), unused="Secret").to_csv(
        "survey.csv", sep=";", decimal=",", index=False
    )
    (tmp_path / "a.yaml").write_text(
        "data: survey.csv\noutcome: y\ntreatment: d\ncontrols: '*'\nexclude: [un*]\nlearner: lasso\n"
    )
    return tmp_path


def snapshot_files(here):
    return [path for path in (here / "home/snapshots").iterdir() if path.is_file()]


def rewritten(result, change):
    """As if the run had been made with other code, on another day."""
    saved = record.read(result.run_id)
    change(saved)
    saved.save()


def test_a_rerun_is_identical_after_the_source_is_overwritten(here, cli, confounded):
    first = neyman.run("a.yaml", inline=True, out="out")
    confounded(seed=1).assign(unused=1).to_csv("survey.csv")
    again = neyman.rerun(first.run_id, inline=True)
    assert (again.diagnostics["rerun"], again.fits) == ("identical", {"computed": 10, "cached": 0})
    assert json.loads((here / "out/result.json").read_text())["run_id"] == first.run_id
    status, output, _ = cli("rerun", first.run_id[-8:], "--data", "survey.csv", "--inline")
    assert status == 4 and "Cause: data (values differ in y, d, x1, x2, x3)" in output


@pytest.mark.parametrize(("gap", "verdict"), [(1e-9, "equal"), (1e-3, "different")])
def test_a_gap_is_sized_and_explained(gap, verdict):
    first = neyman.run("a.yaml", inline=True)

    def older(saved):
        saved.result["effects"][0]["estimate"] += gap * saved.result["effects"][0]["se"]
        saved.versions["numpy"], saved.requirements = "1.0", ["numpy==1.0"]

    rewritten(first, older)
    again = neyman.rerun(first.run_id, inline=True)
    assert (again.diagnostics["rerun"], again.diagnostics["rerun_gap_in_se"]) == (verdict, pytest.approx(gap, rel=1e-3))
    assert "versions (numpy: 1.0 →" in repr(again) and "uv run" in repr(again)
    assert (again.folder / "original-requirements.txt").read_text() == "numpy==1.0\n"


def test_scikit_learn_objects_are_rebuilt_or_asked_for(confounded, quick):
    search = GridSearchCV(make_pipeline(MinMaxScaler((0, 2)), Ridge()), {"ridge__alpha": np.array([1.0, 9.0])}, cv=2)
    first = quick(confounded(), learner={"outcome": search, "treatment": LogisticRegression(C=np.inf)}, folds=2)
    assert neyman.rerun(first.run_id, inline=True).diagnostics["rerun"] == "identical"
    own = make_pipeline(FunctionTransformer(lambda x: x**3), Ridge())
    second = quick(confounded(), learner=own)
    with pytest.raises(neyman.InputError, match="Pass it again"):
        neyman.rerun(second.run_id, inline=True)
    assert neyman.rerun(second.run_id, learner=own, inline=True).diagnostics["rerun"] == "identical"


def test_an_archive_reruns_in_another_home_and_unpacks_nothing(here, cli, monkeypatch):
    first = neyman.run("a.yaml", inline=True)
    assert cli("export", "--out", "run.zip")[0] == 0
    with zipfile.ZipFile("run.zip", "a") as archive:
        archive.extractall("unpacked")
        archive.writestr("../escaped", "")
    assert list(pd.read_parquet("unpacked/data.parquet").dropna(axis=1)) == ["x1", "x2", "x3", "d", "y"]
    monkeypatch.setenv("NEYMAN_HOME", str(here / "elsewhere"))
    (here / "survey.csv").unlink()
    status, output, _ = cli("rerun", "run.zip", "--inline")
    assert status == 0 and "Identical" in output and not list(here.parent.rglob("escaped"))
    assert neyman.run("unpacked/analysis.yaml", inline=True).effects.equals(first.effects)


def test_snapshots_are_shared_and_go_with_their_last_run(here, cli):
    first, second = (neyman.run("a.yaml", inline=True, seed=seed) for seed in (0, 1))
    assert len(snapshot_files(here)) == 2
    assert cli("delete", first.run_id)[0] == 0 and not first.folder.exists()
    assert len(snapshot_files(here)) == 2 and len(list(here.glob("home/cache/*/*"))) == 10
    cli("delete", second.run_id)
    assert not snapshot_files(here) and not list(here.glob("home/cache/*/*"))


@pytest.mark.parametrize("keys", [{"snapshot": False}, {"snapshot_days": 1e-7}])
def test_without_a_snapshot_a_rerun_needs_the_data(here, cli, keys):
    first = neyman.run("a.yaml", inline=True, **keys)
    time.sleep(0.01)
    snapshots.sweep(now=True)
    assert not snapshot_files(here)
    assert "--data" in cli("rerun", first.run_id, "--inline")[2]
    assert cli("rerun", first.run_id, "--inline", "--data", "survey.csv")[0] == 0


@pytest.mark.parametrize("name", ["record.json", "result.json", "predictions.parquet"])
def test_an_altered_run_is_detected(cli, name):
    path = neyman.run("a.yaml", inline=True).folder / name
    path.write_bytes(path.read_bytes().replace(b"outcome", b"Outcome", 1))
    for command in ("show", "rerun", "export"):
        status, _, errors = cli(command, "last")
        assert status == 2 and "altered" in errors


def test_the_record_pins_requirements_folds_and_the_files_commit(here, cli):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "a.yaml"], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    first = record.read(neyman.run("a.yaml", inline=True).run_id)
    assert first.spec["origin"] == {"file": "a.yaml", "folder": str(here), "commit": commit, "modified": False}
    assert f"numpy=={np.__version__}" in first.requirements and len(first.splits) == 1
    assert not any(pin.startswith("pytest") for pin in first.requirements)
    (here / "a.yaml").write_text((here / "a.yaml").read_text() + "seed: 3\n")
    assert record.read(neyman.run("a.yaml", inline=True).run_id).spec["origin"]["modified"]
    compared = json.loads(cli("compare", first.run_id, "last", "--json")[1])
    assert compared["differences"] == {"spec": ["seed: 0 → 3"]} and compared["effects"][0]["shift_in_se"] != 0
    assert len(json.loads(cli("runs", "a", "--json")[1])) == 2


def test_a_failed_gate_has_its_own_status_and_replaces_nothing(here, cli, confounded):
    gates = "gates={max_row_change: 0.2, max_shift: 3, same_schema: true}"
    assert cli("run", "a.yaml", "--inline", "--out", "out", "--set", gates)[0] == 0
    good = (here / "out/result.json").read_text()
    confounded(200).assign(y=lambda f: f.y + 5 * f.d, x4=1, unused=1).to_csv("survey.csv")
    for _ in range(2):  # the second is still compared with the good run
        status, _, errors = cli("run", "a.yaml", "--inline", "--out", "out", "--set", gates)
        assert status == 3 and all(gate in errors for gate in ("-50.0%", "x4: absent → numbers", "max_shift"))
    assert (here / "out/result.json").read_text() == good


@pytest.mark.parametrize(
    ("gate", "passing", "failing"),
    [("min_rows", 400, 401), ("max_se", 1, 0.01), ("estimate_between", [0, 2], [2, 3]), ("max_clipped", 0.9, 0.001)],
)
def test_each_gate_can_pass_and_fail(gate, passing, failing):
    neyman.run("a.yaml", inline=True, method="ate", clip=0.3, gates={gate: passing})
    with pytest.raises(neyman.GateError, match=gate) as failed:
        neyman.run("a.yaml", inline=True, method="ate", clip=0.3, gates={gate: failing})
    assert record.read(failed.value.result.run_id).status == "gated"


def test_a_grid_shares_fits_and_equals_its_separate_runs(confounded):
    frame = confounded().assign(z=lambda f: f.y**2)
    grid = {"method": ["ate", "att"], "outcome": ["y", "z"], "controls": {"few": ["x1"], "all": ["x*"]}}
    common = {"treatment": "d", "learner": "linear", "inline": True}
    result = neyman.estimate(frame, grid=grid, **common)
    assert result.fits["computed"] == 2 * (5 + 2 * 10)
    table = result.table("grid").set_index(["method", "outcome", "controls"])
    alone = neyman.estimate(frame, method="att", outcome="z", controls="x1", **common)
    assert len(table) == 8 and table.estimate["att", "z", "few"] == alone.effects.estimate[0]
    assert len(result.findings.sections["grid"].charts) == 2
    assert neyman.rerun(result.run_id, inline=True).diagnostics["rerun"] == "identical"


@pytest.mark.parametrize("place", ["shared", "memory://team/cache"])
def test_the_cache_can_be_shared_and_is_capped(here, cli, monkeypatch, place):
    monkeypatch.setenv("NEYMAN_CACHE", place)
    (here / "shared/ab").mkdir(parents=True)
    (here / "shared/ab/notes.txt").write_text("not ours")
    neyman.run("a.yaml", inline=True)
    monkeypatch.setenv("NEYMAN_HOME", str(here / "teammate"))
    assert neyman.run("a.yaml", inline=True).fits["computed"] == 0
    assert "10 entries" in cli("cache", "info")[1]
    monkeypatch.setenv("NEYMAN_CACHE_SIZE", "4KB")
    neyman.run("a.yaml", inline=True, seed=1)
    assert ": 5 entries" in cli("cache", "info")[1]
    assert "Removed 5 entries" in cli("cache", "prune", "--size", "0")[1] and (here / "shared/ab/notes.txt").exists()


def test_a_grid_can_vary_the_rows(quick, confounded):
    frame = confounded()
    table = quick(frame, grid={"rows": ["x1 > 0", "x1 <= 0"]}).table("grid")
    assert table["rows"].tolist() == [(frame.x1 > 0).sum(), (frame.x1 <= 0).sum()]
