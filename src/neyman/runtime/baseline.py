"""The run that a new one is compared with: the last good one of its series."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from neyman.errors import InputError, StorageError
from neyman.options.production import around_dates
from neyman.runtime import good_runs, history, outputs, series, team
from neyman.runtime.good_runs import Entry
from neyman.runtime.history_store import HistoryStore
from neyman.runtime.lookup import Found, Reader
from neyman.runtime.places import Place
from neyman.runtime.record import Record, path_of
from neyman.spec import Spec


@dataclass(frozen=True)
class Baseline:
    found: Found | None
    stranger: Record | None = None
    """Where there is none: the last good run that shares only the name."""
    outage: str = ""
    """Why it is not known whether there is one."""


@dataclass(frozen=True)
class _Candidate:
    entry: Entry
    read: Reader
    store: HistoryStore | None = None


def find(record: Record, spec: Spec) -> Baseline:
    """The home, `history` and `out` are always asked. The slower places are asked only if a gate has no other."""
    run = spec.run
    candidates = _in_home(record.name)
    if run.history:
        store = HistoryStore(run.history)
        candidates += [_Candidate(entry, store.record, store) for entry in store.entries(record.name)]
    if run.out:
        candidates += _in_out(Place(run.out), [outputs.RESULT], record.name)
    if (found := _latest(record, spec, candidates)) or not run.gates.comparing:
        return Baseline(found)
    history.index_again()
    candidates += _in_home(record.name) + _in_earlier_outs(spec, record.name)
    found, outage = _latest(record, spec, candidates), ""
    if found is None and team.is_configured():
        try:
            candidates += [_Candidate(entry, team.record) for entry in team.entries(record.name)]
            found = _latest(record, spec, candidates)
        except StorageError as error:
            outage = "" if run.history else str(error)  # a `history` has every good run
    stranger = None if found or outage else next((one.record for one in _newest_first(candidates)), None)
    return Baseline(found, stranger, outage)


def _latest(record: Record, spec: Spec, candidates: list[_Candidate]) -> Found | None:
    """A run for an earlier `date` is never compared with one for a later."""
    own = record.series
    assert own is not None
    candidates = [one for one in candidates if one.entry.specification in ("", own.specification)]
    candidates = [one for one in candidates if spec.run.date is None or one.entry.day <= own.day]
    for found in _newest_first(candidates):
        other, elsewhere = series.of_record(found.record), not path_of(found.record.run_id).exists()
        if other and series.continues(own, other, elsewhere=elsewhere):
            return found
    return None


def _newest_first(candidates: list[_Candidate]) -> Iterator[Found]:
    for candidate in sorted(candidates, key=lambda one: one.entry, reverse=True):
        with suppress(InputError):
            if (record := candidate.read(candidate.entry.run_id)) and record.is_good:
                yield Found(record, candidate.store)


def _in_home(name: str) -> list[_Candidate]:
    return [_Candidate(entry, history.record) for entry in history.entries(name)]


def _in_out(out: Place, files: list[str], name: str) -> list[_Candidate]:
    records = {}
    for result in filter(None, (outputs.published(out, file) for file in files)):
        with suppress(KeyError, TypeError, ValidationError):
            record = Record.model_validate(result["provenance"] | {"status": "finished", "result": result})
            records[record.run_id] = record
    return [_Candidate(good_runs.entry_of(one), records.get) for one in records.values() if one.name == name]


def _in_earlier_outs(spec: Spec, name: str) -> list[_Candidate]:
    """Where `out` has `{date}`, each day has a folder of its own."""
    if not (spec.undated and spec.undated.out and "{date" in spec.undated.out):
        return []
    parent = around_dates(spec.undated.out)[0].rpartition("/")[0]
    depth = str(spec.run.out).removeprefix(parent).rstrip("/").count("/")
    above = Place(parent or "/")
    return _in_out(above, above.matching(["", *["/"] * (depth - 1), f"/{outputs.RESULT}"]), name)
