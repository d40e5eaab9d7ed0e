"""A part of a snapshot: an Arrow file whose footer holds a checksum of the file's name and of all its other bytes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from neyman.runtime.home import drafted

LABEL = b"neyman xxh3-128 "
DIGITS = 32


def keep(path: Path, arrays: Sequence[pa.Array | np.ndarray]) -> None:
    """Write the part, unless it is there already and intact."""
    if path.exists() and _is_intact(path.name, _mapped(path)):
        path.touch()  # where locks cannot protect a part that is in use, its age does
        return
    table = pa.table(list(arrays), names=[str(position) for position in range(len(arrays))])
    packing = None if set(table.schema.types) == {pa.float64()} else "lz4"  # floats do not compress
    options, blank = pa.ipc.IpcWriteOptions(compression=packing), {"checksum": LABEL + b"0" * DIGITS}
    with drafted(path) as draft:
        with pa.ipc.new_file(str(draft), table.schema, options=options, metadata=blank) as writer:
            writer.write_table(table.unify_dictionaries())
        content = _mapped(draft)
        position = _position(content)
        with draft.open("r+b") as file:
            file.seek(position)
            file.write(_checksum(path.name, content, position))


def read(path: Path, *, needs_checksum: bool) -> pa.Table:
    """The columns, or a ValueError if the part is damaged. Without a checksum, only its structure can be checked."""
    content = _mapped(path)
    intact = _is_intact(path.name, content)
    if needs_checksum and not intact:
        raise ValueError("The part does not match its checksum.")
    try:
        table = pa.ipc.open_file(content).read_all()
        table.validate(full=not intact)
    except (OSError, pa.ArrowException) as error:  # the file is in memory, so neither is a fault of the disk
        raise ValueError("The part is no Arrow file.") from error
    return table


def _is_intact(name: str, content: pa.Buffer) -> bool:
    try:
        position = _position(content)
    except ValueError:
        return False
    return bytes(content[position : position + DIGITS]) == _checksum(name, content, position)


def _position(content: pa.Buffer) -> int:
    """Where the checksum starts. An Arrow file ends with its footer, the footer's length in 4 bytes, and "ARROW1"."""
    view = memoryview(content)
    footer = max(0, len(view) - 10 - int.from_bytes(view[-10:-6], "little"))
    return footer + bytes(view[footer:]).rindex(LABEL) + len(LABEL)


def _checksum(name: str, content: pa.Buffer, position: int) -> bytes:
    state = xxhash.xxh3_128(name.encode())
    state.update(content[:position])
    state.update(content[position + DIGITS :])
    return state.hexdigest().encode()


def _mapped(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()
