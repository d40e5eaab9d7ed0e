"""The doubly robust score of one cohort in one period (Sant'Anna and Zhao 2020).

    ψ = D(Σₖ sₖgₖ − θ) + Σₖ sₖaₖ(Y − gₖ)

A panel has two groups k, the treated and the comparison, and Y is the change since the base period. Cross-sections
have four, by arm and period. aₖ is 1 on a treated group and the odds e/(1 − e) on a comparison group, each scaled to
the weight of the treated. It is right if either the outcome's fits or the propensity is.
"""

from dataclasses import dataclass, replace

import numpy as np

from neyman.methods.did.cohorts import Cell, Cohort
from neyman.methods.scores import Predictions, propensity
from neyman.methods.sensitivity.parts import Parts
from neyman.sample import Mask, Vector


@dataclass(frozen=True)
class CellScore:
    """On the rows of the cohort's sample. The slope is in `parts`."""

    offset: Vector
    parts: Parts
    clipped: Mask


def cell_score(cohort: Cohort, cell: Cell, predictions: Predictions, clip: propensity.Clip) -> CellScore:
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
    return CellScore(treated * contrast + representer * residual, parts, clipped)


def _odds(cohort: Cohort, inside: Mask, chance: Vector | None, clip: propensity.Clip) -> tuple[Vector, Mask]:
    if chance is None:
        return np.ones(len(inside)), np.zeros_like(inside)
    present = replace(cohort.sample, controls=()).take(np.flatnonzero(inside))
    kept = propensity.both_chances(present, present.treatments[0], chance, clip, on_treated=True)
    return kept[:, 1] / kept[:, 0], inside & (kept[:, 0] > np.maximum(1 - chance, propensity.TINY))
