"""The terms that a lasso chooses among: columns as numbers, with their powers and products."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from neyman.errors import InputError
from neyman.methods.features import numeric
from neyman.sample import Column, Vector

MOST_GENERATED_CELLS = 500_000_000
MOST_GENERATED_TERMS = 200_000


def terms(
    columns: Sequence[Column],
    weights: Vector,
    *,
    degree: int = 1,
    interactions: bool = False,
    all_levels: bool = True,
) -> tuple[Column, ...]:
    """The columns as complete numbers, then powers such as `age^2`, then products such as `age*income`.

    Powers and products are of deviations from the mean, so that selection does not depend on a column's
    origin; 0/1 columns enter as they are. Terms that are redundant by construction are left out: the square
    of a 0/1 column, or the product of two levels of one category.
    """
    if degree == 1 and not interactions and not any(column.levels or column.has_gaps for column in columns):
        return tuple(columns)
    groups = [tuple(numeric(column, all_levels=all_levels)) for column in columns]
    linear = tuple(part for group in groups for part in group)
    if degree == 1 and not interactions:
        return linear
    pairs = (len(linear) ** 2 - sum(len(group) ** 2 for group in groups)) // 2 if interactions else 0
    count, n = len(linear) * (degree - 1) + pairs, len(weights)
    if count > MOST_GENERATED_TERMS or count * n > MOST_GENERATED_CELLS:
        raise InputError(
            f"`degree` and `interactions` would generate about {count:,} terms on {n:,} rows, which is too "
            "many to hold. Lower `degree`, turn `interactions` off, or name fewer controls."
        )
    centred = [[_centred(part, weights) for part in group] for group in groups]
    powers = (power for group in centred for part in group for power in _powers(part, degree))
    if not interactions:
        return (*linear, *powers)
    products = (
        Column(f"{_factor(left)}*{_factor(right)}", left.values * right.values)
        for two in combinations(centred, 2)
        for left, right in product(*two)
    )
    return (*linear, *powers, *(column for column in products if np.ptp(column.values) > 0))


def _centred(column: Column, weights: Vector) -> Column:
    if column.binary:
        return column
    shifted = column.values - column.values[0]
    return Column(column.name, shifted - np.average(shifted, weights=weights))


def _powers(column: Column, degree: int) -> Iterator[Column]:
    """Up to one less than the number of distinct values, beyond which powers add nothing."""
    highest = min(degree, len(np.unique(column.values)) - 1) if degree > 1 else 1
    if highest > 1 and abs(np.log10(np.abs(column.values).max())) * highest > 140:
        raise InputError(f"The powers of '{column.name}' would overflow. Change its units, or lower `degree`.")
    for power in range(2, highest + 1):
        yield Column(f"{_factor(column)}^{power}", column.values**power)


def _factor(column: Column) -> str:
    return f"({column.name})" if " " in column.name else column.name
