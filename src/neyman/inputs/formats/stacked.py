"""Several files as one table, with their columns matched by name and the keys in their folders' names."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar
from urllib.parse import unquote

import pyarrow as pa

from neyman.errors import InputError, combined
from neyman.inputs.formats.stored import Stored, written

T = TypeVar("T")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def stacked(openers: Mapping[str, Callable[[], Stored]]) -> Stored:
    """By path. A column that a file lacks is missing in its rows. A key that a file holds is taken from the file."""
    paths = list(openers)
    parts = _spelled_alike(_each(paths, lambda number: openers[paths[number]]()))
    keys, most = _partition_keys(paths), Counter[str]()
    for part in parts:
        most |= Counter(part.names)
    names = list((most | Counter(keys.keys())).elements())
    marks = {part.spelling.decimal for part in parts}
    spelling = replace(parts[0].spelling, decimal=marks.pop() if len(marks) == 1 else "")

    def read(positions: Sequence[int]) -> list[pa.ChunkedArray]:
        wanted = [names[j] for j in positions]

        def piece(number: int) -> list[pa.Array]:
            part = parts[number]
            places = {name: j for j, name in enumerate(part.names)}
            own = [name for name in wanted if name in places] or part.names[:1]
            found = dict(zip(own, part.read([places[name] for name in own]), strict=True))
            rows = len(found[own[0]])
            found |= {name: pa.repeat(keys[name][number], rows) for name in keys.keys() - places.keys()}
            return [found[name] if name in found else pa.nulls(rows) for name in wanted]

        pieces = _each(paths, piece)
        return [_joined(name, [piece[j] for piece in pieces], spelling.typed) for j, name in enumerate(wanted)]

    counts = [part.rows for part in parts if part.rows is not None]
    return Stored(names, read, spelling, sum(counts) if counts else None)


def _each(paths: Sequence[str], work: Callable[[int], T]) -> list[T]:
    """The work on each file, in parallel. A refusal says which file it is about."""

    def attempt(number: int) -> T:
        try:
            return work(number)
        except pa.ArrowInvalid as error:
            raise InputError("One of the files cannot be read.", cells=f"It is {paths[number]}: {error}") from None
        except InputError as refusal:
            raise combined(
                [refusal, InputError("It is one of several files.", cells=f"See {paths[number]}.")]
            ) from None

    with ThreadPoolExecutor(pa.cpu_count()) as readers:
        return list(readers.map(attempt, range(len(paths))))


def _spelled_alike(parts: list[Stored]) -> list[Stored]:
    """`Age` in one file is `age` in another, unless some file tells two columns apart by case alone."""
    if any(len(set(map(str.casefold, part.names))) < len(set(part.names)) for part in parts):
        return parts
    first = {name.casefold(): name for part in reversed(parts) for name in part.names}
    return [replace(part, names=[first[name.casefold()] for name in part.names]) for part in parts]


def _partition_keys(paths: Sequence[str]) -> dict[str, pa.Array]:
    """Each key's value for each path: whole numbers if all are written as such, and else text."""
    folders = [dict(re.findall(r"([^/=]+)=([^/]*)/", path)) for path in paths]
    keys = {}
    for key in dict.fromkeys(key for folder in folders for key in folder):
        texts = [folder.get(key, NULL_PARTITION) for folder in folders]
        values = pa.array([None if text == NULL_PARTITION else unquote(text) for text in texts], pa.large_string())
        whole = all(re.fullmatch(rf"0|-?[1-9]\d{{0,17}}|{NULL_PARTITION}", text) for text in texts)
        keys[unquote(key)] = values.cast(pa.int64()) if whole else values
    return keys


def _joined(name: str, pieces: list[pa.Array], typed: bool) -> pa.ChunkedArray:
    pieces = [pa.nulls(len(piece)) if piece.null_count == len(piece) else piece for piece in pieces]
    try:
        return pa.concat_tables([pa.table({name: piece}) for piece in pieces], promote_options="permissive")[0]
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        kinds = {piece.type.value_type if pa.types.is_dictionary(piece.type) else piece.type for piece in pieces}
    if typed and not kinds <= {pa.null(), pa.string(), pa.large_string(), pa.string_view()}:
        found = " and ".join(sorted(map(str, kinds - {pa.null()})))
        raise InputError(f"The files disagree on the type of '{name}': {found}.")
    return pa.chunked_array([written([cell for piece in pieces for cell in piece.to_pylist()])])
