"""`neyman runs`, `show`, `compare`, `export` and `delete`."""

import json
import time
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from neyman.cli.flags import AsJson, Switch
from neyman.errors import InputError, counted
from neyman.report import tables, terminal, words
from neyman.runtime import comparison, history, reconcile, snapshots, tracking
from neyman.runtime import record as records
from neyman.runtime.record import Record


def runs(name: str | None = None, /, *, limit: int = 20, as_json: AsJson = False) -> None:
    """List this home's runs, the newest first.

    Args:
        name: Only the runs of this analysis.
        limit: How many to list.
        as_json: Print the list as JSON.
    """
    reconcile.tidy(orchestrated=False)
    rows = list(islice((row for row in map(_row, history.run_ids()) if name in (None, row.get("name"))), max(limit, 0)))
    if as_json:
        print(json.dumps(rows, indent=1))
    else:
        terminal.show(terminal.table(rows) if rows else "There are no runs yet.")


def show(
    run: str = "last",
    /,
    *,
    verify: Switch = False,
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
    record = history.find(run)
    if verify:
        tracking.sync()
        if (tracked := tracking.fetch(record.run_id)) is None:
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
        "file": f"{file}, modified" if origin and origin["modified"] else file,
        "data": data and f"{data.source}, {data.rows:,} rows, fingerprint {data.fingerprint}",
        "snapshot": "kept" if snapshots.claimed(record.run_id) else "none in this home",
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


def compare(first: str, second: str = "last", /, *, as_json: AsJson = False) -> None:
    """Say what differs between two runs in spec, data, code and versions, and how the estimates moved."""
    before, after = history.find(first), history.find(second)
    causes = comparison.causes(before, after)
    moves = comparison.moves(before.effects, after.effects)
    if as_json:
        compared = {"first": before.run_id, "second": after.run_id, "differences": causes, "effects": moves}
        print(json.dumps(compared, indent=1))
        return
    print(f"From {before.run_id} to {after.run_id}")
    for kind in ("spec", "data", "code", "versions", "platform"):
        print(f"{kind:9} " + f"\n{'':10}".join(causes.get(kind, ["the same"])))
    if moves:
        print()
        terminal.show(terminal.table(moves))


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

    record = history.find(run)
    name = "".join(letter if letter.isalnum() else "-" for letter in record.name) + f"-{record.run_id}.zip"
    path = out / name if out and out.is_dir() else out or Path(name)
    if path.suffix.lower() != ".zip" or not path.parent.is_dir():
        raise InputError(f"--out must be a folder, or a file ending in .zip in one, found '{out}'.")
    archive.write(record, path, with_data=data)
    print(f"Wrote {path}, {'with' if data else 'without'} the rows of the data.")


def delete(*runs: str, older_than: float | None = None) -> None:
    """Delete runs from this home: records, outputs, cached fits, and the snapshots that no other run shares.

    Args:
        runs: Their ids. Prefect and MLflow, which hold no rows, keep their entries.
        older_than: Delete every run that is more than so many days old.
    """
    if not runs and older_than is None:
        raise InputError("Give the runs' ids, or --older-than DAYS.")
    chosen = [history.local_id(run) or history.find(run).run_id for run in runs]
    if older_than is not None:
        cutoff = time.time() - older_than * 86_400
        chosen += [one for one in history.run_ids() if records.path_of(one).stat().st_mtime < cutoff]
    history.delete(local := [one for one in dict.fromkeys(chosen) if records.path_of(one).exists()])
    print(f"Deleted {counted(len(local), 'run')}.")


def _row(run_id: str) -> dict[str, Any]:
    try:
        record = records.read(run_id)
    except InputError:
        return {"run_id": run_id, "status": "altered or unreadable"}
    effect = record.effects[0] if record.effects else {}
    return {
        "run_id": run_id,
        "name": record.name,
        "method": record.method,
        "status": f"{record.status} (rerun)" if record.rerun_of else record.status,
        "rows": record.data and record.data.rows,
        "estimate": effect.get("estimate"),
        "se": effect.get("se"),
    }
