"""`neyman trend`."""

import json
from pathlib import Path
from typing import Any

from neyman.cli.flags import AsJson, History, history_url
from neyman.errors import InputError, suggest
from neyman.inputs.files import read_yaml
from neyman.report import terminal
from neyman.runtime import history as home_runs
from neyman.runtime import lookup
from neyman.runtime.trend import entries


def trend(name: str, /, *, history: History = None, as_json: AsJson = False) -> None:
    """Show the estimate of each good run of an analysis, the oldest first.

    Args:
        name: The analysis's name, or its file.
        as_json: Print a list with an entry for each run.
    """
    url = history_url(history)
    if file := _analysis_file(name):
        keys = read_yaml(file)
        name, url = str(keys["name"]), url or keys.get("history")
    if not (found := entries(lookup.good_runs(name, url))):
        near = suggest(name, {one.name for one in home_runs.readable() if one.is_good}, most=0)
        raise InputError(f"There is no good run of '{name}'. {near or 'If runs are kept elsewhere, add `--history`.'}")
    if as_json:
        print(json.dumps(found, indent=1))
        return
    terminal.show(terminal.table(_rows(found)))
    if any(entry["series"] > 1 for entry in found):
        print("\nRuns of different series differ in their spec or their source. `neyman compare` says how.")


def _analysis_file(name: str) -> Path | None:
    """The file that was given, or the one in this folder that the name comes from."""
    if name.lower().endswith((".yaml", ".yml")):
        return Path(name)
    beside = (path for ending in ("yaml", "yml") if (path := Path(f"{name}.{ending}")).is_file())
    return next((path for path in beside if read_yaml(path)["name"] == name), None)


def _rows(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A column that would say the same in every row is left out."""
    varying = [key for key in ("user", "series", "accepted") if len({entry[key] for entry in found}) > 1]
    return [
        {"date": entry["date"], "run_id": entry["run_id"], **effect, **{key: entry[key] for key in varying}}
        for entry in found
        for effect in entry["effects"]
    ]
