"""Rows that have a fixed effect to themselves. They tell nothing, and would count as clusters (Correia 2015)."""

from dataclasses import replace

import numpy as np

from neyman.evidence.panels import Singletons
from neyman.sample import Mask, Sample

FEWEST_LEFT = 4


def without_singletons(sample: Sample) -> Sample:
    """Dropping one can make another, so it repeats. If nearly all would go, the estimator's refusal says more."""
    if not any(np.any(effect.sizes == 1) for effect in sample.fixed_effects):
        return sample
    rows = np.arange(sample.n)
    groupings = [effect.codes for effect in sample.fixed_effects]
    while (alone := _alone(groupings)) is not None:
        rows, groupings = rows[~alone], [codes[~alone] for codes in groupings]
    if not FEWEST_LEFT <= len(rows) < sample.n:
        return sample
    return replace(sample.narrowed(rows), notes=(*sample.notes, Singletons(sample.n - len(rows))))


def _alone(groupings: list[np.ndarray]) -> Mask | None:
    found = [single[codes] for codes in groupings if (single := np.bincount(codes) == 1).any()]
    return np.any(found, axis=0) if found else None
