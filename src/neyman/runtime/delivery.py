"""Bringing a run that has ended to `history` and `out`, in an order that a kill at any moment leaves mendable."""

import os
import re
import sys
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from neyman.errors import InputError, StorageError
from neyman.runtime import good_runs, history, outputs, series
from neyman.runtime.history_store import HistoryStore
from neyman.runtime.places import Place
from neyman.runtime.record import RUN_ID, Record, path_of


class Delivery:
    def __init__(self, out: str | None = None, history_url: str | None = None) -> None:
        self.out = Place(out) if out else None
        self.store = HistoryStore(history_url) if history_url else None

    def require_usable(self) -> None:
        """Before the run, so that a wrong place costs no time. It writes nothing."""
        for key, place in (("out", self.out), ("history", self.store and self.store.place)):
            if place:
                _require_usable(key, place)
        if self.out:
            outputs.require_no_other_result(self.out)

    def spare_a_later_day(self, record: Record) -> date | None:
        """Keep a run that makes up for an earlier day out of `out`, and return the day that stays there.

        A result for a day that had not yet come was a mistake or a trial, and is replaced.
        """
        there = outputs.published_run(self.out) if self.out and record.spec["date"] else None
        if not (there and there.series and record.series and there.name == record.name):
            return None
        latest_real = date.fromtimestamp(there.started) + timedelta(days=1)
        if not record.series.day < there.series.day <= latest_real:
            return None
        if not series.continues(record.series, there.series, elsewhere=True):
            return None
        self.out = None
        return there.series.day

    def begin(self, record: Record) -> None:
        """So that a run whose container is lost leaves a trace, and so that read-only credentials fail at once."""
        if self.store:
            self.store.keep_record(record)

    def succeed(self, record: Record) -> None:
        """Only a run that is whole everywhere becomes the one to compare with."""
        if self.store:
            self.store.keep(record)
        if self.out:
            outputs.publish(record.folder, self.out)
        if self.store:
            good_runs.add(self.store.place, record)
            self.store.remove_expired_snapshots()
        if record.is_good:
            history.mark_good(record)

    def fail(self, record: Record) -> None:
        """The run's own failure is what the user must see, so one here is only mentioned."""
        try:
            if self.store:
                self.store.keep(record)
                self.store.remove_expired_snapshots()
            if self.out and outputs.is_unfinished(self.out):
                self._restore(self.out)
        except OSError as error:
            print(f"The failed run is recorded in this home only. {error}", file=sys.stderr)

    def _restore(self, out: Place) -> None:
        """Publish again the run whose `result.json` is there, if its files can be found."""
        earlier = outputs.published(out) or {}
        if "files" not in earlier or not re.fullmatch(RUN_ID, run_id := str(earlier["run_id"])):
            return
        if path_of(run_id).exists():
            outputs.publish(path_of(run_id).parent, out)
        elif self.store:
            with TemporaryDirectory() as scratch, suppress(FileNotFoundError):
                self.store.fetch_outputs(run_id, Path(scratch))
                outputs.publish(Path(scratch), out)


def _require_usable(key: str, place: Place) -> None:
    if local := place.local_path:
        nearest = next(path for path in (local, *local.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"{key}: Cannot write to '{local}': '{nearest}' is not a folder that you may write to.")
        return
    try:
        if place.lacks_bucket():
            raise InputError(f"{key}: The bucket of '{place.url}' does not exist, and Neyman never creates one.")
        place.names()
    except StorageError as error:
        if error.denied:
            raise InputError(f"{key}: {error}") from None
        raise
