"""The typed table that every flow shares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import compress
from math import isnan
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from neyman.estimation import Evidence
from neyman.periods import Unit

if TYPE_CHECKING:
    import pandas as pd

Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def digest(*parts: object) -> str:
    """A fingerprint of arrays, by their bytes, and of anything else, by its `repr`."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(_layout(part.dtype, part.shape))
            state.update(np.ascontiguousarray(part))  # type: ignore[arg-type]  # an array is a buffer
        else:
            state.update(f"{part!r}\0".encode())
    return state.hexdigest()


@lru_cache(256)
def _layout(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    return f"{dtype.str}{shape}".encode()


@dataclass(frozen=True)
class Reading:
    """What a column's cells were taken to mean. It is decided once, kept in the record, and applied to new rows."""

    meaning: Literal["number", "yes_no", "category", "identifier", "time"] = "number"
    """An identifier only tells groups apart, as a cluster's does. Time is in order, and counts in `unit`."""
    unit: Unit = ""
    """Dates are days since 1970. Longer periods are levels, or the day on which each begins if they are a `trend`."""
    decimal: str = ""
    """The decimal mark, for numbers that were written as text."""
    dates: str = ""
    """day_first or month_first, for dates that were written like 01/02/2024."""
    first_year: int = 0
    """Where years were written with two digits: the first of the hundred years that they stand for."""
    zone: str = ""
    trend: bool = False
    percent: bool = False
    """Whether it was written with % signs, and so is read as shares."""
    step: float = 0.0
    """The length of the period that lags were taken over."""
    declared: bool = False
    """Whether it is known to hold amounts, even if they look like codes."""


PLAIN_NUMBER = Reading()


@dataclass(eq=False, slots=True)
class Column:
    """Numbers, or codes 0, 1, ... into `levels`. NaN marks a missing value, in numeric controls only.

    It is never changed once made. There can be 100,000, so it keeps what it has worked out in slots, not a dictionary.
    """

    name: str
    values: Vector
    levels: tuple[str, ...] = ()
    reading: Reading = PLAIN_NUMBER
    _digest: str = field(default="", init=False, repr=False)
    _codes: Rows | None = field(default=None, init=False, repr=False)
    _sizes: Rows | None = field(default=None, init=False, repr=False)
    _binary: bool | None = field(default=None, init=False, repr=False)
    _sum_of_squares: float | None = field(default=None, init=False, repr=False)

    @classmethod
    def of_codes(cls, name: str, codes: Rows, levels: tuple[str, ...]) -> "Column":
        """One that only tells groups apart."""
        column = Column(name, codes.astype(np.float64), levels, Reading("identifier"))
        column._codes = codes
        return column

    @property
    def digest(self) -> str:
        """Of the content alone: renaming a column changes no fit."""
        self._digest = self._digest or digest(self.values, len(self.levels))
        return self._digest

    @property
    def binary(self) -> bool:
        """Whether every value is 0 or 1."""
        if self._binary is None:
            values = self.values
            self._binary = {*values[:2].tolist()} <= {0, 1} and bool(np.all((values == 0) | (values == 1)))
        return self._binary

    @property
    def two_valued(self) -> bool:
        low, high = self.values.min(), self.values.max()
        return bool(low < high and np.all((self.values == low) | (self.values == high)))

    @property
    def sum_of_squares(self) -> float:
        """One quick pass, which shows gaps and numbers of an absurd size."""
        if self._sum_of_squares is None:
            self._sum_of_squares = float(np.vdot(self.values, self.values))
        return self._sum_of_squares

    @property
    def has_gaps(self) -> bool:
        return isnan(self.sum_of_squares)

    @property
    def codes(self) -> Rows:
        if self._codes is None:
            self._codes = self.values.astype(np.intp)
        return self._codes

    @property
    def sizes(self) -> Rows:
        """How many rows have each code, up to the highest."""
        if self._sizes is None:
            self._sizes = np.bincount(self.codes)
        return self._sizes

    def mapped(self, by_level: Sequence[float]) -> Vector:
        """For each row, the number that its level has."""
        return np.append(by_level, np.nan)[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def among(self, *codes: int) -> "Column":
        """The 0/1 column that marks the rows with one of these codes."""
        label = " or ".join(self.levels[code] if self.levels else str(code) for code in codes)
        return Column(f"{self.name} = {label}", np.isin(self.values, codes).astype(np.float64))

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(eq=False, slots=True, kw_only=True)
class Slopes(Column):
    """A fixed effect that gives each group its own slope, and no level. `values` are the groups' codes."""

    along: Vector
    grouping: str
    """The name of the groups, which the fixed effect of their levels has too."""

    @property
    def digest(self) -> str:
        self._digest = self._digest or digest(self.values, self.along)
        return self._digest

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows], along=self.along[rows])


def matrix(columns: Iterable[Column], n: int) -> Matrix:
    """The columns' values side by side, in column-major order."""
    return np.array([column.values for column in columns], dtype=np.float64).reshape(-1, n).T


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a sample's rows came from."""

    readings: dict[str, Reading] = field(default_factory=dict)
    """Of every column that was read or defined, whatever its role."""
    definitions: dict[str, str] = field(default_factory=dict)
    """The expression of each defined column that was used."""
    day: date | None = None
    """What `{date}` stood for in them."""
    identifiers: "dict[str, pd.Series]" = field(default_factory=dict)
    """Their cells, for each of the source's rows."""
    positions: Rows | None = None
    """With `counts`: for each row of the expanded table, its position in the source."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that an analysis uses, with each column in its role."""

    rows: Rows
    """Each row's position in the source, with any `counts` expanded. Bootstrap copies of a row share theirs."""
    outcome: Column
    treatments: tuple[Column, ...] = ()
    """One with levels has its baseline as code 0, so a two-level treatment is 0/1 with 1 for treated."""
    controls: tuple[Column, ...] = ()
    instruments: tuple[Column, ...] = ()
    fixed_effects: tuple[Column, ...] = ()
    clusters: tuple[Column, ...] = ()
    """As codes, like the fixed effects and the folds."""
    folds: tuple[Column, ...] = ()
    weights: Column | None = None
    """Positive, with mean 1."""
    propensity: Column | None = None
    """The chance of treatment, where it is known."""
    modifiers: tuple[Column, ...] = ()
    groups: tuple[Column, ...] = ()
    projection: tuple[Column, ...] = ()
    keep: tuple[Column, ...] = ()
    """Controls that no lasso may drop."""
    exposure: Column | None = None
    """What a count is per."""
    mediator: Column | None = None
    time: Column | None = None
    unit: Column | None = None
    """What a panel follows over time."""
    event_time: Column | None = None
    """Periods since the unit was first treated, or NaN if it never is."""
    benchmarks: tuple[Column, ...] = ()
    placebos: tuple[Column, ...] = ()
    assigned: tuple[Column, ...] = ()
    """Once fixed effects are absorbed: the treatments as they were assigned."""
    unabsorbed: tuple[Column, ...] = ()
    """Once fixed effects are absorbed: the controls as they were, if the learners need them."""
    serial_squares: Callable[[Matrix], Matrix] | None = None
    """Where errors allow for serial correlation in place of clusters: from the rows' scores to their covariance."""
    source_rows: int = 0
    """How many rows the source has, used or not."""
    origin: Origin = field(default_factory=Origin)
    notes: tuple[Evidence, ...] = ()
    """What loading did that the reader should know."""

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def w(self) -> Vector:
        """Each row's weight: 1 unless weights were given."""
        return np.ones(self.n) if self.weights is None else self.weights.values

    @cached_property
    def units(self) -> Rows:
        """Codes 0, 1, ... of what no split may divide: the (first) cluster, else a row with its copies."""
        if self.clusters:
            codes = self.clusters[0].codes
            present = self.clusters[0].sizes > 0
            return codes if present.all() else (np.cumsum(present) - 1)[codes]
        if np.all(np.diff(self.rows) > 0):
            return self.rows if self.rows[-1] == self.n - 1 else np.arange(self.n)
        return np.unique(self.rows, return_inverse=True)[1]

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def effect_modifiers(self) -> tuple[Column, ...]:
        """The columns that an effect may vary with."""
        return self.modifiers or self.controls

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every column, whatever its role."""
        return tuple(column for group in self._roles().values() for column in as_tuple(group))

    @cached_property
    def fingerprint(self) -> str:
        """Of the names and content of every column used."""
        return digest([(column.name, column.levels, column.digest) for column in self.columns])

    def in_source(self, rows: Rows) -> Rows:
        """The position in the source of each of these `rows`."""
        return rows if self.origin.positions is None else self.origin.positions[rows]

    def take(self, rows: Rows) -> Self:
        """These rows alone, which may repeat."""
        taken = {role: _take(group, rows) for role, group in self._roles().items()}
        if weights := taken["weights"]:
            taken["weights"] = replace(weights, values=weights.values / weights.values.mean())
        return replace(self, rows=self.rows[rows], **taken)

    def narrowed(self, rows: Rows) -> Self:
        """As `take`, and without the levels that these rows lack. A treatment keeps its arms."""
        taken = self.take(rows)
        roles = {role: group for role, group in taken._roles().items() if role != "treatments" and as_tuple(group)}
        changes: dict[str, Any] = {
            role: tuple(map(_with_own_levels, group)) if isinstance(group, tuple) else _with_own_levels(group)
            for role, group in roles.items()
        }
        return replace(taken, **changes)

    def _roles(self) -> dict[str, Any]:
        others = ("rows", "serial_squares", "source_rows", "origin", "notes")
        return {role: getattr(self, role) for role in self.__dataclass_fields__ if role not in others}


def as_tuple(role: tuple[Column, ...] | Column | None) -> tuple[Column, ...]:
    return (role,) if isinstance(role, Column) else role or ()


def _take(role: tuple[Column, ...] | Column | None, rows: Rows) -> Any:
    if isinstance(role, tuple):
        return tuple(column.take(rows) for column in role)
    return role and role.take(rows)


def _with_own_levels(column: Column) -> Column:
    if not column.levels or (present := np.bincount(column.codes, minlength=len(column.levels)) > 0).all():
        return column
    codes = np.cumsum(present, dtype=np.float64)[column.codes] - 1
    return replace(column, values=codes, levels=tuple(compress(column.levels, present.tolist())))
