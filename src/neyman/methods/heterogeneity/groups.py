"""The effect in groups that the user names."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from neyman.evidence.heterogeneity import GroupEffects
from neyman.methods.heterogeneity.limits import MOST_VALUES
from neyman.methods.heterogeneity.scores import Scores
from neyman.sample import Column, Mask


def group_effects(scores: Scores) -> GroupEffects:
    groups = {name: rows for column in scores.sample.groups for name, rows in divided(column)}
    return GroupEffects(scores.effects(groups), [int(rows.sum()) for rows in groups.values()])


def divided(column: Column) -> Iterator[tuple[str, Mask]]:
    """A group for each level, each of a few values, or each quarter."""
    name, values, gaps = column.name, column.values, np.isnan(column.values)
    if column.levels:
        for code in sorted(range(len(column.levels)), key=lambda code: column.levels[code].rjust(12).casefold()):
            yield f"{name} = {column.levels[code]}", values == code
    elif len(distinct := np.unique(values[~gaps])) <= MOST_VALUES:
        yield from ((f"{name} = {value:.12g}", values == value) for value in distinct)
    else:
        below = np.searchsorted(distinct, np.nanquantile(values, [0.25, 0.5, 0.75], method="lower"))
        cuts = [round_between(*distinct[at : at + 2]) for at in np.unique(np.minimum(below, len(distinct) - 2))]
        yield f"{name} ≤ {cuts[0]:.12g}", values <= cuts[0]
        for low, high in pairwise(cuts):
            yield f"{low:.12g} < {name} ≤ {high:.12g}", (low < values) & (values <= high)
        yield f"{name} > {cuts[-1]:.12g}", values > cuts[-1]
    if gaps.any():
        yield f"{name} is missing", gaps


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 18))
    return next((value for value in rounded if low <= value < high), low)
