"""How alike the controls are in the groups compared, before and after an adjustment."""

from collections.abc import Sequence

import numpy as np

from neyman.methods.features import numeric
from neyman.sample import Column, Sample, Vector


def note(gaps: dict[str, Sequence[float]], control: Column, part: Column, gap: Sequence[float]) -> None:
    """A category is shown by its worst level, unnamed: a level is a cell, and reports are shared."""
    name = control.name if control.levels else part.name
    if len(control.levels) > 2:
        name += " (worst level)"
    gaps[name] = max(gaps.get(name, gap), gap, key=lambda pair: max(map(abs, pair)))


def of_weights(sample: Sample, weights: Vector) -> dict[str, Sequence[float]]:
    """For a 0/1 treatment, with each row's weight within its arm after the adjustment."""
    d, gaps = sample.treatments[0].values, dict[str, Sequence[float]]()
    shares = np.array([sample.w * (d == arm) * one for one in (1.0, weights) for arm in (0, 1)])
    shares /= shares.sum(axis=1, keepdims=True)
    for control in sample.controls:
        for column in numeric(control, all_levels=True):
            values = column.values - column.values[0]
            means = shares @ values
            if (variance := float(np.mean(shares[:2] @ (values * values) - means[:2] ** 2))) > 0:
                note(gaps, control, column, ((means[1::2] - means[::2]) / np.sqrt(variance)).tolist())
    return gaps
