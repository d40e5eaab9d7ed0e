"""Where data come from: a file, a folder, a glob, a URL, a database or a frame."""

import datetime
import glob
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
import pandas as pd
import pyarrow as pa
from fsspec.implementations.zip import ZipFileSystem

from neyman.errors import InputError, suggest
from neyman.inputs import snapshot, storage
from neyman.inputs.cells import Cells
from neyman.inputs.formats.columnar import delta, feather, parquet
from neyman.inputs.formats.delimited import delimited
from neyman.inputs.formats.labelled import labelled
from neyman.inputs.formats.r import r_data
from neyman.inputs.formats.stacked import stacked
from neyman.inputs.formats.stored import Stored
from neyman.inputs.formats.workbook import workbook
from neyman.inputs.parallel import over_columns
from neyman.inputs.source import Source, as_cells, from_frame, from_table
from neyman.inputs.storage import File
from neyman.options import without_credentials
from neyman.runtime.places import filesystem
from neyman.runtime.retries import is_denial, is_passing, patient

READERS: dict[str, Callable[[File], Stored]] = {
    **dict.fromkeys((".parquet", ".pq"), parquet),
    **dict.fromkeys((".feather", ".arrow"), feather),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab"), delimited),
    **dict.fromkeys((".sav", ".zsav"), partial(labelled, reader="read_sav")),
    ".dta": partial(labelled, reader="read_dta"),
    ".sas7bdat": partial(labelled, reader="read_sas7bdat"),
    ".xpt": partial(labelled, reader="read_xport"),
}
READERS_OF_A_SHEET: dict[str, Callable[[File, str | None], Stored]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), workbook),
    **dict.fromkeys((".rds", ".rda", ".rdata"), r_data),
}
ENDINGS = (*READERS, *READERS_OF_A_SHEET)
DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb", ".ddb")
NO_DATA = re.compile(r"(^|/)([._][^/=]*(/|$)|(~\$|readme|licen[cs]e)[^/]*$)", re.IGNORECASE)
"""Such as _SUCCESS, .crc files, __MACOSX, Excel's locks and README.txt."""
CELLS_AT_ONCE = 50_000_000
"""Columns are read in batches where the format allows, so that memory holds little twice."""


@patient
def open_source(
    data: Any, sheet: str | None = None, query: str | None = None, date: datetime.date | None = None
) -> Source:
    """A path or URL, or a pandas, Arrow or polars frame. A database takes a `query`, in which `{date}` is `date`."""
    if data is None:
        raise InputError("`data` is required: the file, URL or frame to analyse.")
    if query and not is_database(data):
        raise InputError("`query` needs a database as `data`, such as sqlite:///shop.db. To filter a file, use `rows`.")
    if isinstance(data, str | Path):
        url = str(data)
        with _readable(url):
            if is_database(url):
                from neyman.inputs.databases import queried  # its libraries are slow to import

                return from_table(queried(url, query, date))
            if url.endswith(".snapshot"):
                return from_table(snapshot.as_table(Path(url)))
            return _source(url, _open(url, sheet))
    if isinstance(data, pd.DataFrame):
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        return from_frame(data.reset_index(named) if named else data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return from_table(pa.table(data))
    raise InputError(f"Expected a path or a pandas, Arrow or polars frame as data, found {type(data).__name__}.")


def is_database(data: object) -> bool:
    """A database file, or any URL that is not of a filesystem."""
    if not isinstance(data, str | Path):
        return False
    scheme, is_url, _ = str(data).partition("://")
    if not is_url:
        return scheme.lower().endswith(DATABASES) and not Path(data).is_dir()
    return scheme.rpartition("::")[2] not in {"abfss", *fsspec.available_protocols(), *fsspec.registry}


def is_workbook(url: str) -> bool:
    """Whether the data can hold several tables, among which `sheet` chooses."""
    return any(suffix.lower() in READERS_OF_A_SHEET for suffix in PurePosixPath(without_credentials(url)).suffixes)


def _open(url: str, sheet: str | None) -> Stored:
    system, path = filesystem(url)
    if (zipped := re.fullmatch(r"(.*?\.zip)(?:/(.*)|(\?.*))?", path, re.IGNORECASE)) and system.isfile(
        outer := zipped[1] + (zipped[3] or "")
    ):
        system = ZipFileSystem(io.BytesIO(File(system, outer).content()), skip_instance_cache=True)
        path = zipped[2] or _only_member(system, url)
    is_glob = glob.has_magic(path) and not url.startswith("http") and not system.exists(path)
    if not is_glob and system.info(path)["type"] != "directory":
        return _file(system, path, _ending(path), sheet)
    if not is_glob and storage.table_format(system, path) == "Delta":
        return delta(url)
    root = re.split(r"[^/]*[*?[]", path)[0] if is_glob else path
    versions = storage.listing(system, path, is_glob=is_glob)
    paths = _data_files(versions, root)
    storage.require_plain_files(system, paths)
    endings = [_ending(one) if _ending(one) in ENDINGS else ".parquet" for one in paths]  # Hive gives files no ending
    if len({READERS.get(ending) or READERS_OF_A_SHEET[ending] for ending in endings}) > 1:
        raise InputError(f"The files are of several formats. Choose one with a glob, such as *{endings[0]}.")
    pairs = zip(paths, endings, strict=True)
    stored = stacked({one.removeprefix(root): partial(_file, system, one, ending, sheet) for one, ending in pairs})
    return replace(stored, files={one.removeprefix(root).lstrip("/"): versions[one] for one in paths})


def _file(system: Any, path: str, ending: str, sheet: str | None) -> Stored:
    if ending in READERS_OF_A_SHEET:
        return READERS_OF_A_SHEET[ending](File(system, path), sheet)
    if ending not in READERS:
        name = PurePosixPath(without_credentials(path)).name
        raise InputError(f"Cannot tell the format of '{name}' from its name. Known endings: {', '.join(ENDINGS)}.")
    return READERS[ending](File(system, path))


def _ending(path: str) -> str:
    name = PurePosixPath(without_credentials(path).lower())
    return (name.with_suffix("").suffix or ".csv") if name.suffix in storage.PACKED else name.suffix


def _data_files(paths: Iterable[str], root: str) -> list[str]:
    """Without what lies beside data. Text and unknown endings count only where there is nothing better."""
    paths = [path for path in paths if not NO_DATA.search(path.removeprefix(root))]
    known = [path for path in paths if _ending(path) in ENDINGS]
    if not paths:
        raise FileNotFoundError
    return [path for path in known if _ending(path) != ".txt"] or known or paths


def _only_member(system: Any, url: str) -> str:
    members, name = _data_files(storage.listing(system, ""), ""), PurePosixPath(without_credentials(url)).name
    if len(members) > 1:
        raise InputError(
            f"'{name}' holds {len(members):,} data files. Choose one, as in `{name}/FILE`, "
            f"or stack them, as in `{name}/**/*{_ending(members[0])}`.",
            cells=f"They include: {', '.join(members[:12])}.",
        )
    return members[0]


def _source(url: str, stored: Stored) -> Source:
    rows = stored.rows

    def read(positions: Sequence[int]) -> Iterator[Cells]:
        step = max(1, CELLS_AT_ONCE // rows if rows else len(positions))
        for start in range(0, len(positions), step):
            with _readable(url):
                columns = stored.read(positions[start : start + step])
            yield from over_columns(as_cells, (pa.chunked_array(columns.pop(0)) for _ in range(len(columns))))
        pa.default_memory_pool().release_unused()

    count = None if rows is None else lambda: rows
    return Source(stored.names, read, rows=count, files=stored.files, **asdict(stored.spelling))


@contextmanager
def _readable(url: str) -> Iterator[None]:
    """Each library has errors of its own, and any of them may quote a cell or a signed URL."""
    shown = without_credentials(url)
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"'{shown}' does not fit in memory. Use a sample, or fewer columns.") from None
    except Exception as error:
        if is_passing(error):
            raise ConnectionError(f"Cannot reach '{shown}'.") if "://" in url else error from None
        if is_denial(error):
            raise InputError(f"Access to '{shown}' was denied. Check your permissions and credentials.") from None
        if isinstance(error, FileNotFoundError):
            near = [entry.name for entry in Path(url).parent.glob("*")] if "://" not in url else []
            hint = suggest(Path(shown).name, near, most=0)
            raise InputError(f"There is no data file '{shown}'. {hint}".strip()) from None
        raise InputError(f"Cannot read '{shown}'.", cells=without_credentials(str(error))) from None
