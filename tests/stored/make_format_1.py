"""Makes `format_1/`: what Neyman 0.1.0 stores. Run it at commit d57789e9076c0e26be2d4e92a936c32093da5af0.

Records are sealed and hold their paths, so it works in a neutral place, with that commit's wheel:

    uv build --wheel -o /srv/analyses/wheels
    uv export --locked --no-dev --no-emit-project --no-hashes -o /srv/analyses/pins.txt
    uv venv /srv/analyses/venv
    uv pip install -p /srv/analyses/venv -r /srv/analyses/pins.txt
    uv pip install -p /srv/analyses/venv --no-index --no-deps --find-links /srv/analyses/wheels neyman
    /srv/analyses/venv/bin/python tests/stored/make_format_1.py
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

PLACE = Path("/srv/analyses")
WORK, HOME = PLACE / "work", PLACE / "home"
OUT = Path(__file__).absolute().with_name("format_1")

ROLES = {"data": "trial.csv", "outcome": "y", "treatment": "d"}
LINEAR = ROLES | {"controls": ["x1", "x2"], "learner": "linear", "folds": 2}
ANALYSES = {
    "plr": LINEAR
    | {
        "name": "Weekly survey",
        "data": "survey.csv",
        "controls": ["x1", "x2", "region"],
        "learner": "lasso",
        "gates": {"min_rows": 100, "max_row_change": 0.2, "same_schema": True, "max_shift": 3},
    },
    # The next four have keys that a method accepts and does not read.
    "ate": LINEAR | {"method": "ate", "estimand": "att"},
    "selection": ROLES | {"method": "double_selection", "controls": "*", "learner": "forest", "folds": "fold"},
    "mixed_grid": LINEAR | {"grid": {"method": ["plr", "double_selection"], "learner": ["linear", "lasso"]}},
    "idle_grid": ROLES
    | {"method": "double_selection", "controls": ["x1", "x2"], "grid": {"learner": ["linear", "lasso"]}},
    "did": LINEAR | {"method": "did", "data": "panel.csv", "controls": ["x1"], "unit": "firm", "time": "year"},
    "forest": LINEAR
    | {
        "method": "causal_forest",
        "modifiers": ["x1", "region"],
        "controls": ["x1", "x2", "region"],
        "trees": 16,
        "register_as": "effects",
    },
    "refused": LINEAR | {"treatment": "region", "method": "causal_forest"},
}
STUDY = {"designs": [{"design": "cos2", "n": 100, "p": 2}], "estimators": {"linear": {"learner": "linear"}}}
NIGHTLY = ROLES | {"method": "double_selection", "controls": ["x1", "x2", "region"], "learner": "lasso"}
DEPLOYMENT = {
    "name": True,
    "entrypoint": True,
    "path": True,
    "pull_steps": True,
    "parameters": True,
    "parameter_openapi_schema": True,
    "enforce_parameter_schema": True,
    "tags": True,
    "job_variables": True,
    "work_pool_name": True,
    "global_concurrency_limit": {"limit"},
    "schedules": {"__all__": {"schedule", "active"}},
}


def command(*words, status=0):
    done = subprocess.run([sys.executable, "-P", "-m", "neyman", *map(str, words)], stdout=subprocess.PIPE, text=True)
    assert done.returncode == status, words
    return done.stdout


def write(path, content):
    Path(path).write_text(json.dumps(content, indent=1) + "\n")


def make_data(n=200, firms=60):
    rng = np.random.default_rng(1)
    x1, x2, x3, noise = rng.normal(size=(4, n))
    region = rng.choice(["north", "south", "west"], n)
    d = (rng.random(n) < 1 / (1 + np.exp(-0.5 * x1))).astype(int)
    y = d * (1 + 0.5 * x1 + (region == "west")) + x1 + 0.5 * x2 + noise
    frame = pd.DataFrame({"y": y, "d": d, "x1": x1, "x2": x2, "x3": x3, "region": region}).round(3)
    frame.to_csv("survey.csv", sep=";", decimal=",", index=False)
    # The folds follow the outcome, so that taking their column for a control would move the estimate.
    frame.assign(fold=pd.qcut(y + rng.normal(size=n), 3, labels=False)).to_csv("trial.csv", index=False)

    firm, year = np.repeat(np.arange(firms), 3), np.tile([2020, 2021, 2022], firms)
    size, treated = rng.normal(size=firms)[firm], (firm % 2 == 0) & (year == 2022)
    sales = size + 0.3 * (year - 2020) + treated + rng.normal(size=len(firm))
    panel = pd.DataFrame({"firm": firm, "year": year, "y": sales, "d": treated.astype(int), "x1": size})
    panel.round(3).to_csv("panel.csv", index=False)

    new = {"x1": [-1, -0.3, 0.2, 0.7, 1.2, 9, 0, None], "region": [*["north", "south", "west"] * 2, "east", "north"]}
    pd.DataFrame(new).to_csv("new_rows.csv", index=False)


def make_runs():
    ids = {}
    for name, keys in ANALYSES.items():
        write(f"{name}.yaml", keys)
        command("run", f"{name}.yaml", status=2 * (name == "refused"))
        ids[name] = json.loads(command("runs", "--json"))[0]["run_id"]
    write("study.yaml", STUDY | {"replications": 3})
    ids["study"] = json.loads(command("simulate", "study.yaml", "--json"))["run_id"]
    write(OUT / "run_ids.json", ids)
    for name in ("plr", "selection"):
        command("export", ids[name], "--out", OUT / f"{name}.zip")
    command("predict", ids["forest"], "new_rows.csv", "--out", OUT / "predicted.csv")
    command("sync")
    (model,) = HOME.glob("mlflow-artifacts/**/MLmodel")
    shutil.copytree(model.parent, OUT / "model")


def make_schedule():
    from prefect.client.orchestration import get_client

    import neyman

    write("nightly.yaml", NIGHTLY)
    command("schedule", "nightly.yaml", "--cron", "0 6 * * 1", "--timezone", "Europe/Berlin")
    with neyman.local_server(), get_client(sync_client=True) as client:
        (deployment,) = client.read_deployments()
        flow, pool = client.read_flow(deployment.flow_id), client.read_work_pool(deployment.work_pool_name)
    stored = {
        "flow_name": flow.name,
        "deployment": deployment.model_dump(mode="json", include=DEPLOYMENT),
        "work_pool": pool.model_dump(mode="json", include={"name", "type", "base_job_template"}),
        "effects": json.loads(command("run", "nightly.yaml", "--inline", "--json"))["effects"],
    }
    write(OUT / "schedule.json", stored)
    command("delete", "last")


if __name__ == "__main__":
    for folder in (WORK, HOME, OUT):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    os.chdir(WORK)
    os.environ |= {"NEYMAN_HOME": str(HOME), "PREFECT_HOME": str(HOME / "prefect"), "DO_NOT_TRACK": "1"}
    try:
        make_data()
        make_runs()
        make_schedule()
    finally:
        command("stop")
    shutil.copytree(WORK, OUT / "work")
    for part in ("runs", "snapshots", "last-good", "serve"):
        shutil.copytree(HOME / part, OUT / "home" / part, ignore=shutil.ignore_patterns("*.lock", "serving"))
