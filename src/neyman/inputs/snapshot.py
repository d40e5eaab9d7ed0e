"""A snapshot: the source's columns as they were read, in Arrow files named by their content, and a list of them.

Runs share the files that they have in common. Format 1. The listing and the parts carry checksums, except those that
release 0.1.0 wrote.
"""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.errors import InputError
from neyman.inputs import snapshot_parts
from neyman.inputs.cells import Cells, label
from neyman.inputs.source import Source, as_cells
from neyman.runtime import checksummed
from neyman.runtime.home import folder, write_whole
from neyman.sample import digest

SPELLING = ("typed", "decimal", "one_mark")
PART_BYTES = 1 << 20
"""Short columns share a file until it has this size."""


class Snapshot:
    """Keeps each column that passes through `source`. `writer` does the writing, while the run goes on."""

    def __init__(self, source: Source, writer: Executor) -> None:
        self._original, self._writer, self._folder = source, writer, folder("snapshots")
        self._columns: dict[str, dict[str, Any]] = {}
        self._waiting: list[tuple[str, pa.Array | np.ndarray]] = []
        self._writes: list[Future[None]] = []
        self._bytes = 0

    @property
    def source(self) -> Source:
        return replace(self._original, read=self._read)

    def finish(self) -> Path:
        self._flush()
        for write in self._writes:
            write.result()
        about = {key: getattr(self._original, key) for key in (*SPELLING, "names")}
        listing = checksummed.encode({"format": 1, **about, "columns": list(self._columns.values())})
        write_whole(path := self._folder / f"{digest(listing)}.snapshot", listing)
        return path

    def _read(self, positions: Sequence[int]) -> Iterator[Cells]:
        for position, cells in zip(positions, self._original.read(positions), strict=True):
            kept = cells if isinstance(cells, np.ndarray) else _array(cells)
            self._waiting.append((self._original.names[position], kept))
            self._bytes += kept.nbytes
            if self._bytes >= PART_BYTES:
                self._flush()
            yield kept if kept is cells else as_cells(pa.chunked_array(kept))  # the run sees what a rerun will

    def _flush(self) -> None:
        if self._waiting:
            names, arrays = zip(*self._waiting, strict=True)
            part = f"{digest(*map(_content, arrays))}.arrow"
            self._writes.append(self._writer.submit(snapshot_parts.keep, self._folder / part, arrays))
            self._columns |= {name: {"name": name, "part": part, "position": j} for j, name in enumerate(names)}
            self._waiting, self._bytes = [], 0


def as_table(path: Path) -> pa.Table:
    """The snapshot as one table, with how its cells were spelled in the schema's metadata.

    The source's other columns are there but empty, so that globs, `exclude` and graphs mean what they did.
    """
    try:
        return _table(path)
    except InputError:
        raise
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        raise InputError(
            f"The snapshot '{path}' is damaged or incomplete. Rerun with `--data` and your copy of the data; "
            "its fingerprint is checked."
        ) from None


def _table(path: Path) -> pa.Table:
    listing = checksummed.decode(path.read_bytes())
    if listing["format"] != 1:
        raise InputError(f"The snapshot '{path}' has format {listing['format']}. Upgrade Neyman to read it.")
    files = {column["part"] for column in listing["columns"]}
    parts = {file: snapshot_parts.read(path.with_name(file), needs_checksum="checksum" in listing) for file in files}
    columns = {column["name"]: parts[column["part"]].column(column["position"]) for column in listing["columns"]}
    unread = pa.nulls(max(map(len, columns.values())))
    return pa.table(
        {name: columns.get(name, unread) for name in listing["names"]},
        metadata={"neyman": json.dumps({key: listing[key] for key in ("format", *SPELLING) if key in listing})},
    )


def _array(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.CategoricalDtype) and len({*map(label, series.cat.categories)}) == len(
        series.cat.categories
    ):
        series = series.cat.rename_categories(label)
    try:
        array = pa.array(series)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array(
        series.astype(object).map(label, na_action="ignore").astype("str")
    )  # mixed cells are read as text anyway


def _content(array: pa.Array | np.ndarray) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array
    table, sink = pa.table([array], names=["column"]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)
