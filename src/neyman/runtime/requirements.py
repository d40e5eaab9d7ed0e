"""The pinned requirements that rebuild this environment."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from neyman.options import without_credentials
from neyman.runtime.checkout import BUILT_FROM, package_state
from neyman.runtime.home import folder, write_whole
from neyman.runtime.versions import PACKAGE
from neyman.sample import digest

COMMENT = "  # "


@cache
def pinned(*learner_modules: str) -> list[str]:
    """Neyman, the learners' packages, and all that they need. Reading that is slow, so it is kept per installation."""
    installed = sorted(entry.name for place in sys.path if place for entry in Path(place).glob("*.dist-info"))
    kept = folder("environments") / f"{digest(installed, learner_modules)}.json"
    if not (pins := _read(kept)):
        pins = _closure(learner_modules)
        with suppress(OSError):
            write_whole(kept, json.dumps(pins).encode())
    return [_neyman(), *pins]


def caveat(pins: Sequence[str]) -> str:
    """Why a record's pins may not rebuild the code that it ran, or nothing if they do."""
    return pins[0].partition(COMMENT)[2] if pins else ""


def _read(kept: Path) -> list[str]:
    """Nothing, if the file is absent or damaged."""
    try:
        return TypeAdapter(list[str]).validate_json(kept.read_bytes())
    except (OSError, ValidationError):
        return []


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
    """Neyman's own pin. Where that may not give the code that is installed, a comment says why."""
    package = distribution("neyman")
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"neyman=={package.version}"
    url = without_credentials(origin["url"])
    subdirectory = f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
    if repository := origin.get("vcs_info"):
        return f"neyman @ {repository['vcs']}+{url}@{repository['commit_id']}{subdirectory}"
    commit, modified = (
        package_state(PACKAGE.parents[1]) if origin.get("dir_info", {}).get("editable") else _built_from()
    )
    if "archive_info" in origin:
        doubt = "Neyman was installed from a file, which gives the same code only if it has not been replaced."
        if commit:
            doubt += f" It was built from commit {commit}{', with uncommitted changes' if modified else ''}."
        return f"neyman @ {url}{subdirectory}{COMMENT}{doubt}"
    if not commit:
        doubt = "Neyman was installed from a folder with no git commit, so this gives whatever the folder holds now."
        return f"neyman @ {url}{COMMENT}{doubt}"
    if modified:
        return f"neyman @ git+{url}@{commit}{COMMENT}Neyman had uncommitted changes, which this commit lacks."
    return f"neyman @ git+{url}@{commit}"


def _built_from() -> tuple[str | None, bool]:
    """The commit that `hatch_build.py` recorded, and whether the package differed from it."""
    try:
        state = json.loads((PACKAGE / BUILT_FROM).read_bytes())
    except FileNotFoundError:
        return None, False
    return state["commit"], state["modified"]
