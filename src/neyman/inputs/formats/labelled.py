"""Stata, SPSS and SAS files, with their value labels."""

import io
import re
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from neyman.inputs import limits
from neyman.inputs.formats.stored import Stored, in_periods
from neyman.inputs.source import Spelling
from neyman.inputs.storage import File
from neyman.inputs.value_labels import with_labels

STATA_ORIGIN = 1960
STATA_MOMENTS = {"td": 86_400_000, "d": 86_400_000, "tc": 1, "tC": 1}
"""In milliseconds."""
STATA_PERIODS = {"th": 2, "tq": 4, "tm": 12, "tw": 52}
"""How many there are in a year."""
SPSS_PERIODS = {"QYR": "Q", "MOYR": "M"}


def labelled(file: File, reader: str) -> Stored:
    """`reader` names pyreadstat's function for the format. Declared and extended missing values are missing."""
    import pyreadstat

    parse = getattr(pyreadstat, reader)
    with file.seekable() as stream:
        _, about = parse(stream, metadataonly=True)
    formats = {name: display or "" for name, display in about.original_variable_types.items()}
    labels = about.variable_value_labels

    def read(positions: Sequence[int]) -> list[pa.Array]:
        names = [about.column_names[j] for j in positions]
        limits.require_room(len(names), about.number_rows or 0)
        if reader == "read_dta":  # pandas is many times faster, but does not say which labels a variable has
            with file.seekable() as stream:
                frame = pd.read_stata(stream, columns=names, convert_categoricals=False, convert_dates=False)
        else:
            dates = {"extra_date_formats": [one for one in formats.values() if _kind(one) in SPSS_PERIODS]}
            frame, _ = parse(io.BytesIO(file.content()), usecols=names, dates_as_pandas_datetime=True, **dates)
        columns = {name: _as_time(frame[name], _kind(formats.get(name, ""))) for name in names}
        return [with_labels(pa.array(column), labels.get(name, {})) for name, column in columns.items()]

    return Stored(about.column_names, read, Spelling())


def _kind(display: str) -> str:
    """A display format without its widths, such as `tq` for `%-tqCCYY`, and `QYR` for `QYR8`."""
    found = re.match(r"%-?(t.|d)|([A-Z]+)", display)
    return found[1] or found[2] if found else ""


def _as_time(column: pd.Series, kind: str) -> pd.Series:
    """Moments as dates, and periods as labels such as 2020q1. Stata's years are numbers as they are."""
    if kind in STATA_MOMENTS:
        milliseconds = column.astype("float64") * STATA_MOMENTS[kind]
        return pd.Series(pd.to_datetime(milliseconds.round(), unit="ms", origin=f"{STATA_ORIGIN}-01-01"))
    if kind in STATA_PERIODS:
        return in_periods(column.astype("float64") + STATA_ORIGIN * STATA_PERIODS[kind], STATA_PERIODS[kind])
    if kind in SPSS_PERIODS:
        return pd.Series(pd.to_datetime(column).dt.to_period(SPSS_PERIODS[kind]).astype("str"))
    return column
