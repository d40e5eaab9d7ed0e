"""A table whose columns are read only when they are asked for."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from neyman.inputs.cells import Cells

SHORT = 10_000


@dataclass(frozen=True)
class Spelling:
    """What a format says about its text cells. `Source` explains each field."""

    typed: bool = True
    decimal: str = ""
    one_mark: bool = True


@dataclass(frozen=True)
class Source:
    names: list[str]
    read: Callable[[Sequence[int]], Iterator[Cells]]
    """The columns at these positions, one at a time."""
    typed: bool = True
    """False where the format cannot tell a missing value from the text "NA"."""
    decimal: str = ""
    """The decimal mark that the format implies, if any."""
    rows: Callable[[], int] | None = None
    """Counts the rows without reading them, where the format can."""
    one_mark: bool = True
    """False where one column's decimal mark says nothing of another's, as among the text cells of a workbook."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Where there are several: the version of each, by its name within the folder."""

    def columns(self, names: Sequence[str]) -> Iterator[Cells]:
        positions = {name: position for position, name in enumerate(self.names)}
        return self.read([positions[name] for name in names])

    def held(self, names: Sequence[str]) -> "Source":
        """With these columns read now, so that they can be asked for again and again."""
        found = dict(zip(names, self.columns(names), strict=True))
        return replace(self, read=lambda positions: (found[self.names[j]] for j in positions))


def from_frame(frame: pd.DataFrame, *, typed: bool = True) -> Source:
    kinds = [one.str if isinstance(one, np.dtype) and one.kind in "biuf" else None for one in frame.dtypes.tolist()]

    def read(positions: Sequence[int]) -> Iterator[Cells]:
        # pandas takes as long to hand over a column as to copy thousands of numbers, so short ones go by the block.
        for plain, run in groupby(positions, kinds.__getitem__):
            if plain and len(frame) < SHORT:
                for block in _blocks(frame, np.fromiter(run, np.intp)):
                    yield from np.ascontiguousarray(block.to_numpy().T)
            else:
                columns = (frame.iloc[:, position] for position in run)
                yield from (np.ascontiguousarray(column.to_numpy()) if plain else column for column in columns)

    return Source([str(name) for name in frame.columns.tolist()], read, typed)


def _blocks(frame: pd.DataFrame, positions: np.ndarray) -> list[pd.DataFrame]:
    """A few stretches of neighbouring columns are views. Scattered columns are copied at one go."""
    if len(breaks := np.flatnonzero(np.diff(positions) != 1) + 1) > len(positions) // 100:
        return [frame.take(positions, axis=1)]
    return [frame.iloc[:, stretch[0] : stretch[-1] + 1] for stretch in np.split(positions, breaks)]


def from_table(table: pa.Table) -> Source:
    return Source(
        table.column_names,
        lambda positions: (as_cells(table.column(j)) for j in positions),
        **asdict(spelling_of(table.schema)),
    )


def spelling_of(schema: pa.Schema) -> Spelling:
    """A snapshot of a text file remembers that it was one."""
    noted = json.loads((schema.metadata or {}).get(b"neyman", "{}"))
    return Spelling(**{key: noted[key] for key in asdict(Spelling()) if key in noted})


def as_cells(column: pa.ChunkedArray) -> Cells:
    if pa.types.is_decimal(column.type):
        column = _without_decimals(column)
    if pa.types.is_interval(column.type):  # SQL's own sums take a month for 30 days
        spans = [
            span and timedelta(30 * span.months + span.days, span.nanoseconds / 1e9) for span in column.to_pylist()
        ]
        column = pa.chunked_array([spans], pa.duration("us"))
    if not column.null_count and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return np.asarray(column.to_numpy())
    series: pd.Series = column.to_pandas(integer_object_nulls=True, date_as_object=False)
    return series


def _without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers stay exact. Fractions go by way of their digits, which gives the nearest float."""
    if column.type.scale > 0:
        return column.cast(pa.string()).cast(pa.float64())
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column.cast(pa.string())
