"""The pinned requirements that rebuild this environment."""

import json
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from neyman.options import without_credentials
from neyman.runtime.home import folder, write_whole
from neyman.runtime.versions import PACKAGE, source_code
from neyman.sample import digest


@cache
def pinned(*learner_modules: str) -> list[str]:
    """Neyman, the learners' packages, and all that they need. Reading that is slow, so it is kept per installation."""
    installed = sorted(entry.name for place in sys.path if place for entry in Path(place).glob("*.dist-info"))
    kept = folder("environments") / f"{digest(installed, learner_modules)}.json"
    if not kept.exists():
        write_whole(kept, json.dumps(_closure(learner_modules)).encode())
    return [_neyman(), *json.loads(kept.read_bytes())]


def _closure(learner_modules: tuple[str, ...]) -> list[str]:
    from importlib.metadata import packages_distributions

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    by_module = packages_distributions() if learner_modules else {}
    waiting = [("neyman", ""), *((name, "") for module in learner_modules for name in by_module.get(module, ()))]
    seen, pins = set(), {}
    while waiting:
        if (item := waiting.pop()) in seen:
            continue
        seen.add(item)
        with suppress(PackageNotFoundError):
            package = distribution(item[0])
            pins[item[0]] = package.version
            for needed in map(Requirement, package.requires or ()):
                if needed.marker is None or needed.marker.evaluate({"extra": item[1]}):
                    waiting += [(canonicalize_name(needed.name), extra) for extra in ("", *needed.extras)]
    return sorted(f"{name}=={version}" for name, version in pins.items() if name != "neyman")


@cache
def _neyman() -> str:
    """From where it was installed: a git URL at its commit, a checkout at its present commit, or a file."""
    package = distribution("neyman")
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"neyman=={package.version}"
    url, commit = without_credentials(origin["url"]), origin.get("vcs_info", {}).get("commit_id")
    if origin.get("dir_info", {}).get("editable"):
        commit, modified = git_state(PACKAGE / "spec.py", PACKAGE.parents[1])
        if modified:
            return f"neyman @ git+{url}@{commit}  # with uncommitted changes; its source digest was {source_code()}"
    return f"neyman @ git+{url}@{commit}" if commit else f"neyman @ {url}"


def git_state(file: Path, watched: Path | None = None) -> tuple[str | None, bool]:
    """The commit of the checkout that holds the file, and whether `watched` (by default the file) differs from it."""
    if not any((parent / ".git").exists() for parent in file.parents):
        return None, False
    git = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    command = [*git, "status", "--porcelain=v2", "--branch", "--", str(watched or file)]
    try:
        lines = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None, False
    commit = lines[0].split()[-1]
    return (None, False) if commit == "(initial)" else (commit, any(not line.startswith("#") for line in lines))
