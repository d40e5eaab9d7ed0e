"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from neyman.cli import app
from neyman.inputs.files import parse_yaml
from neyman.options import validated
from neyman.options.study import Study
from neyman.spec import Spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = ("schedule", "serve", "ui", "simulate", "stop")
"""Commands that run until stopped, or for minutes. They are parsed here, and have tests of their own."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        for part in line.split(" && "):
            if (words := shlex.split(part.removeprefix("uv run "), comments=True))[:1] != ["neyman"]:
                continue
            if words[1] in ELSEWHERE:
                app.parse_args(words[1:], exit_on_error=False)
            else:
                status, _, errors = cli(*words[1:])
                assert status == 0, errors
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name)
def test_the_specs_are_valid(page):
    for block in blocks(page, "yaml"):
        alternatives = block.splitlines() if block.count("\nlearner:") else [block]
        for keys in (parse_yaml(text, page.name) for text in alternatives):
            if "designs" in keys:
                assert validated(Study, keys).designs
            else:
                treatment = {} if keys.get("method") in ("post_selection", "cp_selection") else {"treatment": "d"}
                assert Spec.of({"outcome": "y", "controls": [], **treatment, **keys}).analyses


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate_reference.py"))["page"]()
    assert generated == (ROOT / "docs/reference.md").read_text(encoding="utf-8"), "Run docs/generate_reference.py"
