"""Analysis and study files."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from neyman.errors import InputError, suggest
from neyman.options.production import is_sql_file

MOST_BYTES = 1_000_000
MOST_VALUES = 200_000
"""With aliases expanded."""


def read_yaml(file: str | Path) -> dict[str, Any]:
    """The file's keys, with each path in it made absolute, and its own name as the default name."""
    path = Path(file).expanduser()
    if not path.is_file():
        near = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file '{file}'. {suggest(path.name, near, most=0)}".strip())
    if path.suffix.lower() in (".csv", ".parquet", ".xlsx", ".dta"):
        raise InputError(
            f"'{file}' is data, not an analysis file. Give it with `--data`, or write one with `neyman init`."
        )
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"'{file}' is larger than the limit of {MOST_BYTES:,} bytes for an analysis file.")
    keys = parse_yaml(decoded(path.read_bytes()).replace("\u00a0", " "), f"'{file}'")
    if not isinstance(keys, dict):
        raise InputError(f"'{file}' must hold keys and values, such as `outcome: income`.")
    for value in _walk(keys):
        if isinstance(value, dict):
            value |= {
                key: located(value[key], path.parent)
                for key in ("data", "file", "out", "history")
                if isinstance(value.get(key), str)
            }
            if is_sql_file(value.get("query")):
                value["query"] = located(value["query"], path.parent)
    return {"name": path.stem} | {str(key): value for key, value in keys.items()}


def read_analysis(file: str | Path) -> dict[str, Any]:
    """`read_yaml`, with the file's place in git."""
    from neyman.runtime import checkout, migrations

    keys, path = read_yaml(file), Path(file).expanduser().absolute()
    if "designs" in keys:
        raise InputError(f"'{file}' is a study. Run it with `neyman simulate`.")
    if migrations.lists_every_key(keys):
        keys = migrations.as_analysis_file(keys)
    commit, modified = checkout.git_state(path)
    origin = {"file": path.name, "folder": str(path.parent), "commit": commit, "modified": modified}
    return keys | {"origin": origin | {"accepts": bool(keys.get("accept"))}}


def parse_yaml(text: str, what: str) -> Any:
    """YAML 1.2, in which a column called `y` or `no` is text, and a repeated key is an error."""
    try:
        content = YAML(typ="safe", pure=True).load(text)
        too_many = next(islice(_walk(content), MOST_VALUES, None), _walk) is not _walk
    except (YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {what} as YAML, {problem}. Indent with spaces, and quote a value that has *, : or #."
        ) from None
    if too_many:
        raise InputError(f"With its aliases expanded, {what} has more than {MOST_VALUES:,} values.")
    return content


def decoded(content: bytes) -> str:
    return str(from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best() or "")


def located(data: str | Path, base: Path = Path()) -> str:
    """A URL as it is, or a path made absolute, also that of a database file."""
    if database := re.fullmatch(r"((?:sqlite|duckdb):///)(.+)", str(data)):
        return database[1] + located(database[2], base)
    return str(data) if "://" in str(data) else os.path.normpath((base / Path(data).expanduser()).absolute())


def _walk(value: Any) -> Iterator[Any]:
    yield value
    for item in list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _walk(item)
