"""What git says of a checkout. The build hook runs this file too, so it imports only the standard library."""

import subprocess
from pathlib import Path

INSTALLED = ("src", "flows", "tasks", "data", "pyproject.toml")
"""The parts of Neyman's checkout that decide what is installed."""
BUILT_FROM = "built_from.json"
"""The file in which a built package keeps the `package_state` of its checkout."""


def package_state(root: Path) -> tuple[str | None, bool]:
    """The commit of Neyman's own checkout, and whether the package differs from it."""
    if not (root / ".git").exists():  # the commit of a repository further up is not Neyman's
        return None, False
    return git_state(*(root / part for part in INSTALLED))


def git_state(*paths: Path) -> tuple[str | None, bool]:
    """The commit of the checkout that holds the paths, and whether any of them differs from it."""
    if not any((parent / ".git").exists() for parent in paths[0].parents):
        return None, False
    git = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    command = [*git, "status", "--porcelain=v2", "--branch", "--", *map(str, paths)]
    try:
        lines = subprocess.run(
            command, cwd=paths[0].parent, capture_output=True, text=True, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None, False
    commit = lines[0].split()[-1]
    return (None, False) if commit == "(initial)" else (commit, any(not line.startswith("#") for line in lines))
