"""The run record: what was asked, of which data, with which code, and what came of it. It holds no row.

`record.json` is format 2, and format 1 is read too. Its `seal` is the SHA-256 of the rest, which lists a
digest of each output.
"""

import getpass
import hashlib
import json
import os
import secrets
import time
from collections.abc import Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import xxhash
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json, to_json

from neyman.errors import GateError, InputError
from neyman.runtime.home import folder, write_whole
from neyman.sample import Reading

FORMAT = 2
Status = Literal["running", "finished", "gated", "refused", "failed", "crashed"]
RUN_ID = r"\d{8}-\d{6}-[0-9a-f]+"
FEED_FILE = "feed.json"
"""Beside the record. A file's name can hold a cell, so this is never sent to MLflow."""
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Fit(Part):
    """A task whose work is cached: a nuisance on one fold, or a batch of trees or of replications."""

    name: str
    started: float
    seconds: float
    cached: bool
    metrics: dict[str, float | None] = {}
    keys: list[str] = []
    """Its entries in the cache."""


class Feed(Part):
    """The source's rows before any filter, in the columns used. Their order does not count."""

    rows: int
    digest: str
    distinct_rows: int
    distinct_digest: str


class Series(Part):
    """What the runs of one name must share to be compared with each other."""

    specification: str
    """A digest of the keys that can change a number."""
    source: str
    """With `{date}` not filled in."""
    project: str | None
    """The folder of the analysis file, or else the one that the run was started in."""
    day: date
    """The day that `{date}` stood for, or else the day of the run."""


class Data(Part):
    source: str
    fingerprint: str
    rows: int
    columns: dict[str, str]
    """A digest of each column used."""
    types: dict[str, str]
    """A column that is not listed holds numbers."""
    readings: dict[str, Reading] = {}
    """Of each column that is not plain numbers. Levels are cells, so they are in the snapshot and the fingerprint."""
    feed: Feed | None = None

    @property
    def all_types(self) -> dict[str, str]:
        return dict.fromkeys(self.columns, "numbers") | self.types


class Record(Part):
    format: int = FORMAT
    run_id: FileName
    name: str
    method: str
    status: Status = "running"
    error: str = ""
    started: float
    ended: float | None = None
    spec: dict[str, Any]
    data: Data | None = None
    learners: dict[str, Any] = {}
    """What each role's learner resolved to."""
    splits: list[str] = []
    """A digest of each repeat's folds. They, and each fit's seed, follow from the spec's seed."""
    versions: dict[str, str]
    requirements: list[str] = []
    code: str
    """A digest of Neyman's source."""
    prefect_flow_run_id: str | None = None
    rerun_of: str | None = None
    user: str | None = None
    series: Series | None = None
    accepted: list[str] = []
    """The failed gates that the spec's `accept` overruled."""
    earlier_feeds: list[str] = []
    """The digests of the feeds of the good runs before it in its series."""
    fits: list[Fit] = []
    result: dict[str, Any] | None = None
    files: dict[FileName, str] = {}
    seal: str = ""

    @property
    def folder(self) -> Path:
        return folder("runs", self.run_id)

    @property
    def is_study(self) -> bool:
        return "designs" in self.spec

    @property
    def effects(self) -> list[dict[str, Any]]:
        return self.result["effects"] if self.result else []

    @property
    def is_good(self) -> bool:
        """Whether it is a result in its own right, which later runs may be compared with."""
        return self.status == "finished" and self.data is not None and not self.rerun_of

    def provenance(self) -> dict[str, Any]:
        """As much of the record as a later run needs to compare itself with this one."""
        kept = {"run_id", "name", "method", "started", "spec", "data", "versions", "code", "user", "series"}
        return self.model_dump(mode="json", include=kept | {"accepted", "earlier_feeds"})

    def end(self, status: Status, error: str = "") -> None:
        self.status, self.error, self.ended = status, error, time.time()
        self.save()

    def save(self) -> None:
        outputs = (path for path in self.folder.glob("[!.]*") if path.name != "record.json" and path.is_file())
        self.files = {path.name: _file_digest(path) for path in outputs}
        content = from_json(self.model_dump_json())
        self.seal = content["seal"] = _seal(content)
        write_whole(self.folder / "record.json", to_json(content, indent=1))

    @classmethod
    def parse(cls, text: bytes, where: str) -> Self:
        """The record, unless it was altered after its run."""
        try:
            content = json.loads(text)
            if content["format"] > FORMAT:
                raise InputError(f"The record of {where} has format {content['format']}. Upgrade Neyman to read it.")
            if content["seal"] == _seal(content):
                return cls.model_validate(content)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, ValidationError):
            pass
        raise InputError(f"The record of {where} was altered after the run: it does not match its seal.")

    def verify_outputs(self) -> None:
        present = [name for name in self.files if (self.folder / name).exists()]
        if altered := [name for name in present if _file_digest(self.folder / name) != self.files[name]]:
            raise InputError(f"{', '.join(altered)} of run {self.run_id} was altered after the run.")


def new_run_id() -> str:
    """Ids sort by time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(3)


def failure_of(error: BaseException) -> Literal["refused", "gated", "failed"]:
    if isinstance(error, GateError):
        return "gated"
    return "refused" if isinstance(error, InputError) else "failed"


def status_of(status: str, is_rerun: bool, is_accepted: bool) -> str:
    """As a list of runs shows it."""
    if is_rerun:
        return f"{status} (rerun)"
    return f"{status} (accepted)" if is_accepted else status


def current_user() -> str:
    """The name that a team's MLflow knows, or else the system's. A container's user may have only a number."""
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"


def time_of(run_id: str) -> float:
    return datetime.strptime(run_id[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC).timestamp()


def path_of(run_id: str) -> Path:
    return folder("runs") / run_id / "record.json"


def read(run_id: str) -> Record:
    return Record.parse(path_of(run_id).read_bytes(), f"run {run_id}")


def flat(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values that are not None, by dotted key."""
    found: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            found |= flat(value, f"{prefix}{key}.")
        elif value is not None:
            found[f"{prefix}{key}"] = value
    return found


def _seal(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content | {"seal": ""}, sort_keys=True).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return str(hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest())
