"""The doubly robust score of each cohort in each period (Sant'Anna and Zhao 2020).

    ψ = D(Σₖ sₖgₖ − θ) + Σₖ sₖaₖ(Y − gₖ)

A panel has two groups k, the treated and the comparison, and Y is the change since the base period. Cross-sections
have four, by arm and period. aₖ is 1 on a treated group and the odds e/(1 − e) on a comparison group, each scaled to
the weight of the treated. It is right if either the outcome's fits or the propensity is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from neyman.methods.did.cohorts import Cell, Cohort
from neyman.methods.did.layout import Layout
from neyman.methods.scores import Predictions
from neyman.methods.scores.propensity import TINY, Clip, both_chances
from neyman.methods.sensitivity.parts import Parts
from neyman.options.did import DidOptions
from neyman.sample import Mask, Matrix, Vector


def cell_score(cohort: Cohort, cell: Cell, predictions: Predictions, clip: Clip) -> tuple[Vector, Parts, Mask]:
    """On the rows of the cohort's sample: the offset, the parts, which hold the slope, and who was clipped."""
    w, y = cohort.sample.w, cell.outcome
    inside = np.any([group.rows for group in cell.groups], axis=0)
    treated = inside * cohort.sample.treatments[0].values
    odds, clipped = _odds(cohort, inside, predictions[cell.propensity] if cell.propensity else None, clip)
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
    parts = replace(Parts.of(treated, residual, representer, functional), count=1.0 * inside)
    return treated * contrast + representer * residual, parts, clipped


def _odds(cohort: Cohort, inside: Mask, chance: Vector | None, clip: Clip) -> tuple[Vector, Mask]:
    if chance is None:
        return np.ones(len(inside)), np.zeros_like(inside)
    present = replace(cohort.sample, controls=()).take(np.flatnonzero(inside))
    kept = both_chances(present, present.treatments[0], chance, clip, on_treated=True)
    return kept[:, 1] / kept[:, 0], inside & (kept[:, 0] > np.maximum(1 - chance, TINY))


@dataclass(frozen=True, eq=False)
class Scores:
    """One split's, with a row per subject and a column per cell."""

    slope: Matrix
    offset: Matrix
    compared: Matrix
    parts: Parts
    """Summed over the cells after treatment."""
    clipped: Mask


def scores(
    layout: Layout, cohorts: Sequence[Cohort], predictions: Sequence[Predictions], options: DidOptions
) -> Scores:
    """`predictions` has an entry for each cohort."""
    n = layout.subjects.n
    cells = [(one, cell, fitted) for one, fitted in zip(cohorts, predictions, strict=True) for cell in one.cells]
    slope, offset, compared = np.zeros((3, len(cells), n))
    parts, clipped = {field.name: np.zeros(n) for field in fields(Parts)}, np.zeros(n, dtype=bool)
    for column, (cohort, cell, fitted) in enumerate(cells):
        own_offset, own, own_clipped = cell_score(cohort, cell, fitted, options.clip)
        at = cohort.subjects
        slope[column, at], offset[column, at], compared[column, at] = own.slope, own_offset, own.count - own.slope
        clipped[at] |= own_clipped
        if options.confounding and cell.period >= cohort.first:
            for name, total in parts.items():
                total[at] += getattr(own, name)
    return Scores(slope.T, offset.T, compared.T, Parts(**parts), clipped)
