"""Repeating a past run from its record, without the cache."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from neyman.errors import InputError
from neyman.flows.analysis import analyse
from neyman.flows.recording import Work
from neyman.inputs import archive
from neyman.inputs.files import located
from neyman.inputs.opening import is_database, open_source
from neyman.inputs.source import Source, from_table
from neyman.methods.learners.identity import identity, without_versions
from neyman.runtime import history, migrations, snapshots
from neyman.runtime.record import Record
from neyman.sample import Reading
from neyman.spec import Spec
from neyman.tasks.load import Plan

LEFT_BEHIND = ("out", "gates", "executor", "threads", "data", "register_as")
"""A rerun replaces no output, and goes nowhere that someone else's record names."""


def plan_rerun(run: str, data: Any = None, learner: Any = None) -> Work:
    """`run` is an id or an archive. `data` and `learner` stand in for what the record cannot hold."""
    original, packed = archive.read(Path(run)) if run.lower().endswith(".zip") else (history.find(run), None)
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
        keys["data"], source = (run, from_table(packed)) if packed is not None else _own_data(original)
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


def _own_data(original: Record) -> tuple[str, Source]:
    if snapshot := snapshots.claimed(original.run_id):
        return str(snapshot), open_source(snapshot)
    was = original.data.source if original.data else "its data"
    raise InputError(
        f"This home has no snapshot of run {original.run_id}. Give your copy of {was} with `--data`; "
        "its fingerprint is checked."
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
