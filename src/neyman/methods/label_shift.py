"""Whether it matters that each of a column's values has an effect of its own."""

from collections.abc import Sequence

import numpy as np

from neyman.sample import Column, Matrix, Rows, Vector

MOST_OTHERS = 50


def shift_by_labels(codes: Rows, values: Vector, y: Vector, d: Vector, others: Sequence[Column]) -> float:
    """How far the slope on d moves when the column becomes labels, in standard errors; 0 if chance could do it."""
    others = others[:MOST_OTHERS]
    numbers = [np.nan_to_num(one.values, nan=np.nansum(one.values) / len(y)) for one in others if not one.levels]
    groups = [np.zeros_like(codes), *(one.codes for one in others if one.levels)]
    as_amount, amount_se = _slope(np.array([y, d, values[codes], *numbers]), groups)
    as_labels, labels_se = _slope(np.array([y, d, *numbers]), [*groups[1:], codes])
    moved = abs(as_labels - as_amount)
    by_chance = np.sqrt(max(labels_se**2 - amount_se**2, 0.0))  # Hausman (1978)
    return float(moved / max(labels_se, 1e-300)) if moved > 3.5 * by_chance else 0.0


def _slope(lines: Matrix, groups: Sequence[Rows]) -> tuple[float, float]:
    """Of the first line on the second, given the other lines and the groups, with its error. NaN if there is none."""
    spreads = lines.std(axis=1, keepdims=True) + 1e-300
    lines = (lines - lines.mean(axis=1, keepdims=True)) / spreads
    for codes in list(groups) * (1 if len(groups) == 1 else 8):
        counts = np.maximum(np.bincount(codes), 1)
        lines -= np.array([np.bincount(codes, line) / counts for line in lines])[:, codes]
    rest = lines[2:]
    y, d = lines[:2] - np.linalg.solve(rest @ rest.T + 1e-6 * np.eye(len(rest)), rest @ lines[:2].T).T @ rest
    spare = len(y) - len(lines) - sum(len(np.unique(codes)) for codes in groups)
    if spare < 10 or d @ d < 1e-6 * len(d):
        return np.nan, np.nan
    slope, units = d @ y / (d @ d), spreads[0, 0] / spreads[1, 0]
    return slope * units, np.sqrt(np.sum((y - slope * d) ** 2) / spare / (d @ d)) * units
