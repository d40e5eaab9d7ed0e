"""What waits for MLflow: a mark for each unsent run, which holds the reason if the run was rejected."""

import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from neyman.errors import InputError
from neyman.options import without_credentials
from neyman.runtime import checksummed
from neyman.runtime.home import folder, write_whole
from neyman.runtime.mlflow_address import destination

REASON_LENGTH = 500
SECRET_VARIABLE = re.compile(r"PASSWORD|TOKEN|SECRET|_KEY|CONNECTION_STRING")
SECRET_TEXT = re.compile(r"\b(Basic|Bearer) [\w.~+/=-]{8,}|\?[\w-]+=\S+")
"""A header that a server quotes back, or the query of a signed address."""


def outbox() -> Path:
    """Each destination has its own, so that a record goes only where its run meant it to."""
    return folder("outbox", sha256(without_credentials(destination()).encode()).hexdigest()[:16])


def unsent() -> list[str]:
    return sorted(mark.stem for mark in outbox().glob("*.unsent"))


def add(run_id: str) -> None:
    _mark(run_id).touch()


def remove(run_id: str) -> None:
    _mark(run_id).unlink(missing_ok=True)


def has_record(run_id: str) -> bool:
    return (folder("runs") / run_id / "record.json").exists()


def reject(run_id: str, error: Exception) -> None:
    _write(_mark(run_id), reason(error))


def rejections() -> dict[str, str]:
    """Why MLflow did not take a run, by the run's id. It reads only the outbox, and asks no server."""
    reasons = {mark.stem: _read(mark) for mark in outbox().glob("*.unsent")}
    return {run_id: why for run_id, why in reasons.items() if why and has_record(run_id)}


def reason(error: Exception) -> str:
    """The error as one short line, without credentials."""
    text = str(error) if type(error) in (InputError, OSError) else f"{type(error).__name__}: {error}"
    text = SECRET_TEXT.sub("***", without_credentials(text))
    secrets = [value for key, value in os.environ.items() if SECRET_VARIABLE.search(key) and len(value) > 5]
    with suppress(ValueError):
        if password := urlsplit(destination()).password:
            secrets += [password, unquote(password)]
    if password := os.environ.get("MLFLOW_TRACKING_PASSWORD"):
        secrets.append(password)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= REASON_LENGTH else f"{line[:REASON_LENGTH]}…"


def leave_notice(text: str) -> None:
    """Nobody hears a writer, so the next command speaks for it."""
    _write(outbox() / f"{time.time_ns()}.notice", text)


def take_notices() -> list[str]:
    notices = []
    for path in sorted(outbox().glob("*.notice")):
        notices.append(_read(path))
        path.unlink(missing_ok=True)
    return [notice for notice in notices if notice]


def _mark(run_id: str) -> Path:
    return outbox() / f"{run_id}.unsent"


def _write(path: Path, text: str) -> None:
    write_whole(path, checksummed.encode({"text": text}))


def _read(path: Path) -> str:
    with suppress(FileNotFoundError, ValueError, KeyError):
        return str(checksummed.decode(path.read_bytes())["text"])
    return ""
