"""Rows that sum up the others: a total, the subtotals of a margin, or a row of means."""

from collections.abc import Sequence

import numpy as np

from neyman.errors import InputError
from neyman.sample import Column, Mask, Vector

TOTAL_WORDS = {"total", "totals", "subtotal", "grand total", "sum", "all", "overall", "summe", "gesamt", "insgesamt"}


def refuse_totals(amounts: Sequence[Column], others: Sequence[Column], candidates: Mask) -> None:
    """`amounts` has the outcome, and any counts."""
    for column in (one for one in amounts if not one.levels):
        rows = (
            np.flatnonzero(candidates & ~np.isnan(column.values)) if column.has_gaps or not candidates.all() else None
        )
        values = column.values if rows is None else column.values[rows]
        if len(values) < 10:
            continue
        for end, which in ((-1, "last"), (0, "first")):
            row = end if rows is None else rows[end]
            if _is_sum(values, end):
                raise InputError(
                    f"The {which} row of '{column.name}' is the sum of the others. Remove the table's total."
                )
            if _is_mean(values, end) and any(_is_mean_too(other, row, candidates) for other in others[:5]):
                raise InputError(f"The {which} row of '{column.name}' is the mean of the others. Remove it.")
        for other in (one for one in others if 2 < len(one.levels) <= 1_000):
            _refuse_margin(column, other, candidates)


def _is_sum(values: Vector, end: int) -> bool:
    neighbours = values[-1_001:-1] if end else values[1:1_001]
    return bool(abs(values[end]) > 2 * np.abs(neighbours).max() and np.isclose(values.sum(), 2 * values[end], 5e-5, 0))


def _is_mean(values: Vector, end: int) -> bool:
    """To rounding, and unlike any value near it."""
    neighbours = values[-1_001:-1] if end else values[1:1_001]
    gap = abs(values[end] - values.mean()) if abs(values[end] - neighbours.mean()) < neighbours.std() else np.inf
    return bool(gap < 1e-3 * neighbours.std() and not np.any(neighbours == values[end]))


def _is_mean_too(column: Column, row: int, candidates: Mask) -> bool:
    if column.levels or np.isnan(column.values[row]):
        return False
    known = column.values[candidates & ~np.isnan(column.values)]
    return bool(abs(column.values[row] - known.mean()) < 1e-3 * known.std())


def _refuse_margin(amount: Column, category: Column, candidates: Mask) -> None:
    for code, level in enumerate(category.levels):
        if level.casefold() in TOTAL_WORDS:
            own = category.values == code
            inside, rest = (np.nansum(amount.values[rows & candidates]) for rows in (own, ~own))
            if rest and np.isclose(inside, rest, 1e-6, 0) and np.sum(own & candidates) < np.sum(candidates) / 2:
                raise InputError(
                    f"The rows where '{category.name}' is '{level}' hold the totals of '{amount.name}' over the "
                    "others. Leave them out with `rows`."
                )
