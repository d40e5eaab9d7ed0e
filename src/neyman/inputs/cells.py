"""What a column's cells mean: numbers, yes or no, time, or categories."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.errors import InputError
from neyman.inputs import amounts
from neyman.inputs.dates import dates, stored_dates
from neyman.inputs.names import hint_of
from neyman.periods import NEVER, NEVER_WORDS, periods
from neyman.sample import PLAIN_NUMBER, Column, Reading, Rows

Cells = pd.Series | np.ndarray
"""A column as its source stores it. Plain numbers may come as an array."""

NOT_AVAILABLE = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", ".")
"""Missing in any column of a text file or spreadsheet."""
NO_NUMBER = {*map(str.lower, NOT_AVAILABLE), "none", "-", "–", "—", "--", "?", "..", "n.a.", "missing", "nat"}
"""Missing among numbers and dates."""
NO_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!", "#nv", "#wert!", "#zahl!"}  # a spreadsheet's errors
LARGEST = 1e30
"""Beyond this, the products in a variance could overflow."""
_PLAIN = {0xA0: " ", 0x200B: None, 0xFEFF: None} | {0xFF01 + offset: chr(0x21 + offset) for offset in range(94)}
"""For invisible spaces and full-width letters. NFKC would go too far: it reads 10³ as 103."""
YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "true": 1.0, "false": 0.0, "t": 1.0, "f": 0.0}
YES_NO |= {"ja": 1.0, "nein": 0.0, "wahr": 1.0, "falsch": 0.0, "oui": 1.0, "non": 0.0, "vrai": 1.0, "faux": 0.0}
_MONTH_WITH_POINT = r"(0[1-9]|1[0-2])\.(19|20)\d\d|(19|20)\d\d\.(0[1-9]|1[0-2])"
_YES_OR_NO = Reading("yes_no")
ONSETS = Reading("time")
"""Known to be time, in no unit yet: a column that says when something begins, which may be never."""


@dataclass(frozen=True)
class Style:
    """What is known of a column before its cells are looked at."""

    typed: bool = True
    """Whether the source tells text from numbers and from missing values."""
    decimal: str = ""
    """The mark that the rest of the source suggests."""
    known: Reading = PLAIN_NUMBER
    """What the spec, or an earlier reading of the column, has settled."""
    codes: bool = True
    """Whether leading zeros can make it a column of codes."""
    local: bool = False
    """Whether a zoned time is wanted as its own clock showed it, rather than in UTC."""

    def like(self, earlier: Reading) -> "Style":
        """With what the spec leaves open settled as it was for earlier rows of the column."""
        asked = {key: value for key in ("decimal", "dates") if (value := getattr(self.known, key))}
        return replace(self, known=replace(earlier, declared=earlier.meaning == "number", **asked))


def measure(name: str, cells: Cells, style: Style) -> Column:
    """Numbers where the cells are numbers, yes/no or dates (as days since 1970); else periods or categories."""
    if style.known.meaning == "category":
        return categories(name, cells, style)
    if (style.known.meaning, style.known.unit) == (ONSETS.meaning, ONSETS.unit):
        return _onsets(name, cells, replace(style, known=replace(style.known, meaning="number")))
    if isinstance(cells, np.ndarray):
        column = Column(name, cells.astype(np.float64, copy=False))
    elif _labelled(cells) and not style.known.declared:
        column = _as_periods(categories(name, cells, style), style)
    else:
        column = _stored_numbers(name, cells, style) or _written(name, cells, style)
    if column.levels:
        return column
    _require_moderate(column)
    if _yes_or_no(column):
        return replace(column, reading=_YES_OR_NO)
    return replace(column, reading=replace(column.reading, declared=True)) if style.known.declared else column


def _onsets(name: str, cells: Cells, style: Style) -> Column:
    """Among numbers or dates, infinity and a word such as "never" become `NEVER`. So does 0 among dates."""
    series = pd.Series(cells)
    if series.dtype.kind in "biuM":
        return measure(name, cells, style)
    if series.dtype.kind == "f":
        never = series.to_numpy(dtype=np.float64, na_value=np.nan) >= NEVER
    else:
        codes, labels = distinct(name, series, style)
        words, numbers = labels.str.lower().str.fullmatch(NEVER_WORDS), labels.str.fullmatch(r"0|-1|-?9+")
        among_dates = labels[~words & ~numbers].str.contains(r"\d[-/.]\d+[-/.]\d|[a-zA-Z]").any()
        never = np.append(words | (numbers & bool(among_dates)), False)[codes]
    if not never.any():
        return measure(name, cells, style)
    column = measure(name, series.mask(never), style)
    if column.levels:
        return measure(name, cells, style)
    reading = PLAIN_NUMBER if column.reading.meaning == "yes_no" else column.reading
    return Column(name, np.where(never, NEVER, column.values), reading=reading)


def _as_periods(column: Column, style: Style) -> Column:
    """Each period is a level, with an effect of its own. A trend is declared, or else all that the rows allow."""
    if (spans := periods(column.levels)) is None:
        return column
    reading, known = Reading("time", spans[0].unit), style.known
    as_before = known.meaning == "time"
    if known.trend if as_before else known.declared or len(spans) > max(20, 0.9 * len(column.values)):
        return Column(column.name, column.mapped([span.start for span in spans]), reading=replace(reading, trend=True))
    return replace(column, reading=reading)


def _yes_or_no(column: Column) -> bool:
    if column.sum_of_squares % 1 > 0 or column.reading.meaning != "number":
        return False
    values = column.values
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
    return _categories(name, *distinct(name, series, style), identifier=identifier)


def _categories(name: str, codes: Rows, labels: pd.Series, *, identifier: bool = False) -> Column:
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
    is_text = isinstance(found.dtype, pd.StringDtype)
    labels = (pd.Series(found) if is_text else pd.Series(np.asarray(found, dtype=object)).map(label)).astype("str")
    if not labels.dropna().str.isascii().all():
        labels = labels.str.normalize("NFC").str.translate(_PLAIN)
    labels = labels.str.strip()
    absent = labels.eq("")
    if not style.typed:
        marks = labels.isin(NOT_AVAILABLE)
        among_codes = labels[~marks].str.fullmatch("[A-Z]{2,4}").all() and not labels.isin(["YES", "TRUE"]).any()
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
    return not (_say_yes_or_no(words) or words <= {"0", "1"})


def _say_yes_or_no(words: set[str]) -> bool:
    """Single letters must be of one pair: T beside N, or F beside N, are labels."""
    return words <= YES_NO.keys() and not (words & {"t", "f"} and words & {"y", "n"})


def _stored_numbers(name: str, series: pd.Series, style: Style) -> Column | None:
    kind: str = series.dtype.kind
    if kind == "O" and not isinstance(series.dtype, pd.CategoricalDtype | pd.StringDtype):
        content = pd.api.types.infer_dtype(series)
        kind = {"date": "M", "datetime": "M", "timedelta": "m"}.get(content, kind)
        if content in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
            return Column(name, np.asarray(series.where(series.notna(), np.nan), dtype=np.float64))
    if kind == "M":
        values, reading = stored_dates(series, local=style.local)
        return Column(name, values, reading=reading)
    if kind == "m":
        return Column(name, np.asarray(pd.to_timedelta(series) / pd.Timedelta(days=1), dtype=np.float64))
    if kind not in "biuf":
        return None
    if isinstance(series.dtype, np.dtype):
        return Column(name, np.ascontiguousarray(series.to_numpy(), dtype=np.float64))
    return Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))


def _written(name: str, series: pd.Series, style: Style) -> Column:
    mark = style.known.decimal or style.decimal
    is_text = isinstance(series.dtype, pd.StringDtype)
    if is_text and not style.known.declared and _months_with_a_point(series):
        return _as_periods(categories(name, series, style), style)
    if is_text and (values := amounts.plain_numbers(series, mark, NOT_AVAILABLE)) is not None:
        return Column(name, values, reading=Reading(decimal=mark.strip(amounts.IN_DOUBT)))
    codes, labels = distinct(name, series, style)
    return _written_numbers(name, codes, labels, mark, style) or _as_periods(_categories(name, codes, labels), style)


def _months_with_a_point(series: pd.Series) -> bool:
    """As 03.2005 is. No amounts would all have that form."""
    if not re.fullmatch(_MONTH_WITH_POINT, next((str(cell) for cell in series.array[:5] if pd.notna(cell)), "")):
        return False
    written = pd.Series(series.dropna().unique())
    return len(written) > 2 and bool(written[~written.isin(NOT_AVAILABLE)].str.fullmatch(_MONTH_WITH_POINT).all())


def _written_numbers(name: str, codes: Rows, labels: pd.Series, mark: str, style: Style) -> Column | None:
    cells = labels[labels.notna() & ~labels.str.lower().isin(NO_NUMBER)]
    if (cells.empty and labels.count() > 1) or _zero_padded_codes(name, cells, style):
        return None
    words = cells.str.lower().map(YES_NO)
    if words.notna().all():
        if not _say_yes_or_no({*cells.str.lower()}):
            return None
        found, reading = words, PLAIN_NUMBER
    else:
        found, reading = dates(name, cells, style.known, local=style.local)
        if found.count() * 2 <= len(cells):
            found, mark = amounts.numbers(name, cells, mark, given=bool(style.known.decimal))
            found = found.fillna(words) if found.count() and found.dropna().isin([0, 1]).all() else found
            reading = Reading(decimal=mark, percent=bool(cells.str.contains("%", regex=False).any()))
    if found.isna().all() and not found.empty:
        return None
    if found.isna().any():
        rows = pd.Series(np.bincount(codes[codes >= 0], minlength=len(labels)))[cells.index]
        if rows[found.notna()].sum() * 2 <= rows.sum():
            return None
        first = cells[found.isna()].index[0]
        raise InputError(
            f"'{name}' holds numbers or dates, but {rows[found.isna()].sum():,} of its cells are something else. "
            "Mend them, or list the column under `categorical`.",
            cells=f"The first is {cells[first]!r}, in row {np.argmax(codes == first) + 1} of the data.",
        )
    values = np.append(found.reindex(labels.index).to_numpy(dtype=np.float64), np.nan)[codes]
    return Column(name, values, reading=reading)


def _zero_padded_codes(name: str, cells: pd.Series, style: Style) -> bool:
    """No amount needs a leading zero, but a postal code does."""
    if style.known.declared or not style.codes or hint_of(name) == "amount":
        return False
    return bool(cells.str.fullmatch(r"0\d+(?:-\d+)?").any() and not cells.str.fullmatch(r"[-+]?\d*[.,]\d+").any())
