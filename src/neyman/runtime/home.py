"""NEYMAN_HOME, where all state lives."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from neyman.runtime import filesystem


def folder(*parts: str) -> Path:
    """A folder in the home, which is created private to the user."""
    home = Path(os.environ.get("NEYMAN_HOME") or "~/.neyman").expanduser().absolute()
    if not (place := home.joinpath(*parts)).is_dir():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            (home := home / part).mkdir(mode=0o700, exist_ok=True)
    return place


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A file to write, which then takes `path`'s place, so that a reader never finds a part of it."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with drafted(path) as draft:
        draft.write_bytes(content)


def lockable(path: Path) -> Path:
    """Where to keep a lock or a database: at `path`, unless that is in a home whose filesystem has no locks."""
    home = folder()
    if filesystem.has_locks(home) or not path.is_relative_to(home):
        return path
    moved = filesystem.stand_in(home) / path.relative_to(home)
    moved.parent.mkdir(parents=True, exist_ok=True)
    return moved


def lockable_folder(*parts: str) -> Path:
    (place := lockable(folder(*parts))).mkdir(exist_ok=True)
    return place


def open_lock(path: Path) -> IO[str]:
    """The file, ready for `taken`. NFS shares a lock only among readers, and gives all of it only to a writer."""
    return lockable(path).open("a+")


@contextmanager
def locked(path: Path, kind: int = fcntl.LOCK_EX) -> Iterator[IO[str]]:
    """Wait for the file's lock, and hold it until the block ends."""
    with open_lock(path) as lock:
        fcntl.flock(lock, kind)
        yield lock


def taken(lock: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """Whether another holds the file's lock. If not, the caller now does, until it closes the file or dies."""
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # a byte-range lock may refuse with either
        return True
    return False
