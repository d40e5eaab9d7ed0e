"""The doubly robust score of each cohort in each period (Sant'Anna and Zhao 2020).

    ψ = D(Σₖ sₖgₖ − θ) + Σₖ sₖaₖ(Y − gₖ)

A panel has two groups k, the treated and the comparison, and Y is the change since the base period. Cross-sections
have four, by arm and period. aₖ is 1 on a treated group and the odds e/(1 − e) on a comparison group, each scaled to
the weight of the treated. It is right if either the outcome's fits or the propensity is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neyman.methods.did.cohorts import Cohort
from neyman.methods.did.comparisons import Cell, Comparison
from neyman.methods.scores import Predictions
from neyman.methods.scores.propensity import TINY, Clip, both_chances
from neyman.methods.sensitivity.parts import Parts
from neyman.options.did import DidOptions
from neyman.sample import Mask, Rows, Vector


@dataclass(frozen=True, eq=False)
class CellScore:
    """All that is kept of a cell, on its own subjects alone."""

    cohort: Cohort
    period: int
    subjects: Rows
    member: Mask
    slope: Vector
    """Of the members alone, as is `changed`."""
    changed: Mask
    offsets: list[Vector]
    """For each split. A cell with nothing to learn has one."""
    parts: list[Parts]
    """Likewise, if the sensitivity bounds need them."""
    clipped: Rows
    with_propensity: bool
    with_outcome_fit: bool

    @property
    def after(self) -> bool:
        return self.period >= self.cohort.first


def switches_back(cells: Sequence[CellScore]) -> bool:
    """Whether any of their members' treatments ends."""
    return any(cell.after and (cell.cohort.initially or not cell.changed.all()) for cell in cells)


def scores(comparison: Comparison, predictions: Sequence[Predictions], options: DidOptions) -> list[CellScore]:
    """`predictions` has an entry for each split, or none."""
    return [_kept(comparison, cell, predictions or [{}], options) for cell in comparison.cells]


def _kept(comparison: Comparison, cell: Cell, predictions: Sequence[Predictions], options: DidOptions) -> CellScore:
    inside = np.any([group.rows for group in cell.groups], axis=0)
    by_split = [_score(comparison, cell, inside, one, options.clip) for one in predictions]
    offsets, parts, clipped = zip(*by_split, strict=True)
    member, factor = comparison.sample.treatments[0].values[inside] == 1, comparison.factor[inside]
    for_bounds = []
    if options.confounding and cell.period >= comparison.cohort.first:
        for one in parts:
            by_name = vars(replace(one, slope=one.slope * cell.changed))
            for_bounds.append(Parts(**{name: factor * values[inside] for name, values in by_name.items()}))
    return CellScore(
        cohort=comparison.cohort,
        period=cell.period,
        subjects=comparison.subjects[inside],
        member=member,
        slope=factor[member],
        changed=cell.changed[inside][member],
        offsets=[factor * offset[inside] for offset in offsets],
        parts=for_bounds,
        clipped=comparison.subjects[clipped[0]],
        with_propensity=cell.propensity is not None,
        with_outcome_fit=all(group.fit or group.treated for group in cell.groups),
    )


def _score(
    comparison: Comparison, cell: Cell, inside: Mask, predictions: Predictions, clip: Clip
) -> tuple[Vector, Parts, Mask]:
    """On the rows of the comparison's sample: the offset, the parts, and who was clipped."""
    w, y = comparison.sample.w, cell.outcome
    treated = inside * comparison.sample.treatments[0].values
    odds, clipped = _odds(comparison, inside, predictions[cell.propensity] if cell.propensity else None, clip)
    contrast, residual, representer, functional = np.zeros((4, len(y)))
    known = next((predictions[group.fit] for group in cell.groups if group.fit), np.zeros(len(y)))
    for group in cell.groups:
        # A group with no fit of its own borrows another's shape, at its own level.
        fitted = predictions[group.fit] if group.fit else known + np.average(y - known, weights=w * group.rows)
        weight = np.ones(len(y)) if group.treated else odds
        weight = weight * (w @ treated) / (w @ (group.rows * weight))
        contrast += group.sign * fitted
        residual += group.rows * (y - fitted)
        representer += group.sign * group.rows * weight
        functional += treated * weight
    return treated * contrast + representer * residual, Parts.of(treated, residual, representer, functional), clipped


def _odds(comparison: Comparison, inside: Mask, chance: Vector | None, clip: Clip) -> tuple[Vector, Mask]:
    if chance is None:
        return np.ones(len(inside)), np.zeros_like(inside)
    present = replace(comparison.sample, controls=()).take(np.flatnonzero(inside))
    kept = both_chances(present, present.treatments[0], chance, clip, on_treated=True)
    return kept[:, 1] / kept[:, 0], inside & (kept[:, 0] > np.maximum(1 - chance, TINY))
