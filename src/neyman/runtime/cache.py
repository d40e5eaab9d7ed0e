"""The fold cache: arrays by content key, each in one checksummed file, without pickle. It is always disposable."""

import json
import os
import re
import time
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, Literal

import fsspec
import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import ByteSize, TypeAdapter, ValidationError

from neyman.errors import InputError
from neyman.runtime.home import folder
from neyman.runtime.places import Place

Arrays = dict[str, NDArray[Any]]
CHECKSUM_BYTES = 16
DEFAULT_CAP = "10GB"
_OURS = re.compile(r"/[0-9a-f]{2}/\.?[0-9a-f]{32}(\.[0-9a-f]{32})?$")
"""An entry, or the draft of one. Pruning touches nothing else in a shared folder."""
of_client: ContextVar[str | None] = ContextVar("of_client", default=None)
"""On a Dask worker, the cache that was chosen by the process whose task this is."""


def chosen() -> str | None:
    """NEYMAN_CACHE, in a form that means the same to a process in another folder."""
    place = os.environ.get("NEYMAN_CACHE") or None
    return place if place is None or "://" in place else str(Path(place).expanduser().absolute())


def location() -> str:
    return of_client.get() or chosen() or str(folder("cache"))


def cap() -> int:
    return size_in_bytes(os.environ.get("NEYMAN_CACHE_SIZE") or DEFAULT_CAP)


def size_in_bytes(text: str) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValidationError:
        raise InputError(f"Expected a cache size such as 500MB or 20GB, found '{text}'.") from None


def load(key: str) -> Arrays | None:
    """The entry, or None if it is absent, damaged or out of reach."""
    files, path = _place(key)
    try:
        content = memoryview(files.cat_file(path))
    except Exception:  # each remote file system has errors of its own
        return None
    if content[:CHECKSUM_BYTES] != _checksum(key, content[CHECKSUM_BYTES:]):
        return None
    if getattr(files, "local_file", False):
        with suppress(OSError):
            os.utime(path)  # so that the least recently used go first
    with suppress(ValueError):
        return _unpacked(content[CHECKSUM_BYTES:])
    return None


def _packed(arrays: Arrays) -> bytes:
    """A list of the arrays, and then their bytes. numpy's own files are parsed with `ast`, which is not safe in
    threads in some versions of Python.
    """
    orders: dict[str, Literal["C", "F"]] = {name: "F" if np.isfortran(one) else "C" for name, one in arrays.items()}
    if any(one.dtype.hasobject for one in arrays.values()):
        raise ValueError("Only arrays of numbers or text can be cached.")
    listing = json.dumps([[name, one.dtype.str, one.shape, orders[name]] for name, one in arrays.items()]).encode()
    return b"".join([len(listing).to_bytes(8), listing, *(one.tobytes(orders[name]) for name, one in arrays.items())])


def _unpacked(content: memoryview) -> Arrays:
    start, arrays = 8 + int.from_bytes(content[:8]), {}
    for name, kind, shape, order in json.loads(bytes(content[8:start])):
        flat = np.frombuffer(content, kind, prod(shape), start).copy()
        arrays[name], start = flat.reshape(shape, order=order), start + flat.nbytes
    return arrays


def store(key: str, arrays: Arrays) -> int:
    """Returns the bytes stored. A cache that cannot be written to costs time, never a result."""
    content = _packed({name: np.asarray(values) for name, values in arrays.items()})
    try:
        Place(location(), retries=False).write(_name(key), _checksum(key, memoryview(content)) + content)
    except (OSError, InputError):
        return 0
    return len(content)


def forget(key: str) -> None:
    files, path = _place(key)
    with suppress(FileNotFoundError):
        files.rm_file(path)


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    used: float


def entries() -> list[Entry]:
    """The most recently used first."""
    files, root = _root()
    found = []
    for path, info in files.find(root, maxdepth=2, detail=True).items():
        if _OURS.search(path):
            used = info["mtime"] if isinstance(info.get("mtime"), float) else files.modified(path).timestamp()
            found.append(Entry(path, info["size"], used))
    return sorted(found, key=lambda entry: -entry.used)


def prune(most_bytes: int, most_days: float | None = None) -> list[Entry]:
    """Remove the least recently used entries until the rest fit, and return them."""
    files, total, removed = _root()[0], 0, []
    for entry in entries():
        total += entry.size
        if total > most_bytes or (most_days is not None and time.time() - entry.used > most_days * 86_400):
            with suppress(FileNotFoundError, PermissionError):
                files.rm_file(entry.path)
                removed.append(entry)
    return removed


def keep_within_cap(stored: int) -> None:
    """Listing a large cache is slow, so it is pruned each time this home has added a twentieth of the cap."""
    if not stored:
        return
    limit, tally = cap(), folder() / "cache-tally"
    with suppress(Exception):
        with tally.open("a") as lines:
            lines.write(f"{stored}\n")
        counts = tally.read_bytes().split()
        damaged = not all(count.isdigit() for count in counts)
        if damaged or sum(map(int, counts)) > limit // 20:
            tally.unlink()
            prune(limit - limit // 20)


def _root() -> tuple[Any, str]:
    try:
        files, root = fsspec.url_to_fs(location())
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot use NEYMAN_CACHE: {error}") from None
    return files, root.rstrip("/")


def _place(key: str) -> tuple[Any, str]:
    files, root = _root()
    return files, f"{root}/{_name(key)}"


def _name(key: str) -> str:
    return f"{key[:2]}/{key}"


def _checksum(key: str, payload: memoryview) -> bytes:
    state = xxhash.xxh3_128(key.encode())
    state.update(payload)
    return state.digest()
