"""The two sets of rows that an effect compares, where it compares two."""

from typing import NamedTuple

import numpy as np

from neyman.estimation import Index
from neyman.methods.inference.moment import Solution
from neyman.sample import Column, Mask, Sample


class Arms(NamedTuple):
    treated: Mask
    baseline: Mask


def arms_of(solution: Solution, sample: Sample, position: int) -> Arms | None:
    """By the treatment, or under instruments by a lone yes/no one; for a group's effect, within the group.

    A sample without treatments is read from its score, as that of an effect on the treated: they have the leverage,
    and the rows that they are compared with have influence only.
    """
    index, leverage = solution.index[position], solution.leverage[:, position]
    if not sample.treatments:
        treated = leverage != 0
        if solution.compared is None:
            arms = Arms(treated, (solution.influence[:, position] != 0) & ~treated)
        else:
            arms = Arms(treated, solution.compared[:, position] > 0)
    elif found := assignment(sample, index):
        column, code = found
        arms = Arms(column.values == code, column.values == 0)
        for other in sample.assigned or sample.treatments:
            if other is not column and other.binary and index.arm == column.name:  # the arms of one assignment
                arms = Arms(arms.treated, arms.baseline & (other.values == 0))
        if index.group is not None:
            arms = Arms(arms.treated & (leverage != 0), arms.baseline & (leverage != 0))
    else:
        return None
    return arms if np.any(arms.treated) and np.any(arms.baseline) else None


def assignment(sample: Sample, index: Index) -> tuple[Column, int] | None:
    """The discrete column whose variation identifies this effect, and its treated code."""
    if sample.instruments:
        return (sample.instruments[0], 1) if len(sample.instruments) == 1 and sample.instruments[0].binary else None
    treatments = sample.assigned or sample.treatments
    for column in treatments:
        if len(column.levels) > 2:
            if index.arm in column.levels and (len(treatments) == 1 or index.name.startswith(f"{column.name}:")):
                return column, column.levels.index(index.arm)
        elif (len(treatments) == 1 or index.name == column.name) and column.binary:
            return column, 1
    return None
