import json
import re
import subprocess
import sys
from types import SimpleNamespace

import jsonschema
import pandas as pd
import pytest

from neyman import registry
from neyman.cli import progress
from neyman.cli.example import EXAMPLES, STUDIES
from neyman.cli.schema import json_schema
from neyman.inputs.files import parse_yaml, read_analysis, read_yaml
from neyman.options.study import Study
from neyman.spec import Spec
from neyman.studies.plan import plan

FLAGS = ["--outcome", "y", "--treatment", "d", "--controls", "x1", "x2", "--learner", "linear"]
KEY_FLAGS = {key: f"--{key.replace('_', '-')}" for key in registry.every_key() if key != "origin"}


@pytest.fixture
def here(confounded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "home"))
    confounded().to_csv("survey.csv", index=False)
    (tmp_path / "a.yaml").write_text(
        "data: survey.csv\noutcome: y\ntreatment: d\ncontrols: [x1, x2]\nlearner: linear\n"
    )
    return tmp_path


def test_json_alone_is_printed_and_out_gets_the_files(here, cli):
    status, output, _ = cli("run", "--data", "survey.csv", *FLAGS, "--inline", "--json", "--out", "out")
    result = json.loads(output)
    assert status == 0 and result == json.loads((here / "out/result.json").read_text())
    assert {"run_id", "method", "estimand", "n", "effects", "warnings", "fits"} <= result.keys()
    assert list(result["effects"][0]) == ["name", "estimate", "se", "ci_low", "ci_high", "p_value"]
    assert len(pd.read_parquet(here / "out/predictions.parquet")) == 400 and (here / "out/report.html").exists()
    assert json.loads(cli("run", "a.yaml", "--inline", "--json")[1])["effects"] == result["effects"]
    assert (here / "home").stat().st_mode & 0o077 == 0


def test_set_overrides_the_file(here, cli):
    settings = ["--set", "learner.outcome=ols", "folds=3", "--set", "rows=x3 > 0", "controls=[x1]"]
    assert cli("run", "a.yaml", "--inline", *settings)[0] == 0
    spec = json.loads(cli("show", "--json")[1])["spec"]
    assert (spec["folds"], spec["rows"], spec["controls"]) == (3, "x3 > 0", ["x1"])
    assert [spec["learner"][role]["kind"] for role in ("outcome", "treatment")] == ["ols", "linear"]


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        (["method=riesz"], {"outcome": "ols", "treatment": "linear", "instrument": "auto"}),
        (["method=pliv", "instruments=x3"], {"outcome": "ols", "treatment": "linear", "instrument": "linear"}),
    ],
)
def test_setting_one_role_leaves_the_files_learner_to_the_methods_other_roles(here, cli, settings, kinds):
    status, _, errors = cli("run", "a.yaml", "--inline", "--set", "learner.outcome=ols", *settings)
    assert status == 0, errors
    learners = json.loads(cli("show", "--json")[1])["spec"]["learner"]
    assert {role: learner["kind"] for role, learner in learners.items()} == kinds


@pytest.mark.parametrize("words", [("run", "--help"), ("check", "-h"), ("--help", "run")])
def test_help_lists_every_key_of_every_method(shell, words):
    assert set(KEY_FLAGS.values()) <= set(re.findall(r"--[\w-]+", shell(*words, COLUMNS="200").stdout))


@pytest.mark.parametrize("command", ["run", "check"])
def test_every_key_is_a_flag_whichever_were_used_before(here, command):
    """Each flag in turn, in one new process, beside an unknown method that is refused only once they are parsed."""
    program = (
        "import sys, contextlib, neyman.cli\n"
        "command, *flags = sys.argv[1:]\n"
        "for flag in flags:\n"
        "    sys.argv[1:] = [command, 'a.yaml', flag, '1', '--set', 'method=absent', 'grid=null']\n"
        "    with contextlib.suppress(SystemExit):\n"
        "        neyman.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", program, command, *KEY_FLAGS.values()], capture_output=True, text=True)
    assert done.stderr.count("Unknown method 'absent'") == len(KEY_FLAGS), done.stderr


def test_a_flag_of_the_last_method_works_in_a_new_process(here, shell):
    flags = ["--method", "causal_forest", "--min-leaf=3", "--modifiers", "x1", "x2"]
    assert "No problem found" in shell("check", "a.yaml", *flags).stdout
    assert "min_leaf: Input should be" in shell("run", "a.yaml", "--method", "causal_forest", "--min-leaf", "0").stderr


def test_the_flags_of_one_method_import_no_other(here):
    program = (
        "import sys, neyman.cli; neyman.cli.main(); "
        "assert not {'numba', 'neyman.flows.honest_forest'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, "run", "--data", "survey.csv", *FLAGS, "--inline"], check=True)


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ({"clip": 0.1}, False),
        ({"method": "ate", "clip": 0.1}, True),
        ({"method": "ate", "trees": 50}, False),
        ({"grid": {"method": ["ate", "causal_forest"]}, "trees": 50}, True),
        ({"method": "atte"}, False),
    ],
)
def test_the_schema_allows_only_the_methods_own_keys(keys, valid):
    analysis = {"outcome": "y", "treatment": "d", "controls": ["x1"], **keys}
    assert jsonschema.Draft202012Validator(json_schema()).is_valid(analysis) == valid


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["b.yaml"], "Did you mean 'a.yaml'?"),
        (["a.yaml", "--data", "surveys.csv"], "Did you mean 'survey.csv'?"),
        (["a.yaml", "--set", "controls=[x11]"], "Did you mean 'x1'?"),
        (["a.yaml", "--set", "clusters=x1"], "Did you mean 'cluster'?"),
        (["a.yaml", "--method", "atte"], "Did you mean"),
        (["a.yaml", "--learner", "laso"], "Did you mean 'lasso'?"),
        (["a.yaml", "--level", "95"], "level: Input should be less than 1"),
        (["a.yaml", "--clip", "0.1"], "`clip` does not apply to plr. It applies to ate, att"),
        (["a.yaml", "--controls", "y"], "both `outcome` and `controls`"),
        (["a.yaml", "--out", "survey.csv/out"], "Cannot write"),
        (["--data", "survey.csv", "--outcome", "y", "--treatment", "d"], "controls: This key is required"),
        (["a.yaml", "--inlined"], "--inline"),
    ],
)
def test_a_mistake_gets_one_message_before_any_server_starts(here, cli, words, said):
    status, output, errors = cli("run", *words)
    assert (status, output) == (2, "") and said in errors and "Traceback" not in errors
    assert not (here / "home/server").exists()


def test_help_and_import_load_nothing_heavy_and_change_nothing():
    program = (
        "import os, sys; before = dict(os.environ); import neyman.cli; neyman.cli.app(['--help']); "
        "assert not {'numpy', 'pandas', 'prefect', 'mlflow'} & sys.modules.keys() and before == os.environ"
    )
    assert "simulate" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_init_writes_a_file_that_checks_and_fits_its_schema(here, cli, confounded):
    confounded().assign(**{"id": range(400), "a: b #c": lambda f: f.x1**2, "null": "same"}).to_parquet("odd.parquet")
    assert cli("init", "odd.parquet", "--outcome", "y", "--treatment", "d")[0] == 0
    keys = parse_yaml((here / "odd.yaml").read_text(), "it")
    assert keys["controls"] == ["x1", "x2", "x3", "a: b #c"]
    assert "400 of 400 rows and 4 controls" in cli("check", "odd.yaml")[1]
    assert cli("init", "odd.parquet")[0] == 2
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(keys | {"learner": "laso"}, json.loads((here / "neyman.schema.json").read_text()))
    assert not (here / "home/runs").exists()


@pytest.mark.parametrize("name", sorted(path.stem for place in (EXAMPLES, STUDIES) for path in place.glob("*.yaml")))
def test_each_example_copies_out_and_is_valid(here, cli, name):
    status, output, _ = cli("example", name, "copy")
    assert status == 0
    if "neyman simulate" in output:
        assert plan(Study.model_validate(read_yaml(f"copy/{name}.yaml")))
    else:
        jsonschema.validate(parse_yaml((here / f"copy/{name}.yaml").read_text(), name), json_schema())
        spec = Spec.of(read_analysis(f"copy/{name}.yaml"))
        scheduled = json.loads(json.dumps(spec.shareable(defaults=False)))
        assert Spec.of(scheduled).shareable() == spec.shareable()
        assert cli("check", f"copy/{name}.yaml")[::2] == (0, "")
    (here / f"copy/{name}.yaml").write_text("edited")
    assert cli("example", name, "copy")[0] == 2


def test_a_log_is_told_how_long_a_slow_step_has_left(capsys, monkeypatch):
    clock = iter([0, 10, 40, 70, 100])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.progress_shown() as tell:
        for done in range(4):
            tell("fit nuisance", done, 10)
    assert capsys.readouterr().err == "fit nuisance: 2 of 10, about 0:04:00 left\n"
