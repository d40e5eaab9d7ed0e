"""NEYMAN_HOME, where all state lives."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4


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


@contextmanager
def locked(path: Path, kind: int = fcntl.LOCK_EX) -> Iterator[IO[str]]:
    """Wait for the file's lock, and hold it until the block ends."""
    with path.open("a") as lock:
        fcntl.flock(lock, kind)
        yield lock


def taken(lock: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """Whether another holds the file's lock. If not, the caller now does, until it closes the file or dies."""
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
