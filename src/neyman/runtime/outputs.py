"""`out`, which holds the files of one run. `result.json` comes last, and lists the others with their SHA-256.

While files are being replaced a journal names them, so that a later run can tell ours from the user's.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from neyman.errors import InputError
from neyman.runtime.home import folder, locked
from neyman.runtime.places import Place
from neyman.runtime.record import Record
from neyman.sample import digest

RESULT, JOURNAL = "result.json", ".neyman-publishing"
UNLISTED = (
    "report.html",
    "predictions.parquet",
    "influence.parquet",
    "cate.parquet",
    "replications.parquet",
    "forest.npz",
    "tree.svg",
)
"""What release 0.1.0, whose `result.json` lists no files, may have left."""
SIGN_OF_A_REPORT, SET_ASIDE = b"<summary>The resolved spec</summary>", ".yours"
DRAFT = re.compile(r"\.(?P<of>.+)\.[0-9a-f]{32}")


def checksums(files: Iterable[Path]) -> dict[str, str]:
    found = {}
    for path in files:
        with path.open("rb") as stream:
            found[path.name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return found


def published(out: Place) -> dict[str, Any] | None:
    """The result that is there, if it is one of ours."""
    result = _parsed(out.read(RESULT))
    return result if _is_our_result(result) else None


def published_run(out: Place) -> Record | None:
    """As much of its record as the result holds."""
    result = published(out) or {}
    with suppress(KeyError, TypeError, ValidationError):
        return Record.model_validate(result["provenance"] | {"status": "finished", "result": result})
    return None


def require_no_other_result(out: Place) -> None:
    if (found := _parsed(out.read(RESULT))) is not None and not _is_our_result(found):
        raise InputError(
            f"out: '{out.url}' has a {RESULT} that Neyman did not write. Move it, or choose another `out`."
        )


def is_unfinished(out: Place) -> bool:
    return JOURNAL in out.names()


def listed_files(run_folder: Path) -> list[str]:
    return _plain_names(json.loads((run_folder / RESULT).read_bytes()).get("files", ()))


def publish(run_folder: Path, out: Place) -> None:
    names = listed_files(run_folder)
    with locked(folder("publishing") / digest(out.url)):
        ours, present = _ours(out), out.names()
        for name in names:
            if name in present and name not in ours:
                aside = name + SET_ASIDE
                while aside in present:
                    aside += SET_ASIDE
                out.rename(name, aside)
                print(f"'{out.url}' had a {name} that Neyman did not write. It is now {aside}.", file=sys.stderr)
        ours.update(names)
        out.write(JOURNAL, json.dumps(sorted(ours)).encode())
        out.upload({name: run_folder / name for name in names})
        for name in out.names():
            is_draft = (draft := DRAFT.fullmatch(name)) and draft["of"] in {*ours, RESULT, JOURNAL}
            if is_draft or (name in ours and name not in names):
                out.remove(name)
        out.write(RESULT, run_folder / RESULT)
        out.remove(JOURNAL)


def _ours(out: Place) -> set[str]:
    """The files that earlier runs wrote. Where no result lists them, a report of ours shows that a run was here."""
    begun = _plain_names(_parsed(out.read(JOURNAL)))
    if earlier := published(out):
        return {*begun, *_plain_names(earlier.get("files", UNLISTED))}
    if not begun and SIGN_OF_A_REPORT in (out.read("report.html") or b""):
        return set(UNLISTED)
    return set(begun)


def _is_our_result(content: Any) -> bool:
    return isinstance(content, dict) and "run_id" in content


def _parsed(content: bytes | None) -> Any:
    with suppress(ValueError):
        return json.loads(content or b"")
    return None


def _plain_names(names: Any) -> list[str]:
    """Others can write to `out`, so a name that is read there must not lead out of it."""
    if not isinstance(names, dict | list | tuple):
        return []
    return [name for name in names if isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)]
