"""A series: the runs of one name that have the same specification and the same source of data."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path

from neyman.errors import InputError
from neyman.options import without_credentials
from neyman.options.production import around_dates
from neyman.runtime.record import Record, Series
from neyman.sample import digest
from neyman.spec import Spec

ON_DISK = re.compile(r"(?:(?:sqlite|duckdb):///|file://)?(/.*)")
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
"""In the description of a Python function. It changes from process to process."""


def of_spec(spec: Spec, started: float) -> Series:
    run = spec.undated or spec.run
    return Series(
        specification=_specification(spec),
        source=without_credentials(run.data or "a frame"),
        project=(run.origin and run.origin.folder) or str(Path.cwd()),
        day=spec.run.date or datetime.fromtimestamp(started, UTC).date(),
    )


def of_record(record: Record) -> Series | None:
    """A record of format 1 names no series, so its spec is read again."""
    try:
        if record.series:
            return record.series
        return of_spec(Spec.of(record.spec, stored=True), record.started).model_copy(update={"project": None})
    except InputError:
        return None


def continues(new: Series, old: Series, *, elsewhere: bool) -> bool:
    """A project that has moved, or whose last run was made `elsewhere`, has its data under another path."""
    if new.specification != old.specification:
        return False
    if _fits(old.source, new.source, is_filled=old.project is None):
        return True
    new_path, old_path = (ON_DISK.fullmatch(one.source) for one in (new, old))
    if not (new_path and old_path and new.project):
        return False
    relative = os.path.relpath(new_path[1], new.project)
    project = old.project or _above(old_path[1], relative)
    has_moved = elsewhere or not Path(project).exists()
    return has_moved and _fits(os.path.relpath(old_path[1], project), relative, is_filled=old.project is None)


def _fits(source: str, pattern: str, *, is_filled: bool) -> bool:
    """A record of format 1 has its source with `{date}` filled in."""
    if not is_filled:
        return source == pattern
    return re.fullmatch(".+".join(map(re.escape, around_dates(pattern))), source) is not None


def _above(path: str, relative: str) -> str:
    """The folder from which `relative` would lead to `path`, for a record of format 1, which names none."""
    return os.path.normpath(Path(path, *[os.pardir] * len(Path(relative).parts)))


def _specification(spec: Spec) -> str:
    """Defaults are left out, so that a release with a new key leaves every series as it was."""
    cells = []
    for analysis in spec.analyses:
        read = analysis.method.keys.keys() - analysis.options.idle_keys().keys()
        keys = analysis.options.model_dump(mode="json", include=read, exclude_defaults=True, fallback=repr)
        keys["controls"] = sorted(keys.get("controls", ()))
        cells.append([analysis.method.name, analysis.labels, keys])
    query = " ".join((spec.run.query or "").split())
    return digest(ADDRESS.sub("", json.dumps([cells, spec.run.sheet, query], sort_keys=True)))[:16]
