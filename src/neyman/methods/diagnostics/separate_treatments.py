"""Treatments that add up to a constant, a control or a fixed effect, so that only their differences exist.

Cross-fitted residuals hide this: each learner errs in its own way, and an estimate would be made of those errors.
"""

from collections.abc import Sequence

import numpy as np

from neyman.errors import InputError
from neyman.methods.features import chunks, numeric
from neyman.methods.treatments import regressors
from neyman.sample import Column, Matrix, Sample, Vector

EXACT = 1e-10
"""The share of a variance that rounding may leave."""
ROUNDED = 0.03
"""Shares that were written with two decimals have a sum whose sd is less than this part of their own."""
MOST_CONTROLS, FEW_ROWS = 200, 4_096


def require_separate(sample: Sample) -> None:
    if len(sample.treatments) < 2 or any(treatment.has_gaps for treatment in sample.treatments):
        return
    owners = [one for one in sample.treatments for _ in range(max(len(one.levels) - 1, 1))]
    treatments = regressors(sample)
    if _add_up(treatments):
        raise _refusal(owners, [])
    for effect in sample.fixed_effects:
        within = [_demeaned(column, effect) for column in treatments]
        weights = _identity(_correlations(within, 1), 0, sure=True)
        if weights is not None and len(set(involved := _involved(owners, weights))) > 1:
            raise _refusal(involved, [effect])
    _require_separate_given_controls(sample, treatments, owners)


def _require_separate_given_controls(sample: Sample, treatments: Sequence[Column], owners: list[Column]) -> None:
    controls = _linear_controls(sample)
    columns = [*(part for _, part in controls), *treatments]
    step = sample.n // FEW_ROWS
    if step > 1 and _identity(_correlations(columns, step), len(controls), sure=False) is None:
        return  # all rows are read only if a few are suspect
    if (weights := _identity(_correlations(columns, 1), len(controls), sure=True)) is None:
        return
    involved = _involved([*(control for control, _ in controls), *owners], weights)
    if len(set(of_treatments := [column for column in involved if column in owners])) > 1:
        raise _refusal(of_treatments, [column for column in involved if column not in owners])


def _involved(columns: Sequence[Column], weights: Vector) -> list[Column]:
    return [columns[j] for j in np.flatnonzero(np.abs(weights) > 1e-3 * np.abs(weights).max()).tolist()]


def _demeaned(column: Column, groups: Column) -> Column:
    """All zero if only rounding is left."""
    codes = groups.codes
    left = column.values - (np.bincount(codes, column.values) / np.bincount(codes).clip(1))[codes]
    return Column(column.name, left if left.var() > EXACT * column.values.var() else np.zeros_like(left))


def _add_up(treatments: Sequence[Column]) -> bool:
    total = np.sum([column.values for column in treatments], axis=0)
    return bool(total.std() < ROUNDED * min(column.values.std() for column in treatments))


def _linear_controls(sample: Sample) -> list[tuple[Column, Column]]:
    """Each control with each of its columns of numbers; none if they are so many that they could fit anything."""
    if sum(len(column.levels) or 1 for column in sample.controls) > min(MOST_CONTROLS, sample.n // 2):
        return []
    return [(control, part) for control in sample.controls for part in numeric(control)]


def _correlations(columns: Sequence[Column], step: int) -> Matrix:
    """On every `step`-th row. A constant column has a row of zeros."""
    values = [column.values[::step] for column in columns]
    means = np.array([line.mean() for line in values])[:, None]
    products = np.zeros((len(values), len(values)))
    for rows in chunks(len(values[0]), FEW_ROWS):
        lines = np.array([line[rows] for line in values]) - means
        products += lines @ lines.T
    sizes = np.sqrt(np.diag(products))
    sizes = np.where(sizes > 0, sizes, np.inf)
    return np.asarray(products / np.outer(sizes, sizes))


def _identity(correlations: Matrix, controls: int, *, sure: bool) -> Vector | None:
    """The weights of a combination of the columns that is constant, with the `controls` first, if there is one.

    A treatment that the controls determine on their own is another check's business, once that is `sure`.
    """
    given, cross = correlations[:controls, :controls], correlations[:controls, controls:]
    slopes = np.linalg.solve(given + 1e-13 * np.eye(controls), cross)
    left = correlations[controls:, controls:] - cross.T @ slopes
    if sure:
        left += np.diag(np.diag(left) < EXACT)
    values, vectors = np.linalg.eigh(left)
    return np.concatenate([-slopes @ vectors[:, 0], vectors[:, 0]]) if values[0] < EXACT else None


def _refusal(treatments: Sequence[Column], controls: Sequence[Column]) -> InputError:
    def listed(columns: Sequence[Column]) -> str:
        return ", ".join(list(dict.fromkeys(f"'{column.name}'" for column in columns))[:12])

    given = f" and by {listed(controls)}" if controls else ""
    return InputError(
        f"treatment: Each of {listed(treatments)} is determined by the others{given}, as when every arm has a dummy, "
        "so their separate effects do not exist. Leave one out: the rest are then compared with it."
    )
