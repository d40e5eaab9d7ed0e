"""Delimited text, parsed by Arrow. Every row is read, or the line at fault is named."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from neyman.errors import InputError, counted
from neyman.inputs import engine, limits
from neyman.inputs.amounts import IN_DOUBT, decimal_mark
from neyman.inputs.files import decoded
from neyman.inputs.formats.stored import HEAD, Stored, header_row
from neyman.inputs.source import Spelling
from neyman.inputs.storage import File

LONGEST_ROW = 1 << 22
_LONG_FRACTION = re.compile(r"-?\d*\.\d{6,}")
csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    escape: str | None = None

    def rows(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.separator, quotechar=self.quote, escapechar=self.escape, strict=strict)


def delimited(file: File) -> Stored:
    """Cells stay text, except in a column of long fractions, which can be neither labels nor thousands."""
    content = file.content()
    if not content.isascii() or b"\0" in content[:HEAD]:
        content = decoded(content).removeprefix("\ufeff").encode()
    head = list(islice(_lines(content[:LONGEST_ROW]), HEAD))
    dialect = _dialect(head)
    reader = dialect.rows(head)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True) if head else ((), ())
    top = header_row(rows)
    below = [row for row in rows[top + 1 : top + 21] if any(row)]
    titles = ends[top]
    names = _names(rows[top], below, named_by_r=all(line.startswith('"') for line in head[titles : titles + 2]))
    start = len("".join(head[:titles]).encode())
    columns = zip(*(row for row in below if len(row) == len(names)), strict=True)
    fractions = {j for j, cells in enumerate(columns) if any(map(_LONG_FRACTION.fullmatch, cells))}

    def read(positions: Sequence[int]) -> list[pa.ChunkedArray]:
        limits.require_room(len(positions), len(content) * len(head) // sum(map(len, head)))
        body = pa.py_buffer(content)[start:] or pa.py_buffer(b"\n")
        quoted = content.find(dialect.quote.encode(), start) >= 0
        try:
            table = _parsed(body, dialect, quoted, len(names), positions, fractions)
        except pa.ArrowInvalid:
            _require_whole_rows(content, dialect, len(names), titles)
            table = _parsed(body, dialect, quoted, len(names), positions, set())
        else:
            if quoted and table.num_rows != _count_lines(content, start):
                _require_whole_rows(content, dialect, len(names), titles)
        return list(table.columns)

    return Stored(names, read, Spelling(typed=False, decimal="." if fractions else _likely_mark(dialect, below)))


def _likely_mark(dialect: Dialect, rows: list[list[str]]) -> str:
    """For when the columns used do not settle it. Those not used may."""
    if dialect.separator == ",":
        return "."
    cells = pd.Series([cell for row in rows for cell in row[:25]], dtype="str")
    return decimal_mark([cells]) or (IN_DOUBT if dialect.separator == ";" else "")


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="ignore", newline="")


def _count_lines(content: bytes, start: int) -> int:
    blank_end = len(content[-HEAD:]) - len(content[-HEAD:].rstrip(b"\r\n"))
    return content.count(b"\n", start, len(content) - blank_end) + 1


def _dialect(head: list[str]) -> Dialect:
    """The one under which most rows have the same number of fields. DuckDB's sniffer proposes unusual quoting.

    It does not choose the separator: it takes `1,5;2,5` for three fields, and a table with a footnote for one column.
    """

    def regularity(dialect: Dialect) -> int:
        return max(Counter(len(row) for row in dialect.rows(head) if len(row) > 1).values(), default=0)

    usual = max(map(Dialect, "\t;|,"), key=regularity)
    if regularity(usual) * 2 < len(head) and regularity(Dialect(" ")) >= len(head) - 1 > 0:  # as R's write.table has it
        usual = Dialect(" ")
    sample = "\n".join(line.rstrip("\r\n") for line in head)
    if f"{usual.separator}'" not in sample and '\\"' not in sample:
        return usual
    with TemporaryDirectory() as folder, engine.connect() as database:
        (path := Path(folder, "head.csv")).write_text(sample, "utf-8")
        sniff = "select Quote, Escape from sniff_csv(?, delim = ?, all_varchar = true, ignore_errors = true)"
        ((quote, escape),) = database.execute(sniff, [str(path), usual.separator]).fetchall()
    sniffed = Dialect(usual.separator, quote if quote == "'" else '"', escape if escape == "\\" else None)
    return max(sniffed, usual, key=regularity)


def _names(header: list[str], below: list[list[str]], *, named_by_r: bool) -> list[str]:
    """The header, mended if R left its row names unnamed, or if only it or only the rows end with a separator."""
    names = [name.strip() for name in header]
    if below and all(row[len(names) :] == [""] for row in below):
        return [*names, ""]
    distinct = len({row[0] for row in below}) == len(below)
    if named_by_r and distinct and below and all(len(row) == len(names) + 1 for row in below):
        return ["", *names]
    if below and not names[-1] and all(len(row) == len(names) - 1 for row in below):
        return names[:-1]
    return names


def _parsed(
    body: pa.Buffer, dialect: Dialect, quoted: bool, width: int, positions: Sequence[int], numbers: set[int]
) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=quoted,
            invalid_row_handler=lambda row: "skip" if _blank(row.text, dialect) else "error",
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=list(map(str, positions)),
            column_types={str(j): pa.float64() if j in numbers else pa.large_string() for j in positions},
            null_values=["", "NA", "N/A", "#N/A", "NULL", "null", "."],
            check_utf8=False,
        ),
    )


def _blank(line: str, dialect: Dialect) -> bool:
    return not line.strip(f" \t\r\n\x1a{dialect.separator}")


def _require_whole_rows(content: bytes, dialect: Dialect, width: int, titles: int) -> None:
    """Walk through the rows, slowly, to name a ragged line or a quote that swallows the lines after it."""
    ahead, behind = tee(islice(_lines(content), titles, None))
    number, doubtful, has_paragraphs = titles + 1, None, False
    for row in (reader := dialect.rows(ahead)):
        lines = list(islice(behind, titles + reader.line_num + 1 - number))
        if len(lines) > 1:
            like_rows = all(line.count(dialect.separator) >= width - 1 for line in lines if line.strip()) and any(
                cell.count(dialect.separator) == (len(_filled(cell)) - 1) * (width - 1) > 0 for cell in row
            )
            if not _closes(lines, dialect) or (like_rows and len(lines) > 3):
                raise _stray_quote(number, lines[0])
            if like_rows:  # a short text may have that many commas by chance, if the file has such texts at all
                doubtful = doubtful or _stray_quote(number, lines[0])
            has_paragraphs |= not like_rows
        if len(row) != width and not _blank("".join(lines), dialect):
            raise InputError(
                f"Line {number:,} has {counted(len(row), 'field')}, but the header has {width:,}. Remove any note "
                "below the table, quote cells that contain the separator, and close every quote.",
                cells=f"It reads: {lines[0].rstrip()[:200]!r}.",
            )
        number += len(lines)
    if doubtful and not has_paragraphs:
        raise doubtful


def _filled(cell: str) -> list[str]:
    """The lines of a cell, without empty ones in the middle."""
    return re.split(r"[\r\n]+", cell)


def _closes(lines: list[str], dialect: Dialect) -> bool:
    try:
        return bool(list(dialect.rows(lines, strict=True)))
    except csv.Error:
        return False


def _stray_quote(number: int, line: str) -> InputError:
    return InputError(
        f"Line {number:,} opens a quote that swallows the rows after it. Remove it, or quote the cell and double it.",
        cells=f"It reads: {line.rstrip()[:200]!r}.",
    )
