"""The manual's worked example, added to a copy of the package: one file and one line give a whole method."""

import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TRUTH = 0.4
ANALYSIS = "{data: counts.parquet, method: log_ratio, outcome: y, treatment: d, controls: x, learner: splines}"


def copy_of_the_package(folder):
    shutil.copytree(ROOT / "src/neyman", folder / "neyman", ignore=shutil.ignore_patterns("examples"))
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 3000)
    d = (rng.logistic(size=3000) < x) * 1
    pd.DataFrame({"x": x, "d": d, "y": rng.poisson(np.exp(1 + x / 2 + TRUTH * d))}).to_parquet(
        folder / "counts.parquet"
    )
    return folder / "neyman"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    package = copy_of_the_package(folder := tmp_path_factory.mktemp("extended"))
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    source, line = (
        re.search(rf"^```{kind}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1] for kind in ("python", "text")
    )
    (package / "flows/multiplicative.py").write_text(source, encoding="utf-8")
    edit(package / "registry.py", "METHODS = {\n", f"METHODS = {{\n{line}")
    (folder / "ratio.yaml").write_text(ANALYSIS)
    return folder


@pytest.fixture(scope="module")
def command(shell, folder):
    return partial(shell, cwd=folder, PYTHONPATH=str(folder))


def result_of(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_it_has_a_flow_that_finds_the_truth_and_writes_a_report(folder, monkeypatch):
    script = f"""
import json, neyman, ruamel.yaml
from neyman.flows import log_ratio
with neyman.local_server():
    result = log_ratio(ruamel.yaml.YAML(typ="safe").load({ANALYSIS!r}) | {{"out": "published"}})
print(json.dumps({{"flow": log_ratio.name, **result.to_dict()}}))
"""
    monkeypatch.setenv("PYTHONPATH", str(folder))
    result = result_of(subprocess.run([sys.executable, "-P", "-c", script], cwd=folder, capture_output=True, text=True))
    (effect,) = result["effects"]
    assert result["flow"] == result["method"] == "log_ratio"
    assert effect["ci_low"] < TRUTH < effect["ci_high"] and effect["se"] < 0.05
    page = (folder / "published/report.html").read_text(encoding="utf-8")
    assert "log ratio of means" in page and "Learners" in page and "search_within" in page


def test_its_key_is_a_flag_and_other_keys_are_refused(command):
    assert "--search-within" in command("run", "--help").stdout
    assert "no root between -0.1 and 0.1" in command("run", "ratio.yaml", "--inline", "--search-within", "0.1").stderr
    assert "`trees` does not apply to log_ratio" in command("check", "ratio.yaml", "--trees", "50").stderr
    assert "It applies to log_ratio." in command("check", "ratio.yaml", "--method=plr", "--search-within=1").stderr


def test_check_applies_its_roles_and_its_own_check(command):
    assert "No problem found" in command("check", "ratio.yaml").stdout
    negative = command("check", "ratio.yaml", "--outcome", "x", "--controls", "y")
    assert negative.returncode == 2 and "never negative" in negative.stderr
    assert (
        "log_ratio takes one yes/no column"
        in command("check", "ratio.yaml", "--set", "treatment=x", "controls=[]").stderr
    )


def test_it_joins_a_grid_and_is_bootstrapped(command):
    keys = ("grid={method: [log_ratio, plr]}", "resamples=50", "learner=linear")
    result = result_of(command("run", "ratio.yaml", "--inline", "--json", "--set", *keys))
    assert [effect["name"] for effect in result["effects"]] == ["d [log_ratio]", "d [plr]"]
    errors = {
        row["method"]: row["se"]
        for row in result["sections"]["bootstrap"]["table"]
        if row["method chosen"] == "log_ratio"
    }
    assert errors["standard"] == pytest.approx(errors["without resampling"], rel=0.3)


def test_words_and_run_options_recompute_nothing_but_a_change_to_the_numbers_does(shell, tmp_path):
    package = copy_of_the_package(tmp_path)
    flags = "--data counts.parquet --outcome y --treatment d --controls x --learner linear --resamples 50 --threads 1"

    def run(*more):
        words = ("run", *flags.split(), "--inline", "--json", *more)
        return result_of(shell(*words, cwd=tmp_path, PYTHONPATH=str(tmp_path), NEYMAN_HOME=str(tmp_path / "home")))

    assert run()["fits"] == {"computed": 12, "cached": 0}
    edit(package / "report/estimands.py", "as good as random", "as good as a coin toss")
    edit(package / "report/sections/robustness.py", "The whole analysis was repeated", "We did it all again")
    again = run("--units", "visits", "--out", "elsewhere", "--name", "renamed")
    assert again["fits"] == {"computed": 0, "cached": 12}
    assert "coin toss" in again["assumptions"] and "We did it all again" in again["sections"]["bootstrap"]["text"]
    edit(package / "methods/scores/partially_linear.py", "1e-10", "1e-11")
    assert run()["fits"] == {"computed": 2, "cached": 10}
