"""What a column's cells mean: numbers, yes or no, dates, or categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.errors import InputError
from neyman.inputs import spellings
from neyman.sample import Column, Reading, Rows

Cells = pd.Series | np.ndarray
"""A column as its source stores it. Plain numbers may come as an array."""

NOT_AVAILABLE = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", ".")
"""Missing in any column of a text file or spreadsheet."""
NO_NUMBER = {*map(str.lower, NOT_AVAILABLE), "none", "-", "–", "—", "--", "?", "..", "n.a.", "missing", "nat"}
"""Missing among numbers and dates."""
LARGEST = 1e30
"""Beyond this, the products in a variance could overflow."""
_PLAIN = {0xA0: " ", 0x200B: None, 0xFEFF: None} | {0xFF01 + offset: chr(0x21 + offset) for offset in range(94)}
"""For invisible spaces and full-width letters. NFKC would go too far: it reads 10³ as 103."""
YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "true": 1.0, "false": 0.0, "t": 1.0, "f": 0.0}


@dataclass(frozen=True)
class Style:
    """How the source spells its cells."""

    typed: bool = True
    decimal: str = ""
    dates: str = "auto"

    def like(self, earlier: Reading) -> "Style":
        """With what the source leaves open settled as it was for earlier rows of the column."""
        dates = earlier.dates if earlier.dates and self.dates == "auto" else self.dates
        return Style(self.typed, self.decimal or earlier.decimal, dates)


def measure(name: str, series: Cells, style: Style) -> Column:
    """Numbers where the cells are numbers, yes/no or dates (as days since 1970); else categories."""
    if isinstance(series, np.ndarray):
        column: Column | None = Column(name, series.astype(np.float64, copy=False))
    else:
        column = None if _labelled(series) else _stored_numbers(name, series) or _written_numbers(name, series, style)
    if column is None:
        return categories(name, series, style)
    _require_moderate(column)
    return replace(column, reading=Reading("yes_no")) if _yes_or_no(column) else column


def _yes_or_no(column: Column) -> bool:
    values = column.values
    if column.reading.meaning != "number" or not (column.has_gaps or column.sum_of_squares.is_integer()):
        return False
    return not np.any(np.abs(values[:100]) > 1) and bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


def _require_moderate(column: Column) -> None:
    name, values = column.name, column.values
    if len(values) / LARGEST**2 <= column.sum_of_squares <= LARGEST**2:
        return
    largest = max(np.fmax.reduce(values, initial=0.0), -np.fmin.reduce(values, initial=0.0))
    if largest == np.inf:
        raise InputError(f"'{name}' is infinite in {np.isinf(values).sum():,} rows. Mend them, or make them missing.")
    if largest and not 1 / LARGEST <= largest <= LARGEST:
        raise InputError(
            f"The size of the numbers in '{name}' is outside {1 / LARGEST:g} to {LARGEST:g}. Change their units."
        )


def categories(name: str, series: Cells, style: Style, *, identifier: bool = False) -> Column:
    """Codes in order of first appearance, so that spelling never moves a result. Case matters in an identifier."""
    codes, labels = distinct(name, series, style)
    merged, _ = pd.factorize(labels if identifier else labels.str.casefold())
    levels = labels[merged >= 0].groupby(merged[merged >= 0]).first()
    values = np.append(np.where(merged < 0, np.nan, merged), np.nan)[codes]
    return Column(name, values, tuple(levels), Reading("identifier" if identifier else "category"))


def distinct(name: str, series: Cells, style: Style) -> tuple[Rows, pd.Series]:
    """The distinct cells as trimmed text, missing where they say so, and each row's position among them."""
    try:
        codes, found = pd.factorize(series)
    except (TypeError, pa.ArrowNotImplementedError):
        raise InputError(f"'{name}' holds lists or other objects. Give one number or label in each cell.") from None
    labels = pd.Series(np.asarray(found, dtype=object)).map(label).astype("str")
    if not labels.dropna().str.isascii().all():
        labels = labels.str.normalize("NFC").str.translate(_PLAIN)
    labels = labels.str.strip()
    absent = labels.eq("")
    if not style.typed:
        marks = labels.isin(NOT_AVAILABLE)
        among_codes = (
            labels[~marks & ~absent].str.fullmatch("[A-Z]{2,4}").all() and not labels.isin(["YES", "TRUE"]).any()
        )
        absent |= marks & ~(labels.eq("NA") & bool(among_codes))  # North America, or Namibia
    return codes, labels.mask(absent)


def label(value: object) -> str:
    """A cell as text, with 2.0 written 2."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _labelled(series: pd.Series) -> bool:
    """Whether the source stores it as a category, other than yes/no or 0/1."""
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return False
    words = {label(level).strip().lower() for level in series.cat.categories}
    return not (words <= YES_NO.keys() or words <= {"0", "1"})


def _stored_numbers(name: str, series: pd.Series) -> Column | None:
    kind: str = series.dtype.kind
    if kind == "O" and not isinstance(series.dtype, pd.CategoricalDtype):
        content = pd.api.types.infer_dtype(series)
        kind = {"date": "M", "datetime": "M", "timedelta": "m"}.get(content, kind)
        if content in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
            return Column(name, np.asarray(series.where(series.notna(), np.nan), dtype=np.float64))
    if kind == "M":
        return Column(name, spellings.days(pd.to_datetime(series, utc=True)), reading=Reading("time", "day"))
    if kind == "m":
        return Column(name, np.asarray(pd.to_timedelta(series) / pd.Timedelta(days=1), dtype=np.float64))
    if kind not in "biuf":
        return None
    if isinstance(series.dtype, np.dtype):
        return Column(name, np.ascontiguousarray(series.to_numpy(), dtype=np.float64))
    return Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))


def _written_numbers(name: str, series: pd.Series, style: Style) -> Column | None:
    if style.decimal == "." and isinstance(series.dtype, pd.StringDtype):
        try:
            return Column(
                name, np.asarray(pa.array(series).cast(pa.float64()), dtype=np.float64), reading=Reading(decimal=".")
            )
        except pa.ArrowInvalid:
            pass
    codes, labels = distinct(name, series, style)
    cells = labels[labels.notna() & ~labels.str.lower().isin(NO_NUMBER)]
    if cells.empty and labels.count() > 1:
        return None
    if (words := cells.str.lower().map(YES_NO)).notna().all():
        found, reading = words, Reading()
    else:
        found, reading = spellings.dates(name, cells, style.dates)
        if found.count() * 2 <= len(cells):
            found, reading = spellings.numbers(name, cells, style.decimal)
            found = found.fillna(words) if found.dropna().isin([0, 1]).all() else found
    rows = pd.Series(np.bincount(codes[codes >= 0], minlength=len(labels)))[cells.index]
    if found.isna().any():
        if rows[found.notna()].sum() * 2 <= rows.sum():
            return None
        first = cells[found.isna()].index[0]
        raise InputError(
            f"'{name}' holds numbers or dates, but {rows[found.isna()].sum():,} of its cells are something else. "
            "Mend them, or list the column under `categorical`.",
            cells=f"The first is {cells[first]!r}, in row {np.argmax(codes == first) + 1} of the data.",
        )
    return Column(
        name, np.append(found.reindex(labels.index).to_numpy(dtype=np.float64), np.nan)[codes], reading=reading
    )
