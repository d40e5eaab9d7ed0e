"""`missing` for difference-in-differences, which reads only some cells: a panel's controls only in base periods."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.inputs.missing import blank, complete_enough
from neyman.inputs.schedule import laid_out
from neyman.inputs.timeline import Timeline
from neyman.methods.did.cohorts import cohorts_of, rows_of
from neyman.options.did import DidOptions
from neyman.sample import Column, Mask, Sample, as_tuple


def settle(sample: Sample, options: DidOptions) -> Sample:
    """Apply `missing` to the cells that would be read, and drop the rows that have nothing left to tell."""
    (treatment,) = sample.treatments
    gaps = {column.name: gap for column in sample.controls if (gap := blank(column)).any()}
    if not (gaps or sample.outcome.has_gaps or treatment.has_gaps):
        return sample
    read, reading, panel = _reading(sample, gaps, options)
    outcome = replace(sample.outcome, values=np.where(read, sample.outcome.values, 0.0))
    controls = [Column(name, np.where(lost, np.nan, 0.0)) for name, lost in reading.items()]
    arm = treatment if treatment.levels else None
    notes = complete_enough([outcome, treatment], controls, arm, read, options.missing)[1]
    known = ~np.isnan(treatment.values)
    useful = known & ~np.isnan(sample.outcome.values)
    if not panel and options.missing != "indicator" and gaps:
        useful &= ~np.any(list(gaps.values()), axis=0)
    if not useful.any():
        raise InputError("No row has an outcome, a treatment and every control.")
    sample = replace(sample, outcome=replace(outcome, values=np.where(useful, sample.outcome.values, np.nan)))
    sample = replace(sample, notes=(*sample.notes, *notes))
    fewest, with_changes = sample.take(np.flatnonzero(useful)), useful | _beside_a_change(sample, useful)
    if np.array_equal(with_changes, useful):
        return fewest
    fuller = sample.take(np.flatnonzero(with_changes))
    return fewest if _agree(fewest, fuller, options) else fuller


def _agree(first: Sample, second: Sample, options: DidOptions) -> bool:
    """On when each unit's treatment changes."""
    try:
        one, other = laid_out(first, options).schedule, laid_out(second, options).schedule
    except InputError:
        return False
    return (
        one.step == other.step
        and np.array_equal(one.onset, other.onset)
        and np.array_equal(one.initially, other.initially)
    )


def _reading(sample: Sample, gaps: dict[str, Mask], options: DidOptions) -> tuple[Mask, dict[str, Mask], bool]:
    """The rows that would be read were none blank, those that each control's gaps cost, and whether it is a panel."""
    known = np.flatnonzero(~np.isnan(sample.treatments[0].values))
    whole = replace(sample, controls=(), outcome=Column(sample.outcome.name, np.zeros(sample.n))).take(known)
    try:
        layout = laid_out(whole, options)
        cohorts = cohorts_of(layout, options)
    except InputError:  # the method will say why, unless the blank rows were the cause
        return np.ones(sample.n, dtype=bool), gaps, sample.unit is not None
    times_read, times_lost = np.zeros(sample.n), {name: np.zeros(sample.n) for name in gaps}
    in_base = np.zeros(sample.n, dtype=bool)
    for cohort in cohorts:
        for period in cohort.periods:
            now, before = (known[rows] for rows in rows_of(layout, cohort, period))
            times_read[now] += 1
            times_read[before] += 1
            in_base[before] = True
            for name, gap in gaps.items() if layout.panel else ():
                times_lost[name][now] += gap[before]
    read = times_read > 0
    if layout.panel:
        gaps = {name: (gap & in_base) | (read & (times_lost[name] == times_read)) for name, gap in gaps.items()}
    return read | np.isnan(sample.treatments[0].values), gaps, layout.panel


def _beside_a_change(sample: Sample, useful: Mask) -> Mask:
    """The rows that tell when a unit's treatment changes: one from the period before, and one from that after."""
    (time,), (treatment,) = as_tuple(sample.time), sample.treatments
    found = np.zeros(sample.n, dtype=bool)
    if sample.unit is None or not treatment.levels:
        return found
    rows = pd.DataFrame({"unit": sample.unit.values, "period": Timeline.of(time).period, "treated": treatment.values})
    rows = rows.assign(lacking=~useful).dropna()
    rows = rows[rows["unit"].isin(sample.unit.values[useful])].sort_values(["unit", "period", "lacking"])
    rows = rows.drop_duplicates(["unit", "period"])
    status = rows.groupby("unit")["treated"]
    changes = (status.diff().abs() > 0) | (status.diff(-1).abs() > 0)
    at_the_outset = (rows["period"] == 0) & (rows["treated"] == 1)
    found[rows.index[changes | at_the_outset]] = True
    return found
