"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from functools import partial
from zipfile import ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import CalamineWorkbook

from neyman.inputs import limits
from neyman.inputs.formats.stored import HEAD, Stored, column_of, header_row, one_table
from neyman.inputs.source import Spelling
from neyman.inputs.storage import File


def workbook(file: File, sheet: str | None) -> Stored:
    """Without `sheet`, every sheet is parsed, to tell the table from notes and empty sheets."""
    content = file.content()
    if is_zipfile(io.BytesIO(content)):
        limits.require_bytes(sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist()))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    parsed = partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is None:
        sheets = {name: parsed(name) for name in book.sheet_names}
        chosen = one_table({name: one for name, one in sheets.items() if min(one.height, one.width) > 1}, None)
    else:
        chosen = parsed(one_table({name: name for name in book.sheet_names}, sheet))
    rows = chosen.to_python()
    top = header_row(rows[:HEAD])
    names = [str(int(name) if isinstance(name, float) and name.is_integer() else name).strip() for name in rows[top]]

    def read(positions: Sequence[int]) -> list[pa.Array]:
        return [column_of([None if row[j] == "" else row[j] for row in rows[top + 1 :]]) for j in positions]

    return Stored(names, read, Spelling(typed=False, one_mark=False))
