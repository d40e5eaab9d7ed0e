"""`neyman runs`, `show`, `compare`, `export` and `delete`."""

import json
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from neyman.cli.flags import AsJson, History, Switch, history_url
from neyman.errors import InputError, counted
from neyman.report import tables, terminal, words
from neyman.runtime import comparison, feed, lookup, mlflow_outbox, reconcile, snapshots, team, tracking
from neyman.runtime import history as home_runs
from neyman.runtime import record as records
from neyman.runtime.history_store import HistoryStore
from neyman.runtime.record import Record

MOST_FILES = 12


def runs(name: str | None = None, /, *, limit: int = 20, history: History = None, as_json: AsJson = False) -> None:
    """List the runs in this home and on a team's MLflow, the newest first.

    Args:
        name: Only the runs of this analysis.
        limit: How many to list.
        as_json: Print the list as JSON.
    """
    reconcile.tidy(orchestrated=False)
    rows = lookup.listing(name, limit, history_url(history))
    if as_json:
        print(json.dumps(rows, indent=1))
    else:
        terminal.show(terminal.table(rows) if rows else "There are no runs yet.")
    tracking.report()


def show(
    run: str = "last",
    /,
    *,
    verify: Switch = False,
    history: History = None,
    as_json: AsJson = False,
    format: tables.Format | None = None,
    table: str = "effects",
) -> None:
    """Show a run. One whose record or outputs were altered is refused.

    Args:
        run: Its id or a unique end of it, MLflow's id, or `last`.
        verify: Also compare its seal with the copy in MLflow, which an edit on this machine cannot reach.
        as_json: Print the whole record.
        format: Print one of its tables alone, in this format.
        table: Which: effects, or the key of a section, such as comparisons.
    """
    record = lookup.find(run, history_url(history)).record
    if verify:
        tracking.sync()
        if (tracked := team.record(record.run_id)) is None:
            raise InputError(f"Run {record.run_id} is not in MLflow, so its seal has no copy there.")
        if tracked.seal != record.seal:
            raise InputError(f"The record of run {record.run_id} was altered after the run: MLflow holds another seal.")
    if as_json:
        print(record.model_dump_json(indent=1))
    elif format is None and table == "effects":
        _describe(record, verified=verify)
    elif record.result is None:
        raise InputError(f"Run {record.run_id} is {record.status}, and has no tables.")
    else:
        print(tables.export(record.result, table, format or "markdown"), end="")


def _describe(record: Record, *, verified: bool) -> None:
    origin, data = record.spec.get("origin"), record.data
    file = origin and f"{origin['file']} at commit {origin['commit'] or 'none'}"
    started = datetime.fromtimestamp(record.started).astimezone()
    facts = {
        "run": f"{record.run_id}, {record.status}. {record.error}",
        "analysis": f"{record.name} ({record.method}), {started:%Y-%m-%d %H:%M %Z}",
        "user": record.user,
        "file": f"{file}, modified" if origin and origin["modified"] else file,
        "data": data and f"{data.source}, {data.rows:,} rows, fingerprint {data.fingerprint}",
        "snapshot": "kept" if snapshots.claimed(record.run_id) else "none in this home",
        "rejected": mlflow_outbox.rejections().get(record.run_id),
        "history": record.spec.get("history"),
        "rerun of": record.rerun_of,
        "versions": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
        "seal": f"{record.seal}, the same in MLflow" if verified else record.seal,
        "folder": records.path_of(record.run_id).exists() and record.folder,
    }
    print("\n".join(f"{key:9} {value}".rstrip() for key, value in facts.items() if value))
    if record.result and record.effects:
        print()
        terminal.show(terminal.table(words.effects_table(record.effects), record.result["level"]))
    for warning in (record.result or {}).get("warnings", ()):
        print(f"\nWarning: {warning}")


def compare(first: str, second: str = "last", /, *, history: History = None, as_json: AsJson = False) -> None:
    """Say what differs between two runs in spec, data, files, code and versions, and how the estimates moved."""
    found = [lookup.find(run, history_url(history)) for run in (first, second)]
    before, after = (one.record for one in found)
    causes, arrivals = comparison.causes(before, after), feed.arrivals(*found)
    moves = comparison.moves(before.effects, after.effects)
    if as_json:
        compared: dict[str, Any] = {"first": before.run_id, "second": after.run_id, "users": [before.user, after.user]}
        compared |= {"differences": causes, "files": arrivals and vars(arrivals), "effects": moves}
        print(json.dumps(compared, indent=1))
        return
    print(f"From {_by_whom(before)} to {_by_whom(after)}")
    lines = {kind: causes.get(kind, []) for kind in ("spec", "data", "code", "versions", "platform")}
    if arrivals:
        lines["files"] = [f"{change}: {_some(names)}" for change, names in vars(arrivals).items() if names]
    for kind, phrases in lines.items():
        print(f"{kind:9} " + f"\n{'':10}".join(phrases or ["the same"]))
    if moves:
        print()
        terminal.show(terminal.table(moves))


def _by_whom(record: Record) -> str:
    return f"{record.run_id} (by {record.user})" if record.user else record.run_id


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - MOST_FILES:,} more" if len(names) > MOST_FILES else ""
    return ", ".join(names[:MOST_FILES]) + rest


def export(
    run: str = "last", /, *, out: Path | None = None, data: Annotated[bool, Parameter(show_default=False)] = True
) -> None:
    """Pack a run into one archive that `neyman rerun` accepts on any machine.

    Args:
        run: Its id or a unique end of it, MLflow's id, or `last`.
        out: The archive to write. By default NAME-RUN_ID.zip, here.
        data: Include the snapshot of the columns used.
    """
    from neyman.inputs import archive

    record = lookup.find(run).record
    name = "".join(letter if letter.isalnum() else "-" for letter in record.name) + f"-{record.run_id}.zip"
    path = out / name if out and out.is_dir() else out or Path(name)
    if path.suffix.lower() != ".zip" or not path.parent.is_dir():
        raise InputError(f"--out must be a folder, or a file ending in .zip in one, found '{out}'.")
    archive.write(record, path, with_data=data)
    print(f"Wrote {path}, {'with' if data else 'without'} the rows of the data.")


def delete(
    *runs: str,
    older_than: float | None = None,
    history: Annotated[str | None, Parameter(help="Delete them from this `history` too.")] = None,
) -> None:
    """Delete runs from this home: records, outputs, cached fits, and the snapshots that no other run shares.

    Args:
        runs: Their ids. Prefect and MLflow, which hold no rows, keep their entries.
        older_than: Delete every run that is more than so many days old.
    """
    if not runs and older_than is None:
        raise InputError("Give the runs' ids, or --older-than DAYS.")
    store = HistoryStore(url) if (url := history_url(history)) else None
    local, stored = home_runs.folders(), store.run_ids() if store else []
    known = sorted({*local, *stored}, reverse=True)
    chosen = {home_runs.named_by(run, known) or lookup.find(run).record.run_id for run in runs}
    if older_than is not None:
        cutoff = time.time() - older_than * 86_400
        chosen.update(one for one in home_runs.run_ids() if records.path_of(one).stat().st_mtime < cutoff)
        chosen.update(one for one in stored if records.time_of(one) < cutoff)
    home_runs.delete([one for one in local if one in chosen])
    if store:
        store.delete(chosen.intersection(stored))
    print(f"Deleted {counted(len(chosen.intersection(known)), 'run')}.")
