"""Parquet, Feather and Delta, of which only the columns asked for are read."""

from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from neyman.inputs import limits
from neyman.inputs.formats.stored import Stored, optional
from neyman.inputs.source import Spelling, spelling_of
from neyman.inputs.storage import File


def parquet(file: File) -> Stored:
    with file.seekable() as stream:
        metadata = pyarrow.parquet.read_metadata(stream)
    schema = metadata.schema.to_arrow_schema()
    names = _names(schema)

    def read(positions: Sequence[int]) -> list[pa.ChunkedArray]:
        with file.seekable() as stream:
            near = isinstance(stream, pa.NativeFile)  # from a server, a few large requests are quicker than many small
            reader = pyarrow.parquet.ParquetFile(
                stream, metadata=metadata, pre_buffer=not near, buffer_size=1 << 20 if near else 0
            )
            table = reader.read([names[j] for j in positions])
        return [table.column(names[j]) for j in positions]

    return Stored(names, read, spelling_of(schema), metadata.num_rows)


def feather(file: File) -> Stored:
    with file.seekable() as stream:
        schema = pa.ipc.open_file(stream).schema
        first = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=[0]))
        rows = sum(first.get_batch(j).num_rows for j in range(first.num_record_batches))
    names = _names(schema)

    def read(positions: Sequence[int]) -> list[pa.ChunkedArray]:
        options = pa.ipc.IpcReadOptions(included_fields=[schema.get_field_index(names[j]) for j in positions])
        with file.seekable() as stream:
            table = pa.ipc.open_file(stream, options=options).read_all()
        return [table.column(names[j]) for j in positions]

    return Stored(names, read, spelling_of(schema), rows)


def delta(url: str) -> Stored:
    """The version that is current now. One partition of work keeps the rows in the same order at every reading."""
    table = optional("deltalake", "delta").DeltaTable(url)
    names = [field.name for field in table.schema().fields]

    def read(positions: Sequence[int]) -> list[pa.ChunkedArray]:
        limits.require_room(len(positions), table.count())
        in_order = {"datafusion.execution.target_partitions": 1}
        return list(pa.table(table.scan([names[j] for j in positions], session_config=in_order)).columns)

    files = {unquote(action): "" for action in pa.table(table.get_add_actions())["path"].to_pylist()}
    return Stored(names, read, Spelling(), files=files)


def _names(schema: pa.Schema) -> list[str]:
    """Without the unnamed index that pandas or Dask may have stored."""
    return [name for name in schema.names if not name.startswith(("__index_level_", "__null_dask_index__"))]
