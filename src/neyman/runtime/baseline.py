"""The run that a new one is compared with: the last good one of its series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
    damaged: Sequence[str] = ()
    """The later good runs whose records cannot be read."""


@dataclass(frozen=True)
class _Candidate:
    entry: Entry
    read: Reader
    store: HistoryStore | None = None
    out: Place | None = None


def find(record: Record, spec: Spec) -> Baseline:
    """The home, `history` and `out` are always asked. The slower places are asked only if a gate has no other."""
    run = spec.run
    candidates = _in_home(record.name)
    if run.history:
        store = HistoryStore(run.history)
        candidates += [_Candidate(entry, store.record, store) for entry in store.entries(record.name)]
    if run.out:
        candidates += _in_out(Place(run.out), record.name)
    if (last := _latest(record, spec, candidates)).found or not run.gates.comparing:
        return last
    history.index_again()
    candidates += _in_home(record.name) + _in_earlier_outs(spec, record.name)
    last = _latest(record, spec, candidates)
    if last.found is None and team.is_configured():
        try:
            candidates += [_Candidate(entry, team.record) for entry in team.entries(record.name)]
            last = _latest(record, spec, candidates)
        except StorageError as error:
            if not run.history:  # which would have every good run
                return replace(last, outage=str(error))
    if last.found:
        return last
    return replace(last, stranger=next((one.record for one in _newest_first(candidates, [])), None))


def _latest(record: Record, spec: Spec, candidates: list[_Candidate]) -> Baseline:
    """A run for an earlier `date` is never compared with one for a later."""
    own = record.series
    assert own is not None
    candidates = [one for one in candidates if one.entry.specification in ("", own.specification)]
    candidates = [one for one in candidates if spec.run.date is None or one.entry.day <= own.day]
    damaged: list[str] = []
    for found in _newest_first(candidates, damaged):
        other, elsewhere = series.of_record(found.record), not path_of(found.record.run_id).exists()
        if other and series.continues(own, other, elsewhere=elsewhere):
            return Baseline(found, damaged=sorted({*damaged} - {found.record.run_id}))
    return Baseline(None, damaged=sorted({*damaged}))


def _newest_first(candidates: list[_Candidate], damaged: list[str]) -> Iterator[Found]:
    """The runs that it passes over because their records were altered are added to `damaged`."""
    for candidate in sorted(candidates, key=lambda one: one.entry, reverse=True):
        try:
            record = candidate.read(candidate.entry.run_id)
        except InputError:
            damaged.append(candidate.entry.run_id)
            continue
        if record and record.is_good:
            yield Found(record, candidate.store, candidate.out)


def _in_home(name: str) -> list[_Candidate]:
    return [_Candidate(entry, history.record) for entry in history.entries(name)]


def _in_out(out: Place, name: str) -> list[_Candidate]:
    record = outputs.published_run(out)
    if record is None or record.name != name:
        return []
    return [_Candidate(good_runs.entry_of(record), lambda _: record, out=out)]


def _in_earlier_outs(spec: Spec, name: str) -> list[_Candidate]:
    """Where `out` has `{date}`, each day has a folder of its own."""
    if not (spec.undated and spec.undated.out and "{date" in spec.undated.out):
        return []
    parent = around_dates(spec.undated.out)[0].rpartition("/")[0]
    depth = str(spec.run.out).removeprefix(parent).rstrip("/").count("/")
    above = Place(parent or "/")
    results = above.matching(["", *["/"] * (depth - 1), f"/{outputs.RESULT}"])
    return [one for file in results for one in _in_out(Place(f"{parent}/{file.rpartition('/')[0]}"), name)]
