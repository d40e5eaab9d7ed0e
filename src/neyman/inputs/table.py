"""The columns that an analysis reads, each with its meaning, and the rows that it may use."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.general import WithoutLag
from neyman.inputs import limits
from neyman.inputs.cells import Cells, Style, categories, label, measure
from neyman.inputs.columns import Reader, Readings, asked_for
from neyman.inputs.expressions.calculator import OUTSIDE_PANEL, UNDEFINED, Causes
from neyman.inputs.fixed_effects import columns_of
from neyman.inputs.roles import DECLARATIONS, GROUPINGS, Named, Role
from neyman.inputs.source import Source
from neyman.inputs.totals import refuse_totals
from neyman.inputs.value_labels import Labelled
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Mask, Origin, Reading, Rows

ALWAYS_AMOUNTS: tuple[Role, ...] = (
    "outcome",
    "weights",
    "propensity",
    "counts",
    "placebo",
    "time",
    "slopes",
    "exposure",
)
"""Leading zeros do not make these codes."""


@dataclass(eq=False)
class Table:
    named: Named
    measured: dict[str, Column] = field(default_factory=dict)
    groupings: dict[str, Column] = field(default_factory=dict)
    """The columns that are read only to tell groups apart."""
    fixed_effects: list[str] = field(default_factory=list)
    """The names of those groupings that are absorbed."""
    orders: dict[str, list[str]] = field(default_factory=dict)
    """The levels of each ordered category."""
    labelled: dict[str, Labelled] = field(default_factory=dict)
    candidates: Mask = field(default_factory=lambda: np.empty(0, dtype=bool))
    origin: Origin = field(default_factory=Origin)
    source_rows: int = 0
    notes: list[Evidence] = field(default_factory=list)

    def role(self, *roles: Role) -> tuple[Column, ...]:
        found: list[Column] = []
        for role in roles:
            columns = self.groupings if role in GROUPINGS else self.measured
            names = self.fixed_effects if role == "fixed_effects" else self.named.by_role[role]
            found += [columns[name] for name in names if name in columns]
        return tuple(found)

    def single(self, role: Role) -> Column | None:
        return next(iter(self.role(role)), None)


def read_table(source: Source, options: AnalysisOptions, named: Named, earlier: Readings) -> Table:
    limits.require_room(len(named.used), source.rows() if source.rows else 0)
    by_role, table = named.by_role, Table(named)
    declared = {name: Reading("category") for name in by_role["categorical"]}
    declared |= {name: Reading(declared=True) for name in by_role["numeric"]}
    reader = Reader(source, asked_for(options.decimal, options.dates), declared | dict(earlier), named.definitions)
    _read_columns(table, reader)
    table.labelled = reader.labelled
    outcome = table.role("outcome")[0]
    table.source_rows = len(outcome.values)
    if not table.source_rows:
        raise InputError("The data have a header, but no rows.")
    table.candidates = _filled_rows(table)
    if named.filter:
        table.candidates &= reader.calculator.keeps(named.filter)
        if not table.candidates.any():
            raise InputError(f"rows: The filter keeps none of the {table.source_rows:,} rows.")
    _settle_undefined(table, {name: why for name, why in reader.calculator.causes.items() if name in table.measured})
    refuse_totals(table.role("outcome", "counts"), table.role("treatment", "controls"), table.candidates)
    readings = {name: column.reading for name, column in table.groupings.items()} | reader.calculator.readings
    readings |= {name: column.reading for name, column in table.measured.items()}
    readings = {name: readings[name] for name in named.wanted if name in readings} | readings
    if step := reader.calculator.step:
        readings |= {name: replace(readings[name], step=step) for name in by_role["time"]}
    defined = {name: options.define[name] for name in named.definitions.needed_for(named.wanted)[1]}
    table.origin = replace(table.origin, readings=readings, definitions=defined, day=named.definitions.day)
    for effect in columns_of(named.fixed_effects, table.groupings, table.measured):
        table.groupings[effect.name] = effect
        table.fixed_effects.append(effect.name)
    if counts := table.single("counts"):
        _expand(table, counts)
    return table


def _read_columns(table: Table, reader: Reader) -> None:
    by_role = table.named.by_role
    grouping, amounts = ({name for role in roles for name in by_role[role]} for roles in (GROUPINGS, ALWAYS_AMOUNTS))
    unmeasured = (*GROUPINGS, *DECLARATIONS, "identifiers", "rows")
    measured = {name for role, names in by_role.items() if role not in unmeasured for name in names}

    def read(name: str, cells: Cells, style: Style) -> None:
        if isinstance(cells, pd.Series) and isinstance(dtype := cells.dtype, pd.CategoricalDtype) and dtype.ordered:
            table.orders[name] = [label(level) for level in dtype.categories]
        if name in by_role["identifiers"]:
            table.origin.identifiers[name] = pd.Series(cells)
        if name in grouping:
            table.groupings[name] = _grouping(name, cells, style)
        if name in measured:
            table.measured[name] = measure(name, cells, replace(style, codes=False) if name in amounts else style)

    table.origin.identifiers.update(dict.fromkeys(by_role["identifiers"], pd.Series()))  # threads keep no order
    reader.each(table.named.wanted, read, also=by_role["rows"])


def _grouping(name: str, cells: Cells, style: Style) -> Column:
    """Whole numbers need none of the tidying that labels do, and there can be millions of them."""
    if not (isinstance(cells, np.ndarray) and cells.dtype.kind in "iu"):
        return categories(name, cells, style, identifier=True)
    codes, found = pd.factorize(cells)
    return Column.of_codes(name, codes, tuple(map(str, found.tolist())))


def _filled_rows(table: Table) -> Mask:
    """A row with nothing in any column used is no row at all."""
    empty = np.ones(table.source_rows, dtype=bool)
    for column in chain(table.measured.values(), table.groupings.values()):
        empty &= np.isnan(column.values)
        if not column.has_gaps:
            break
    return ~empty


def _settle_undefined(table: Table, causes: dict[str, Causes]) -> None:
    """A unit's first periods have no lag by design, so they are left out. A logarithm of zero needs a decision."""
    outside = {name: table.candidates & (why == OUTSIDE_PANEL) for name, why in causes.items()}
    if lagged := [name for name, rows in outside.items() if rows.any()]:
        lost = np.any([outside[name] for name in lagged], axis=0)
        table.notes.append(WithoutLag(int(lost.sum()), lagged))
        table.candidates &= ~lost
    for name, why in causes.items():
        if count := np.count_nonzero(why[table.candidates] == UNDEFINED):
            raise InputError(
                f"define.{name}: It has no value in {count:,} rows, as the logarithm of zero or a division by zero has "
                "none. Leave those rows out with `rows`, or say what they should get with `if(condition, a, b)`."
            )


def _expand(table: Table, counts: Column) -> None:
    """Each row as many times as it counts, so that folds, errors and checks are those of the rows it stands for."""
    times = np.where(table.candidates, counts.values, 0.0)
    if wrong := len(times) if counts.levels else np.count_nonzero(~((times >= 0) & (times % 1 == 0))):
        raise InputError(
            f"counts: '{counts.name}' must be a whole number, 0 or more, but is not in {wrong:,} rows. "
            "For sampling weights, use `weights`."
        )
    try:
        limits.require_room(len(table.named.wanted) + 8, int(times.sum()))  # 8 for the folds, fits and scores
    except InputError as refusal:
        raise InputError(f"counts: The rows are expanded by '{counts.name}', and then {refusal}") from None
    positions: Rows = np.repeat(np.arange(len(times)), times.astype(np.intp))
    for columns in (table.measured, table.groupings):
        for name in columns:
            columns[name] = columns[name].take(positions)
    table.origin, table.source_rows = replace(table.origin, positions=positions), int(np.nansum(counts.values))
    table.candidates = np.ones(len(positions), dtype=bool)
