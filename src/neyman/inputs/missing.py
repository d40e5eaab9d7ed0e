"""What happens to rows with missing values."""

from collections.abc import Sequence

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Evidence
from neyman.evidence.general import DroppedRows, MarkedControls
from neyman.report.sections.general import incomplete_rows
from neyman.sample import Column, Mask, Sample

MISSING = "(missing)"
MOST_LOST = 0.1
FEWEST_TO_NAME = 10
DROP = "`missing: drop`, which assumes that the complete rows are as good as a random sample given the controls"
INDICATOR = (
    "`missing: indicator`, which keeps rows with a missing control and assumes that the unseen values confound nothing"
)
WEIGHT = "`missing: weight`, which assumes that outcomes are missing at random given the treatment and the controls"


def complete_enough(
    needed: Sequence[Column], controls: Sequence[Column], arm: Column | None, candidates: Mask, rule: str
) -> tuple[Mask, list[Evidence]]:
    """Which of the candidate rows to keep, and notes on the rest. Only controls may stay missing."""
    gaps = _gaps([*needed, *controls], candidates)
    marked = {column.name for column in controls} - {column.name for column in needed} if rule == "indicator" else set()
    dropping = {name: int(gap.sum()) for name, gap in gaps.items() if name not in marked}
    lost, notes = np.zeros_like(candidates), list[Evidence]()
    for name in dropping:
        lost |= gaps[name]
    if dropping:
        dropped = DroppedRows(int(lost.sum()), int(candidates.sum()), dropping, _by_arm(arm, lost, candidates))
        if rule == "auto" and dropped.dropped > MOST_LOST * dropped.rows:
            raise InputError(f"{incomplete_rows(dropped)}, which is over a tenth. Choose {DROP}, or {INDICATOR}.")
        notes.append(dropped)
    if kept := {name: int(gap.sum()) for name, gap in gaps.items() if name in marked}:
        notes.append(MarkedControls(kept))
    return candidates & ~lost, notes


def require_few_to_weight(weighted: Sequence[Column], others: Sequence[Column], candidates: Mask) -> None:
    """Weighting rests on an assumption too, so under `missing: auto` its rows count towards the tenth."""
    if not _gaps(weighted, candidates):
        return
    gaps = _gaps([*weighted, *others], candidates)
    by_column = {name: int(gap.sum()) for name, gap in gaps.items()}
    found = DroppedRows(int(np.any(list(gaps.values()), axis=0).sum()), int(candidates.sum()), by_column, {})
    if found.dropped > MOST_LOST * found.rows:
        choices = f"{WEIGHT}, or {DROP}" + (f", or {INDICATOR}" if _gaps(others, candidates) else "")
        raise InputError(f"{incomplete_rows(found)}, which is over a tenth. Choose {choices}.")


def _gaps(columns: Sequence[Column], candidates: Mask) -> dict[str, Mask]:
    return {
        column.name: gap
        for column in columns
        if column.has_gaps and (gap := np.isnan(column.values) & candidates).any()
    }


def _by_arm(arm: Column | None, lost: Mask, candidates: Mask) -> dict[str, tuple[int, int]]:
    """A rare label may be a note or a name in the wrong column, and a warning reaches servers, so it is not named."""
    if arm is None:
        return {}
    values, counts = np.unique(arm.values[candidates & ~np.isnan(arm.values)], return_counts=True)
    if len(values) > 10 or not 1 < len(values := values[counts >= FEWEST_TO_NAME]) <= 5:
        return {}
    arms = {arm.levels[int(value)] if arm.levels else f"{value:g}": arm.values == value for value in values}
    return {f"{arm.name} = {level}": ((lost & rows).sum(), (candidates & rows).sum()) for level, rows in arms.items()}


def incomplete(sample: Sample) -> Mask:
    """The rows that `missing: indicator` kept, and `drop` would not have."""
    found = np.zeros(sample.n, dtype=bool)
    for column in sample.controls:
        found |= blank(column)
    return found


def blank(column: Column) -> Mask:
    """The missing cells of a sample's column, whether it holds numbers or labels."""
    if MISSING in column.levels:
        return np.asarray(column.values == column.levels.index(MISSING))
    return np.isnan(column.values)
