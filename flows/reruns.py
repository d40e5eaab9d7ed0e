"""Repeating a past run from its record, without the cache."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from neyman.errors import InputError
from neyman.flows.analysis import analyse
from neyman.flows.recording import Work
from neyman.inputs import archive
from neyman.inputs.files import located
from neyman.inputs.opening import is_database, open_source
from neyman.inputs.source import Source, from_table
from neyman.methods.learners.identity import identity, without_versions
from neyman.runtime import lookup, migrations, snapshots
from neyman.runtime.history_store import HistoryStore
from neyman.runtime.record import Record, path_of
from neyman.sample import Reading
from neyman.spec import Spec
from neyman.tasks.load import Plan

LEFT_BEHIND = ("out", "history", "gates", "accept", "on_failure", "executor", "threads", "data", "register_as")
"""A rerun replaces no output, and goes nowhere that someone else's record names."""


def plan_rerun(run: str, data: Any = None, learner: Any = None, history: str | None = None) -> Work:
    """`run` is an id or an archive. `data` and `learner` stand in for what the record cannot hold."""
    if run.lower().endswith(".zip"):
        original, packed = archive.read(Path(run))
        store = None
    else:
        found = lookup.find(run, history)
        original, packed, store = found.record, None, found.store
    if original.is_study:
        raise InputError(f"Run {original.run_id} is a study. Repeat it with `neyman simulate FILE --no-cache`.")
    if original.result is None:
        raise InputError(f"Run {original.run_id} has no result to reproduce: it is {original.status}. {original.error}")
    keys = {key: value for key, value in migrations.spec_to_repeat(original).items() if key not in LEFT_BEHIND}
    if data is not None:
        keys["data"] = located(data) if isinstance(data, str | Path) else None
        was = Spec.of(keys, stored=True).run
        source = open_source(keys["data"] or data, was.sheet, was.query if is_database(data) else None, was.date)
    else:
        keys["data"], source = (run, from_table(packed)) if packed is not None else _own_data(original, store)
    spec = Spec.of(keys | ({} if learner is None else {"learner": learner}), stored=True)
    plan = replace(Plan.of(spec, source), earlier=_readings(original))
    if learner is None:
        _require_same_learners(spec, original)
    return lambda mode: analyse(spec, replace(mode, cache=False), plan, original)


def _readings(original: Record) -> dict[str, Reading]:
    """A record lists no reading for plain numbers, and one of format 1 lists none at all."""
    if original.data is None:
        return {}
    return {
        name: Reading() for name, kind in original.data.all_types.items() if kind == "numbers"
    } | original.data.readings


def _own_data(original: Record, store: HistoryStore | None) -> tuple[str, Source]:
    """The snapshot in this home, or else in `history`. Only a record of this home is trusted to say where that is."""
    if kept := snapshots.claimed(original.run_id):
        return str(kept), open_source(kept)
    named = original.spec.get("history")
    if store is None and named and path_of(original.run_id).exists():
        store = HistoryStore(named)
    if store:
        with TemporaryDirectory() as scratch:
            if fetched := store.fetch_snapshot(original.run_id, Path(scratch)):
                return store.url_of(original.run_id), open_source(fetched)
    was = original.data.source if original.data else "its data"
    missing = f"Neither this home nor '{store.place.url}' has a" if store else "This home has no"
    elsewhere = f" Or add `--history {named}`." if named and not store else ""
    raise InputError(
        f"{missing} snapshot of run {original.run_id}. Give your copy of {was} with `--data`; "
        f"its fingerprint is checked.{elsewhere}"
    )


def _require_same_learners(spec: Spec, original: Record) -> None:
    for role, learner in spec.learners.items():
        recorded = original.learners[role]
        try:
            same = "class" not in recorded or _alike(identity(learner), recorded)
        except InputError:
            same = False
        if not same:
            raise InputError(
                f"The {role}'s learner, {recorded['class']}, holds objects that a record cannot rebuild. "
                f"Pass it again in Python: neyman.rerun('{original.run_id}', learner=...)."
            )


def _alike(rebuilt: dict[str, Any], recorded: dict[str, Any]) -> bool:
    """Whether the learners agree, or could differ through an upgrade of their package alone."""
    return bool(rebuilt["version"] != recorded["version"] or without_versions(rebuilt) == without_versions(recorded))
