"""Files on any filesystem: finding them, unpacking them, and reading one version of each."""

import bz2
import glob
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from zlib_ng import gzip_ng

from neyman.errors import InputError
from neyman.inputs import limits
from neyman.sample import digest

UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip_ng.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
PACKED = (".gz", ".bz2", ".xz")
MARKS_OF_CONTENT = ("size", "mtime", "ETag", "etag", "generation")
MARKS_OF_A_VERSION = (*MARKS_OF_CONTENT, "created", "ino")
LARGE = 1 << 26
"""A smaller remote file is fetched whole, which needs no server that can send a part."""


class File:
    """A file as it is now. A later reading that finds another version of it is refused."""

    def __init__(self, system: Any, path: str) -> None:
        self._system, self._path = system, path
        self._version = self._current_version()

    def content(self) -> bytes:
        limits.require_bytes(self._version["size"] or 0)
        with self._unchanged(), self._system.open(self._path) as stream:
            content: bytes = stream.read()
        unpackers = [unpack for start, unpack in UNPACKERS.items() if content.startswith(start)]
        return _unpacked(content, unpackers[0]) if unpackers else content

    @contextmanager
    def seekable(self) -> Iterator[Any]:
        is_local = isinstance(self._system, LocalFileSystem)
        if self._path.lower().endswith(PACKED) or not (is_local or (self._version["size"] or 0) > LARGE):
            yield pa.BufferReader(self.content())
        else:
            with self._unchanged(), pa.OSFile(self._path) if is_local else self._system.open(self._path) as stream:
                yield stream

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        try:
            yield
        finally:  # a change also explains any failure to read
            if self._current_version() != self._version:
                raise InputError("A data file changed while it was being read. Run again when it has been written.")

    def _current_version(self) -> dict[str, Any]:
        self._system.invalidate_cache(self._path)
        info = self._system.info(self._path)
        return {mark: info.get(mark) for mark in MARKS_OF_A_VERSION}


def _unpacked(packed: bytes, unpack: Any) -> bytes:
    """Once enough is unpacked to judge by, a file that is on course for twice the limit is refused at once."""
    source, target = io.BytesIO(packed), io.BytesIO()
    with unpack(source) as stream:
        while target.write(stream.read(1 << 22)):
            expected = target.tell() * len(packed) // source.tell() if target.tell() > LARGE else 0
            limits.require_bytes(max(target.tell(), expected // 2))
    return target.getvalue()


def listing(system: Any, path: str, *, is_glob: bool = False) -> dict[str, str]:
    """The files in a folder, or those that a glob matches or finds folders of, in order, each with its version.

    Spark leaves empty ones.
    """
    found = system.glob(path, detail=True) if is_glob else {path: {"type": "directory"}}
    for folder in [match for match, info in found.items() if info["type"] == "directory"]:
        found |= system.find(folder, detail=True)
    files = sorted(match for match, info in found.items() if info["type"] != "directory" and info["size"] != 0)
    return {file: digest([found[file].get(mark) for mark in MARKS_OF_CONTENT]) for file in files}


def table_format(system: Any, folder: str) -> str | None:
    """The kind of table whose log is in this folder. Beside its current files, such a table keeps old ones."""
    with suppress(PermissionError):  # a user may be allowed only a part of a bucket
        if system.exists(f"{folder}/_delta_log"):
            return "Delta"
        if system.exists(f"{folder}/.hoodie"):
            return "Hudi"
        if system.glob(f"{glob.escape(folder)}/metadata/*.metadata.json"):
            return "Iceberg"
    return None


def require_plain_files(system: Any, paths: list[str]) -> None:
    folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1] if "=" not in folder.name}
    for folder in sorted(folders):
        if kind := table_format(system, folder):
            advice = "Give that folder, and choose with `rows`." if kind == "Delta" else "Export it as Parquet."
            raise InputError(f"'{folder}' is a table in {kind} format, whose files include deleted rows. {advice}")
