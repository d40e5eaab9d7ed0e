"""Where data come from: a file, a folder, a URL or a frame."""

import errno
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile

import fsspec
import pandas as pd
import pyarrow as pa
import tenacity

from neyman.errors import InputError, suggest
from neyman.inputs import sheets, snapshot
from neyman.inputs.cells import Cells
from neyman.inputs.source import Source, as_cells, from_frame, from_table, spelling_of
from neyman.options import without_credentials

TEXT = (".csv", ".tsv", ".txt", ".tab")
COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
ARROW = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc"}
PASSING = (errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def _passing(error: BaseException | None) -> bool:
    """Whether trying again could help: a lost connection, a busy server or a failing disk, but never a refusal."""
    if error is None or isinstance(error, InputError):
        return False
    status = getattr(error, "status", None)
    if isinstance(status, int):
        return status >= 500 or status == 429
    kind = isinstance(error, ConnectionError | TimeoutError) or type(error).__module__.startswith("aiohttp")
    return kind or getattr(error, "errno", None) in PASSING or _passing(error.__cause__)


patient = tenacity.retry(
    retry=tenacity.retry_if_exception(_passing),
    stop=tenacity.stop_after_attempt(4),
    wait=tenacity.wait_exponential(),
    reraise=True,
)
"""Retries a reading after 1, 2 and 4 seconds."""


@patient
def open_source(data: Any, sheet: str | None = None) -> Source:
    """A path or URL, or a pandas, Arrow or polars frame."""
    if data is None:
        raise InputError("`data` is required: the file, URL or frame to analyse.")
    if isinstance(data, str | Path):
        with _readable(str(data)):
            return _open_file(str(data), sheet)
    if isinstance(data, pd.DataFrame):
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        return from_frame(data.reset_index(named) if named else data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return from_table(pa.table(data))
    raise InputError(f"Expected a path or a pandas, Arrow or polars frame as data, found {type(data).__name__}.")


def is_workbook(url: str) -> bool:
    return any(suffix.lower() in EXCEL for suffix in PurePosixPath(without_credentials(url)).suffixes)


def _open_file(url: str, sheet: str | None) -> Source:
    files, path = fsspec.url_to_fs(url)
    try:
        is_folder = files.info(path)["type"] == "directory"
    except FileNotFoundError as error:
        if _passing(error):
            raise ConnectionError(f"Cannot reach '{without_credentials(url)}'.") from None
        folder = Path(path).parent
        near = [entry.name for entry in folder.iterdir()] if "://" not in url and folder.is_dir() else []
        hint = suggest(Path(path).name, near, most=0)
        raise InputError(f"There is no data file '{without_credentials(url)}'. {hint}".strip()) from None
    if url.endswith(".snapshot"):
        return from_table(snapshot.as_table(Path(path)))
    suffixes = [suffix.lower() for suffix in PurePosixPath(without_credentials(url)).suffixes] or [""]
    packed = suffixes.pop() if suffixes[-1] in COMPRESSED else None
    kind = suffixes[-1] if suffixes else ".csv"
    if not packed and (kind in ARROW or is_folder):
        return _arrow(url, files, path, ARROW.get(kind, "parquet"))
    with files.open(path, compression=fsspec.utils.compressions.get((packed or ".")[1:])) as stream:
        if kind in TEXT:
            return sheets.delimited(stream.read())
        if kind in EXCEL:
            return sheets.workbook(stream, sheet)
        if kind == ".dta":
            return sheets.stata(stream)
    known = ", ".join([*ARROW, *TEXT, *EXCEL, ".dta"])
    raise InputError(f"Cannot tell the format of '{without_credentials(url)}' from its name. Known endings: {known}.")


def _arrow(url: str, files: Any, path: str, kind: str) -> Source:
    import pyarrow.dataset

    local = "://" not in url
    dataset = pyarrow.dataset.dataset(path, format=kind, filesystem=None if local else files, partitioning="hive")
    if len(dataset.files) > 1:  # a column that only some files have, or that is all null in the first
        schemas = [dataset.schema, *(fragment.physical_schema for fragment in dataset.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        dataset = pyarrow.dataset.dataset(path, schema, kind, None if local else files, "hive")
    names = dataset.schema.names

    def read(positions: Sequence[int]) -> Iterator[Cells]:
        step = max(1, 20_000_000 // max(dataset.count_rows(), 1))  # so that memory holds little twice
        for start in range(0, len(positions), step):
            chosen = {names[j]: pyarrow.dataset.field(names[j]) for j in positions[start : start + step]}
            with _readable(url):
                table = dataset.to_table(columns=chosen)
            yield from map(as_cells, table.columns)
        table = None
        pa.default_memory_pool().release_unused()

    return Source(names, read, rows=dataset.count_rows, **spelling_of(dataset.schema))


@contextmanager
def _readable(url: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, EOFError, BadZipFile, ImportError, OSError, LZMAError, zlib.error, pa.ArrowException) as error:
        if _passing(error):
            raise
        raise InputError(f"Cannot read '{without_credentials(url)}'.", cells=without_credentials(str(error))) from error
