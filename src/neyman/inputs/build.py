"""From a source and a spec to the sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.evidence.general import DroppedRows, EmptyColumn
from neyman.inputs.coding import code_time, code_treatments, settled_readings
from neyman.inputs.columns import Readings
from neyman.inputs.event_times import EVENT_TIME, add_event_times
from neyman.inputs.missing import MISSING, complete_enough, require_few_to_weight
from neyman.inputs.roles import BESIDE_CONTROLS, GROUPINGS, Named, Role
from neyman.inputs.source import Source
from neyman.inputs.table import Table, read_table
from neyman.method import Roles
from neyman.report.sections.general import incomplete_rows
from neyman.sample import Column, Mask, Rows, Sample
from neyman.spec import Analysis

FEWEST_ROWS = 10
NEEDED: tuple[Role, ...] = ("outcome", "treatment", "instruments", "weights", "propensity", "exposure", *GROUPINGS)
MARKABLE: tuple[Role, ...] = ("controls", *BESIDE_CONTROLS)


def build(source: Source, analysis: Analysis, named: Named, earlier: Readings | None = None) -> Sample:
    """`earlier` has the readings of a run that this one repeats."""
    options, roles = analysis.options, analysis.method.roles
    table = read_table(source, options, named, settled_readings(named, roles, earlier or {}))
    if getattr(options, "event_window", None):
        add_event_times(table, roles, options)
    rows = _usable_rows(table, roles, options.missing)
    for columns in (table.measured, table.groupings):
        for name in columns:  # each full column is freed as soon as its kept rows are copied
            columns[name] = _kept(columns[name], rows, label_gaps=name not in named.by_role["treatment"])

    role, single = table.role, table.single
    outcome = role("outcome")[0]
    if np.nanmin(outcome.values) == np.nanmax(outcome.values):
        raise InputError(f"The outcome '{outcome.name}' is the same in all {len(rows):,} rows.")
    treatments = code_treatments(table, roles, options)
    weights = single("weights")
    sample = Sample(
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
        exposure=single("exposure"),
        mediator=single("mediator"),
        time=code_time(table),
        unit=single("unit"),
        event_time=table.measured.get(EVENT_TIME),
        benchmarks=role("benchmark"),
        placebos=role("placebo"),
        source_rows=table.source_rows,
        origin=table.origin,
        notes=tuple(table.notes),
    )
    return roles.gaps.settle(sample, options)


def _usable_rows(table: Table, roles: Roles, missing: str) -> Rows:
    for column in table.role(*MARKABLE):
        if column.has_gaps and np.isnan(column.values[table.candidates]).all() and column.name in table.measured:
            del table.measured[column.name]
            table.notes.append(EmptyColumn(column.name))
    for column in table.role("outcome", "weights", "propensity", "exposure"):
        if column.levels:
            raise InputError(
                f"'{column.name}' must hold numbers, or yes and no, but holds labels. `define` can make one of "
                "them a yes, as `admit = 'Admitted'` does, and `numeric` reads a labelled variable by its codes.",
                cells=f"One is {column.levels[0]!r}.",
            )
    own = roles.gaps.kept(missing)
    essential = (*NEEDED, "time") if roles.time else NEEDED
    needed = table.role(*(role for role in essential if role not in own))
    others = table.role(*(role for role in MARKABLE if role not in own))
    if roles.gaps.weighted and missing == "auto":
        weighted = table.role(*(role for role in (*NEEDED, *MARKABLE) if role in own))
        require_few_to_weight(weighted, (*needed, *others), table.candidates)
    kept, losses = complete_enough(needed, others, table.single("treatment"), table.candidates, missing)
    table.notes += losses
    for column in table.role("weights"):
        kept &= _positive(column, kept)
    with_outcome, without = complete_enough(table.role("outcome"), (), None, kept, "drop")
    if (left := np.count_nonzero(with_outcome)) < FEWEST_ROWS:
        total = table.source_rows
        causes = "".join(f" {incomplete_rows(loss)}." for loss in losses + without if isinstance(loss, DroppedRows))
        raise InputError(f"Only {left} of {total:,} rows are left to use; at least {FEWEST_ROWS} are needed.{causes}")
    return np.flatnonzero(kept)


def _positive(weights: Column, kept: Mask) -> Mask:
    if negative := np.count_nonzero(weights.values[kept] < 0):
        raise InputError(f"The weights '{weights.name}' are negative in {negative:,} rows.")
    return weights.values > 0


def _kept(column: Column, rows: Rows, *, label_gaps: bool) -> Column:
    """The column on these rows, with only the levels that they have. A missing label can become a level."""
    if len(rows) < len(column.values):
        column = column.take(rows)
    if not column.levels or _in_order_of_appearance(column):
        return column
    codes, found = pd.factorize(column.values, use_na_sentinel=not label_gaps)
    labels = (*column.levels, MISSING)
    levels = tuple(map(labels.__getitem__, np.nan_to_num(found, nan=-1).astype(np.intp).tolist()))
    return replace(column, values=np.where(codes < 0, np.nan, codes), levels=levels)


def _in_order_of_appearance(column: Column) -> bool:
    """Whether it has every level, and each first appears after those with lower codes."""
    if column.has_gaps:
        return False
    first = column.values[:1_000]
    highest = np.maximum.accumulate(first if first.max() == len(column.levels) - 1 else column.values)
    return bool(highest[0] == 0 and highest[-1] == len(column.levels) - 1 and np.all(np.diff(highest) <= 1))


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
