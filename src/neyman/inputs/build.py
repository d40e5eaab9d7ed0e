"""From a source and a spec to the sample."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.general import DroppedRows, EmptyColumn
from neyman.inputs import limits
from neyman.inputs.cells import Cells, Style, categories, label, measure
from neyman.inputs.coding import code_treatment
from neyman.inputs.columns import Readings, read_each
from neyman.inputs.missing import MISSING, complete_enough
from neyman.inputs.roles import BESIDE_CONTROLS, GROUPINGS, Named, Role
from neyman.inputs.source import Source
from neyman.method import DISCRETE
from neyman.options.analysis import AnalysisOptions
from neyman.report.sections.general import incomplete_rows
from neyman.sample import Column, Mask, Rows, Sample
from neyman.spec import Analysis

FEWEST_ROWS = 10


def build(source: Source, analysis: Analysis, named: Named, earlier: Readings | None = None) -> Sample:
    """`earlier` has the readings of a run that this one repeats."""
    options = analysis.options
    limits.require_room(len(named.used), source.rows() if source.rows else 0)
    measured, identifiers, orders = _read(source, options, named, earlier or {})

    def role(*keys: Role) -> tuple[Column, ...]:
        found: list[Column] = []
        for key in keys:
            columns = identifiers if key in GROUPINGS else measured
            found += [columns[name] for name in named.by_role[key] if name in columns]
        return tuple(found)

    def single(key: Role) -> Column | None:
        return next(iter(role(key)), None)

    total = len(role("outcome")[0].values)
    candidates = _candidates(named, measured, identifiers, total)
    notes: list[Evidence] = []
    for column in role("controls", *BESIDE_CONTROLS):
        if column.has_gaps and np.isnan(column.values[candidates]).all() and column.name in measured:
            del measured[column.name]
            notes.append(EmptyColumn(column.name))
    for column in role("outcome", "weights", "propensity"):
        if column.levels:
            raise InputError(
                f"'{column.name}' must hold numbers, or yes and no, but holds labels.",
                cells=f"One is {column.levels[0]!r}.",
            )
    needed = role("outcome", "treatment", "instruments", "weights", "propensity", *GROUPINGS)
    kept, losses = complete_enough(
        needed, role("controls", *BESIDE_CONTROLS), single("treatment"), candidates, options.missing
    )
    for column in role("weights"):
        kept &= _positive(column, kept)
    rows = np.flatnonzero(kept)
    if len(rows) < FEWEST_ROWS:
        causes = "".join(f" {incomplete_rows(loss)}." for loss in losses if isinstance(loss, DroppedRows))
        raise InputError(
            f"Only {len(rows)} of {total:,} rows are left to use; at least {FEWEST_ROWS} are needed.{causes}"
        )
    _refuse_total(role("outcome")[0], int(rows[-1]))
    del needed  # so that each full column is freed as soon as its kept rows are copied
    for columns in (measured, identifiers):
        for name in columns:
            columns[name] = _kept(columns[name], rows)

    outcome = role("outcome")[0]
    if np.ptp(outcome.values) == 0:
        raise InputError(f"The outcome '{outcome.name}' is the same in all {len(rows):,} rows.")
    arms = analysis.method.roles.treatment is DISCRETE or options.baseline is not None
    treatments = tuple(code_treatment(one, options, orders.get(one.name, []), arms) for one in role("treatment"))
    weights = single("weights")
    return Sample(
        rows=rows,
        outcome=outcome,
        treatments=treatments,
        controls=role("controls"),
        instruments=role("instruments"),
        fixed_effects=role("fixed_effects"),
        clusters=role("cluster"),
        folds=role("folds"),
        weights=weights and replace(weights, values=weights.values / weights.values.mean()),
        propensity=_propensity(options.propensity, single("propensity"), treatments),
        modifiers=role("modifiers"),
        groups=role("groups"),
        projection=role("projection"),
        keep=role("keep"),
        mediator=single("mediator"),
        time=single("time"),
        unit=single("unit"),
        benchmarks=role("benchmark"),
        placebos=role("placebo"),
        source_rows=total,
        notes=(*notes, *losses),
    )


def _read(
    source: Source, options: AnalysisOptions, named: Named, earlier: Readings
) -> tuple[dict[str, Column], dict[str, Column], dict[str, list[str]]]:
    """The columns that are read for their values, those read as identifiers, and the order of ordered levels."""
    labels, categorical = (
        {name for role in GROUPINGS for name in named.by_role[role]},
        set(named.by_role["categorical"]),
    )
    values = {
        name for role, names in named.by_role.items() if role not in (*GROUPINGS, "categorical") for name in names
    }
    measured, identifiers, orders = {}, {}, {}

    def read(name: str, cells: Cells, style: Style) -> None:
        if isinstance(cells, pd.Series) and isinstance(dtype := cells.dtype, pd.CategoricalDtype) and dtype.ordered:
            orders[name] = [label(level) for level in dtype.categories]
        if name in labels:
            identifiers[name] = categories(name, cells, style, identifier=True)
        if name in values:
            measured[name] = (categories if name in categorical else measure)(name, cells, style)

    read_each(source, named.used, read, Style(decimal=options.decimal, dates=options.dates), earlier)
    return measured, identifiers, orders


def _candidates(named: Named, measured: dict[str, Column], identifiers: dict[str, Column], total: int) -> Mask:
    """The rows that pass the filter. A row with nothing in any column used is no row at all."""
    empty = np.ones(total, dtype=bool)
    for column in chain(measured.values(), identifiers.values()):
        empty &= np.isnan(column.values)
        if not column.has_gaps:
            break
    if named.filter is None:
        return ~empty
    pairs = zip(named.filter.names, named.by_role["rows"], strict=True)
    kept = named.filter.keeps({written: measured[name] for written, name in pairs}, total) & ~empty
    if not kept.any():
        raise InputError(f"rows: The filter keeps none of the {total:,} rows.")
    return kept


def _refuse_total(outcome: Column, last: int) -> None:
    above, value = outcome.values[:last], outcome.values[last]
    if abs(value) > 2 * np.fmax.reduce(np.abs(above[-1_000:]), initial=0.0) and np.isclose(
        np.nansum(above), value, 1e-4, 0
    ):
        raise InputError(f"The last row of '{outcome.name}' is the sum of the rows above it. Remove the table's total.")


def _positive(weights: Column, kept: Mask) -> Mask:
    if negative := np.count_nonzero(weights.values[kept] < 0):
        raise InputError(f"The weights '{weights.name}' are negative in {negative:,} rows.")
    return weights.values > 0


def _kept(column: Column, rows: Rows) -> Column:
    """The column on these rows, with only the levels that they have. A missing label becomes a level."""
    if len(rows) < len(column.values):
        column = column.take(rows)
    if not column.levels:
        return column
    codes, found = pd.factorize(column.values, use_na_sentinel=False)
    levels = tuple(MISSING if np.isnan(code) else column.levels[int(code)] for code in found.tolist())
    return replace(column, values=codes.astype(np.float64), levels=levels)


def _propensity(known: float | str | None, given: Column | None, treatments: tuple[Column, ...]) -> Column | None:
    if known is None:
        return None
    if len(treatments) != 1 or len(treatments[0].levels) != 2:
        raise InputError("`propensity` needs one treatment with two levels.")
    column = given or Column("propensity", np.full(len(treatments[0].values), known))
    if outside := np.count_nonzero((column.values <= 0) | (column.values >= 1)):
        raise InputError(
            f"The propensity '{column.name}' must lie strictly between 0 and 1, but does not in {outside:,} rows."
        )
    return column
