"""The rows of one SELECT, read without the right to write."""

import datetime
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import UUID

import pyarrow as pa
import pyarrow.compute
import sqlalchemy

from neyman.errors import InputError
from neyman.inputs import engine, limits
from neyman.inputs.formats.stored import column_of, optional
from neyman.inputs.query import around_dates, require_no_date_arithmetic
from neyman.options import without_credentials

PASSWORD = "NEYMAN_DATABASE_PASSWORD"
READ_ONLY_TRANSACTIONS = ("postgresql", "mysql", "mariadb", "oracle")


def queried(url: str, query: str | None, date: datetime.date | None) -> pa.Table:
    if not query:
        raise InputError(
            f"'{without_credentials(url)}' is taken for a database, so `query` must say which rows to read."
        )
    if "://" in url and not url.startswith(("sqlite", "duckdb")):
        return _from_server(url, query, date)
    path = Path(url.split(":///", 1)[-1])
    with path.open("rb") as file:
        is_sqlite = file.read(6) == b"SQLite"
    return (_from_sqlite if is_sqlite else _from_duckdb)(path, query, date)


def _from_sqlite(path: Path, query: str, date: datetime.date | None) -> pa.Table:
    text = ":date".join(around_dates(query, "sqlite", date))
    require_no_date_arithmetic(text)
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        cursor = database.execute(text, {"date": str(date)})
        return _fetched(cursor, [column[0] for column in cursor.description])


def _from_duckdb(path: Path, query: str, date: datetime.date | None) -> pa.Table:
    pieces = around_dates(query, "duckdb", date)
    with engine.connect(path) as database:
        return database.sql("CAST($1 AS DATE)".join(pieces), params=[date] if len(pieces) > 1 else []).to_arrow_table()


def _from_server(url: str, query: str, date: datetime.date | None) -> pa.Table:
    secrets = [os.environ.get(PASSWORD), os.environ.get("PGPASSWORD")]
    secrets += re.findall(r"(?i)(?:password|pwd|token|secret)(?:=|%3D)([^&;%]+)", url)
    try:
        address = sqlalchemy.make_url(url)
        if "@" in (address.host or ""):
            raise InputError(f"data: Write an @ in a password as %40, or give the password in {PASSWORD}.")
        address = address.set(password=address.password or os.environ.get(PASSWORD))
        secrets += [address.password, quote(address.password or "", safe=" +")]
        if address.drivername in ("postgres", "postgresql"):
            return _from_postgres(address.render_as_string(hide_password=False), query, date)
        return _from_any_driver(address, query, date)
    except InputError:
        raise
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        message, said = "The database's driver is missing. Add it with `pip install`.", str(error)
    except Exception as error:
        message, said = f"Cannot read '{without_credentials(url)}'.", str(getattr(error, "orig", error))
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        said = said.replace(secret, "***")
    raise InputError(message, cells=said)  # outside the handler, so that the driver's error is not attached


def _from_postgres(url: str, query: str, date: datetime.date | None) -> pa.Table:
    pieces = around_dates(query, "postgres", date)
    with optional("adbc_driver_postgresql.dbapi", "postgres").connect(url) as database, database.cursor() as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute("CAST($1 AS DATE)".join(pieces), [date] if len(pieces) > 1 else None)
        table = cursor.fetch_arrow_table()
    return pa.table(list(map(_without_postgres_types, table.columns)), names=table.column_names)


def _without_postgres_types(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The driver gives a NUMERIC as its digits, and a type that Arrow lacks, such as an enum, as its bytes."""
    if not isinstance(column.type, pa.BaseExtensionType) and not pa.types.is_binary(column.type):
        return column
    plain = column.cast(getattr(column.type, "storage_type", column.type))
    if getattr(column.type, "type_name", "") == "numeric":
        if pyarrow.compute.any(pyarrow.compute.match_substring_regex(plain, r"[^-\d]")).as_py():
            return plain.cast(pa.float64())
        return plain.cast(pa.decimal256(76))
    if getattr(column.type, "type_name", "") == "uuid" or column.type == pa.uuid():
        return pa.chunked_array([[cell and str(UUID(bytes=cell)) for cell in plain.to_pylist()]], pa.string())
    try:
        return plain.cast(pa.string())
    except pa.ArrowInvalid:
        return plain


def _from_any_driver(address: sqlalchemy.URL, query: str, date: datetime.date | None) -> pa.Table:
    """Nothing is committed, so even a database without read-only transactions undoes what a query changed."""
    kind = address.get_backend_name()
    pieces = [piece.replace(":", r"\:") for piece in around_dates(query, kind, date)]
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as database:
        if kind in READ_ONLY_TRANSACTIONS:
            database.exec_driver_sql("SET TRANSACTION READ ONLY")
        result = database.execute(sqlalchemy.text("CAST(:date AS DATE)".join(pieces)), {"date": date})
        return _fetched(result, list(result.keys()))


def _fetched(cursor: Any, names: list[str]) -> pa.Table:
    columns: list[list[Any]] = [[] for _ in names]
    while rows := cursor.fetchmany(1_000):
        for column, values in zip(columns, zip(*rows, strict=True), strict=True):
            column += values
        limits.require_room(len(names), len(columns[0]))
    return pa.table([column_of(column) for column in columns], names=names)
