"""Care of the home's two SQLite databases: finding damage, setting aside, backing up and migrating.

Whoever changes a database here holds its lock.
"""

import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory

from neyman.runtime.home import drafted, write_whole

GLANCE_SECONDS = 0.02
"""How long a run looks for damage. Writers and starting servers read the whole database."""
WAIT_SECONDS = 60
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
"""The last is a missing table. A database that is busy, read-only or on a failing disk is not damaged."""
COMPANIONS = ("-wal", "-shm", "-journal")
TITLES = {"mlflow": "MLflow", "prefect": "Prefect"}


def is_damaged(path: Path, seconds: float | None = None) -> bool:
    """Whether SQLite finds a fault, within so many seconds if they are given."""
    if not path.exists():
        return False
    if path.stat().st_size == 0:
        return True
    try:
        with _connected(path, WAIT_SECONDS if seconds is None else seconds) as database:
            database.execute("SELECT version_num FROM alembic_version").fetchall()
            if seconds is not None:
                deadline = time.monotonic() + seconds
                database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        return code & 0xFF in DAMAGE or code == sqlite3.SQLITE_IOERR_SHORT_READ  # a write-ahead log that was cut
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes
        return True


def is_lost(path: Path) -> bool:
    return not path.exists() and _noted_version(path) is not None


def is_open(path: Path) -> bool:
    """Whether a database in WAL mode has all the files that it has while it is in use."""
    return all(Path(f"{path}{ending}").exists() for ending in ("", "-wal", "-shm"))


def checkpoint(path: Path) -> None:
    """Empty the write-ahead log into the database, if that needs no waiting, so that losing the log loses nothing."""
    if is_open(path) and Path(f"{path}-wal").stat().st_size and not is_damaged(path, GLANCE_SECONDS):
        with suppress(sqlite3.Error), _connected(path, seconds=0) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def set_aside(path: Path) -> Path:
    """Rename the database, and the files that SQLite keeps beside it, and return the new name."""
    aside = Path(f"{path}.damaged-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    for ending in (*COMPANIONS, ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(f"{aside}{ending}")
    return aside


def is_current(path: Path, library: str) -> bool:
    """Whether the installed version of the library is the one that last wrote the database."""
    return path.exists() and _noted_version(path) == _installed(library)


def note_version(path: Path, library: str) -> None:
    write_whole(Path(f"{path}.version"), _installed(library).encode())


def back_up(path: Path) -> Path:
    """A backup is named by its schema, so it only ever replaces an earlier one that the same libraries can open."""
    try:
        with _connected(path) as database:
            (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        backup = Path(f"{path}.backup-{_noted_version(path) or 'unknown'}-{revision}")
        with drafted(backup) as draft:
            _copy(path, draft)
    except sqlite3.Error as error:
        raise OSError(f"{path} could not be backed up, so it was not migrated: {error}.") from None
    return backup


@contextmanager
def migrating(path: Path, library: str) -> Iterator[Path]:
    """A copy for the library's command to migrate or create. Only if that succeeds does the database change."""
    for abandoned in path.parent.glob(".migrating-*"):  # by a migration that was killed
        shutil.rmtree(abandoned, ignore_errors=True)
    try:
        with TemporaryDirectory(prefix=".migrating-", dir=path.parent, ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch) / path.name
            if path.exists():
                _copy(path, copy)
            yield copy
            if path.exists():
                _copy(copy, path)  # in one transaction
            else:
                set_aside(path)  # a journal that outlived its database must not be applied to the new one
                copy.rename(path)
    except CalledProcessError as failure:
        raise OSError(_explained(failure, path, library)) from None
    except sqlite3.Error as error:
        raise OSError(f"{path} could not be migrated, and is unchanged: {error}.") from None
    note_version(path, library)


def _explained(failure: CalledProcessError, path: Path, library: str) -> str:
    title, output = TITLES[library], failure.stdout + failure.stderr
    if b"Can't locate revision" in output:  # Alembic's words; both libraries migrate with it
        noted = _noted_version(path)
        writer = f"{title} {noted}" if noted and noted != _installed(library) else f"a later {title}"
        return (
            f"{path} was written by {writer}, and is too new for the installed {_installed(library)}. "
            f"It is unchanged. Upgrade {title}, or move the file away to start a new one."
        )
    write_whole(log := Path(f"{path}.migration.log"), output)
    return (
        f"{title} {_installed(library)} could not migrate {path}, which is unchanged; see {log}. "
        f"Go back to the earlier {title}, or move the file away to start a new one."
    )


@cache
def _installed(library: str) -> str:
    return version(library)


def _noted_version(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        text = Path(f"{path}.version").read_text(errors="replace").strip()
        if re.fullmatch(r"\d[\w.+!]{2,40}", text):
            return text
    return None


def _copy(source: Path, target: Path) -> None:
    def give_up_if_busy(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # Python would try again for ever
            raise sqlite3.OperationalError("another program holds its lock")

    with _connected(source) as reading, closing(sqlite3.connect(target, WAIT_SECONDS)) as writing:
        reading.backup(writing, progress=give_up_if_busy)


def _connected(path: Path, seconds: float = WAIT_SECONDS) -> AbstractContextManager[sqlite3.Connection]:
    """It never creates the file."""
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", seconds, uri=True))
