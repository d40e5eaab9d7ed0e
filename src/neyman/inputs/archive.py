"""A replication archive: a zip of a run's record, outputs, data, analysis file and pinned requirements."""

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.parquet
from ruamel.yaml import YAML

from neyman.errors import InputError
from neyman.inputs import limits, snapshot
from neyman.runtime import migrations, snapshots
from neyman.runtime.home import drafted
from neyman.runtime.record import Record, path_of

DATA = "data.parquet"
OUTPUTS = ("record.json", "result.json", "report.html")
MOST_RECORD_BYTES = 200_000_000


def write(record: Record, path: Path, *, with_data: bool) -> None:
    kept = snapshots.claimed(record.run_id)
    if record.result is None or record.is_study or not path_of(record.run_id).exists():
        raise InputError(
            f"Run {record.run_id} is not a finished analysis in this home. Rerun it here, and export that run."
        )
    if with_data and kept is None:
        raise InputError(
            f"Run {record.run_id} has no snapshot. Export it with `--no-data`, "
            "or rerun it with `--data` and export that run."
        )
    if missing := [name for name in OUTPUTS if not (record.folder / name).exists()]:
        raise InputError(f"Run {record.run_id} has lost {' and '.join(missing)}. Rerun it, and export that run.")
    YAML().dump(migrations.as_analysis_file(record.spec) | {"data": DATA}, text := io.StringIO())
    with drafted(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        for name in OUTPUTS:
            archive.write(record.folder / name, name)
        archive.writestr("analysis.yaml", text.getvalue())
        archive.writestr("requirements.txt", "\n".join(record.requirements) + "\n")
        if with_data and kept:
            with archive.open(DATA, "w", force_zip64=True) as stream:
                pyarrow.parquet.write_table(snapshot.as_table(kept), stream)


def read(path: Path) -> tuple[Record, pa.Table | None]:
    """Two members are read, by name and into memory. Nothing is extracted, and nothing is unpickled."""
    try:
        with ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if sizes.get("record.json", 0) > MOST_RECORD_BYTES or sizes.get(DATA, 0) > limits.memory() // 2:
                raise InputError(f"'{path}' unpacks to more than this machine can hold.")
            record = Record.parse(archive.read("record.json"), f"'{path}'")
            if DATA not in sizes:
                return record, None
            data = pyarrow.parquet.ParquetFile(pa.BufferReader(archive.read(DATA)))
            limits.require_room(data.metadata.num_columns, data.metadata.num_rows)
            return record, data.read()
    except FileNotFoundError:
        raise InputError(f"There is no archive '{path}'.") from None
    except (BadZipFile, KeyError, pa.ArrowException, OSError):
        raise InputError(f"'{path}' is damaged, or is not an archive from `neyman export`.") from None
