"""The pins of real builds, installed beside this environment's libraries, and the healing of a home's small files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from neyman.runtime import cache, requirements

ROOT = Path(__file__).parents[2]
needs_uv = pytest.mark.skipif(shutil.which("uv") is None, reason="uv is not installed")


def output(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True, **options).stdout.strip()


def commit(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    output(*git, "init")
    output(*git, "add", "--all")
    output(*git, "commit", "--allow-empty", "--no-gpg-sign", "--message", "A change")
    return output(*git, "rev-parse", "HEAD")


@pytest.fixture
def checkout(tmp_path):
    place = tmp_path / "checkout"
    for name in ("src", "flows", "tasks"):
        shutil.copytree(ROOT / name, place / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, place)
    (place / "data").mkdir()
    shutil.copy(ROOT / "data/nsw.yaml", place / "data")
    return place


@pytest.fixture
def pin_after_installing(checkout, tmp_path):
    """The checkout moves on between the installation and the run."""

    def pin(source):
        output("uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path / "site", source)
        if (checkout / ".git").exists():
            commit(checkout)
        script = "from neyman.runtime import requirements; print(requirements.pinned()[0])"
        return output(sys.executable, "-P", "-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    return pin


@needs_uv
def test_a_folder_is_pinned_at_the_commit_that_was_installed(checkout, pin_after_installing):
    installed = commit(checkout)
    (checkout / "my-analysis.yaml").touch()
    assert pin_after_installing(checkout) == f"neyman @ git+{checkout.as_uri()}@{installed}"


@needs_uv
def test_a_wheel_built_by_way_of_a_source_archive_says_what_it_came_from(checkout, pin_after_installing):
    installed = commit(checkout)
    (checkout / "tasks/new.py").touch()
    output("uv", "build", "--python", sys.executable, checkout)
    pin = pin_after_installing(next(checkout.glob("dist/*.whl")))
    assert f"commit {installed}, with uncommitted changes" in requirements.caveat([pin])


@needs_uv
def test_a_folder_that_is_only_within_another_repository_pins_no_commit(checkout, pin_after_installing):
    commit(checkout.parent)
    assert pin_after_installing(checkout).startswith(
        f"neyman @ {checkout.as_uri()}  # Neyman was installed from a folder"
    )


def test_damaged_pins_are_read_again(monkeypatch, tmp_path):
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path))
    pins = requirements.pinned.__wrapped__()
    (kept,) = tmp_path.glob("environments/*.json")
    whole = kept.read_bytes()
    for damaged in (b"", b'["numpy==\xff', b'{"numpy": 2}'):
        kept.write_bytes(damaged)
        assert requirements.pinned.__wrapped__() == pins and kept.read_bytes() == whole


def test_a_damaged_tally_does_not_end_the_pruning(monkeypatch, tmp_path):
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path))
    monkeypatch.setenv("NEYMAN_CACHE_SIZE", "1")
    (tmp_path / "cache-tally").write_bytes(b"12\n\x00\xff")
    cache.keep_within_cap(cache.store("0" * 32, {"values": [1.0]}))
    assert cache.entries() == []
