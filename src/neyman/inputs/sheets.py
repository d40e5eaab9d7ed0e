"""Tables as people save them: delimited text and spreadsheets, with titles and empty rows, and Stata files."""

import csv
import io
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from neyman.errors import InputError, suggest
from neyman.inputs.files import decoded
from neyman.inputs.source import Source, from_frame

HEAD = 200
"""How many rows are searched for the separator and the header."""


def delimited(content: bytes) -> Source:
    """Every cell is read as text; `cells.py` decides what it means."""
    text = decoded(content)
    lines = list(islice(io.StringIO(text[:20_000_000], newline=None), HEAD))
    separator = max("\t;|,", key=lambda separator: _regularity(_parse(lines, separator)))
    reader = csv.reader(lines, delimiter=separator)
    rows = [(row, reader.line_num) for row in reader]
    names, start = rows[_header([row for row, _ in rows])]
    body, quoted = text.encode(), '"' in text

    def read(positions: Sequence[int]) -> Iterator[pd.Series]:
        keys = [str(j) for j in range(len(names))]
        ragged: list[str] = []

        def skip(row: Any) -> str:
            if row.text.strip(f" \t{separator}\x1a"):
                ragged.append(row.text)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(skip_rows=start, column_names=keys, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, invalid_row_handler=skip),
            pyarrow.csv.ConvertOptions(
                include_columns=[keys[j] for j in positions], column_types=dict.fromkeys(keys, pa.string())
            ),
        )
        if ragged:
            raise InputError(
                f"{len(ragged):,} of the file's lines do not have the header's {len(names)} fields. "
                "Remove any note below the table, and quote cells that contain the separator.",
                cells=f"One reads: {min(ragged)[:200]!r}.",
            )
        return (column.to_pandas() for column in table.columns)

    return Source([name.strip() for name in names], read, typed=False, decimal="." if separator == "," else "")


def workbook(stream: IO[bytes], sheet: str | None) -> Source:
    import python_calamine

    try:
        book = pd.read_excel(stream, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except python_calamine.CalamineError as error:
        raise ValueError(str(error)) from error
    filled = {str(name): cells for name, cells in book.items() if cells.size}
    if sheet is not None and sheet not in filled:
        raise InputError(f"The workbook has no sheet '{sheet}' with data. {suggest(sheet, filled)}")
    tables = [name for name, cells in filled.items() if min(cells.shape) > 1]
    if sheet is None and len(tables) != 1:
        raise InputError(
            f"The workbook has {len(tables)} sheets with tables. Name one as `sheet`: {', '.join(tables)}."
        )
    cells = filled[sheet or tables[0]]
    start = _header(cells.head(HEAD).astype(str).to_numpy().tolist())
    names = [str(name).strip() for name in cells.iloc[start]]
    return from_frame(cells.iloc[start + 1 :].set_axis(names, axis=1), typed=False)


def stata(stream: IO[bytes]) -> Source:
    """A variable whose every value has a label is a category, in the order of its codes; 0/1 stays 0/1."""
    content = stream.read()
    try:
        frame = pd.read_stata(io.BytesIO(content), convert_categoricals=False)
    except struct.error as error:
        raise ValueError("It is cut short, or is not a Stata file.") from error
    for name in frame.select_dtypes("number").columns[frame.select_dtypes("number").nunique().between(2, 1_000)]:
        if frame[name].dropna().isin([0, 1]).all():
            continue
        try:
            labelled = pd.read_stata(io.BytesIO(content), columns=[name])[name]
        except ValueError:  # two codes share a label
            continue
        if isinstance(labelled.dtype, pd.CategoricalDtype) and labelled.cat.categories.inferred_type == "string":
            frame[name] = labelled
    return from_frame(frame)


def _parse(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator))
    except csv.Error as error:
        raise ValueError(str(error)) from error


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share the commonest number of fields, above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header(rows: list[list[str]]) -> int:
    """The first row that fills most of the table's width: a title fills one cell, or a few."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The data file is empty, or is not text in UTF-8, UTF-16 or Windows-1252.")
    width = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count).most_common(1)[0][0]
    most = max(count for row, count in zip(rows, filled, strict=True) if len(row) == width)
    enough = max(min(2, most), 0.75 * most - 0.5)
    return next(j for j, row in enumerate(rows) if len(row) >= width - 1 and filled[j] >= enough)
