"""Load the data, and keep a snapshot of them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from neyman.inputs.build import build
from neyman.inputs.columns import Readings
from neyman.inputs.roles import Named, resolve
from neyman.inputs.row_hashes import RowHashes
from neyman.inputs.snapshot import Snapshot
from neyman.inputs.source import Source
from neyman.runtime import snapshots
from neyman.runtime.feed import Inventory
from neyman.runtime.record import FEED_FILE, Data
from neyman.runtime.retries import patient
from neyman.sample import PLAIN_NUMBER, Sample, digest
from neyman.spec import Spec
from neyman.tasks.settle import settled
from neyman.tasks.step import current_record, step


@dataclass(frozen=True)
class Plan:
    """A spec with its open data, and each analysis's columns. Roles are resolved here, once."""

    spec: Spec
    source: Source
    named: list[Named]
    earlier: Readings = field(default_factory=dict)

    @classmethod
    def of(cls, spec: Spec, source: Source) -> Self:
        return cls(spec, source, [resolve(analysis, source.names, spec.run.date) for analysis in spec.analyses])

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.named for name in one.used))


def load(plan: Plan) -> list[Sample]:
    """A sample for each analysis, from one reading of the data. The run's record describes them as they were read."""
    record = current_record()
    hashes = RowHashes(plan.source) if record and record.series and plan.spec.run.is_monitored else None
    samples = _load(replace(plan, source=hashes.source) if hashes else plan)
    if record:
        columns, prints = [one for sample in samples for one in sample.columns], [one.fingerprint for one in samples]
        readings = {name: reading for sample in samples for name, reading in sample.origin.readings.items()}
        record.data = Data(
            source=record.spec["data"] or "a frame",
            fingerprint=prints[0] if len(samples) == 1 else digest(*prints),
            rows=samples[0].n,
            columns={column.name: column.digest for column in columns},
            types={column.name: "categories" for column in columns if column.levels},
            readings={name: reading for name, reading in readings.items() if reading is not PLAIN_NUMBER},
        )
        if hashes:
            record.data.feed, smallest = hashes.summary()
            inventory = Inventory(files=dict(plan.source.files), smallest_hashes=smallest)
            (record.folder / FEED_FILE).write_text(inventory.model_dump_json())
    return list(map(settled, samples, plan.spec.analyses))


@step("load data")
@patient
def _load(plan: Plan) -> list[Sample]:
    source = plan.source.held(plan.used) if len(plan.named) > 1 else plan.source
    return [build(source, *one, plan.earlier) for one in zip(plan.spec.analyses, plan.named, strict=True)]


@contextmanager
def kept(plan: Plan, run_id: str) -> Iterator[Plan]:
    """The plan, keeping what is read from its source as the run's snapshot if the block ends well."""
    if not plan.spec.run.snapshot:
        yield plan
        return
    with snapshots.in_use(), ThreadPoolExecutor(1) as writer:
        snapshot = Snapshot(plan.source, writer)
        yield replace(plan, source=snapshot.source)
        snapshots.claim(run_id, snapshot.finish(), plan.spec.run.snapshot_days)


def as_path(plan: Plan, run_id: str) -> Path | None:
    """A snapshot of the columns used, so that a flow can be given a path instead of rows."""
    if plan.spec.run.snapshot:
        with kept(plan, run_id) as keeping:
            deque(keeping.source.columns(plan.used), maxlen=0)
    return snapshots.claimed(run_id)
