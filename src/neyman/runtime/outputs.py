"""Copying a good run's outputs to the folder that the user asked for."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from neyman.errors import InputError
from neyman.runtime.home import drafted


def require_writable(out: str | None) -> None:
    """Before the run, so that a wrong folder costs no time."""
    if out is not None:
        nearest = next(path for path in (Path(out).absolute(), *Path(out).absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"out: Cannot write to '{out}': '{nearest}' is not a folder that you may write to.")


def copy_outputs(folder: Path, names: Iterable[str], out: Path) -> None:
    """No file is replaced until all are copied, and `result.json` comes last, for whoever waits for it."""
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name in ("result.json", "report.html", *names):
            shutil.copyfile(folder / name, drafts.enter_context(drafted(out / name)))
