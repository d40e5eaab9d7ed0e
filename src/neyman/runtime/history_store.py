"""`history`: runs that outlive the home in which they were made.

`runs/RUN_ID` has a run's record and outputs, and `runs/RUN_ID/snapshot` its rows. Runs share no file, so removing a
folder harms no other run, and two machines need no lock.
"""

import re
import time
from pathlib import Path

from neyman.runtime import good_runs, outputs, snapshots
from neyman.runtime.places import Place
from neyman.runtime.record import FEED_FILE, RUN_ID, Record

WITHOUT_ROWS = ("report.html", FEED_FILE)
EXPIRY = re.compile(rf"(?P<until>\d+)_(?P<run>{RUN_ID})")


class HistoryStore:
    def __init__(self, url: str) -> None:
        self.place = Place(url)

    def run_ids(self) -> list[str]:
        """The newest first."""
        return [name for name in reversed(self.place.names("runs")) if re.fullmatch(RUN_ID, name)]

    def entries(self, name: str) -> list[good_runs.Entry]:
        return good_runs.entries(self.place, name)

    def record(self, run_id: str) -> Record | None:
        content = self.file(run_id, "record.json")
        return None if content is None else Record.parse(content, f"run {run_id} in '{self.place.url}'")

    def file(self, run_id: str, name: str) -> bytes | None:
        return self.place.read(f"runs/{run_id}/{name}")

    def url_of(self, run_id: str) -> str:
        return f"{self.place.url}/runs/{run_id}"

    def keep(self, record: Record) -> None:
        """As in `out`, `result.json` comes last. With `snapshot: false`, nothing that has rows is copied."""
        inside, has_result = f"runs/{record.run_id}", outputs.RESULT in record.files
        names = [name for name in WITHOUT_ROWS if name in record.files]
        if has_result and record.spec["snapshot"]:
            names += outputs.listed_files(record.folder)
        files = {f"{inside}/{name}": record.folder / name for name in names}
        if snapshot := snapshots.claimed(record.run_id):
            parts = snapshots.parts_of(snapshot)
            files |= {f"{inside}/snapshot/{name}": snapshot.with_name(name) for name in (*parts, snapshot.name)}
            if days := record.spec.get("snapshot_days"):
                self.place.write(f"expiring/{round(record.started + days * 86_400)}_{record.run_id}", b"")
        self.place.upload(files)
        self.keep_record(record)
        if has_result:
            self.place.write(f"{inside}/{outputs.RESULT}", record.folder / outputs.RESULT)

    def keep_record(self, record: Record) -> None:
        self.place.write(f"runs/{record.run_id}/record.json", record.folder / "record.json")

    def fetch_outputs(self, run_id: str, folder: Path) -> None:
        self.place.download({f"runs/{run_id}/{outputs.RESULT}": folder / outputs.RESULT})
        self.place.download({f"runs/{run_id}/{name}": folder / name for name in outputs.listed_files(folder)})

    def fetch_snapshot(self, run_id: str, folder: Path) -> Path | None:
        inside = f"runs/{run_id}/snapshot"
        self.place.download({f"{inside}/{name}": folder / name for name in self.place.names(inside)})
        return next(folder.glob("*.snapshot"), None)

    def remove_expired_snapshots(self) -> None:
        for expiry in filter(None, map(EXPIRY.fullmatch, self.place.names("expiring"))):
            if int(expiry["until"]) <= time.time():
                self.place.remove_folder(f"runs/{expiry['run']}/snapshot")
                self.place.remove(f"expiring/{expiry[0]}")

    def delete(self, run_ids: set[str]) -> None:
        good_runs.remove(self.place, run_ids)
        for run_id in run_ids:
            self.place.remove_folder(f"runs/{run_id}")
