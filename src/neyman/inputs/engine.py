"""DuckDB, set up so that it fetches nothing and leaves nothing behind. It is imported only when it is needed."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


def connect(file: Path | None = None) -> "duckdb.DuckDBPyConnection":
    """A database in memory, or a file opened read-only. It installs and loads no extension, and spills to no file."""
    import duckdb

    return duckdb.connect(
        file or ":memory:",
        read_only=file is not None,
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""},
    )
