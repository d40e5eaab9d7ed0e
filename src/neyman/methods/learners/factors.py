"""The factors of a spline's terms, and the products of any line with all of them at once."""

from typing import NamedTuple

import numpy as np

from neyman.methods.features import chunks
from neyman.methods.learners.design import Numbers
from neyman.methods.portable.lines import Singles
from neyman.methods.trees.binned_moments import add_moments
from neyman.methods.trees.lanes import LANES
from neyman.sample import Matrix, Vector

KNOTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
BINS = len(KNOTS) + 1


class Factor(NamedTuple):
    """A column itself (side 0), or a step or a hinge on one side (±1) of a knot."""

    column: int
    side: int = 0
    step: bool = False
    knot: float = 0.0

    def at(self, x: Numbers, knots: Vector | None = None) -> Numbers:
        values = x[:, self.column]
        if not self.side:
            return values
        knot = self.knot if knots is None else knots[:, None]
        if self.step:
            return values > knot if self.side > 0 else values <= knot
        return np.maximum(values - knot if self.side > 0 else knot - values, 0.0)


class Factors:
    """Each column, and steps and hinges at its quantiles.

    Between two knots every factor is a straight line. So a few sums for each bin give the products with all of a
    column's factors, for a tenth of the work of taking each.
    """

    def __init__(self, x: Matrix, ordered: Matrix) -> None:
        self.listed: list[Factor] = []
        self._bins, self._places = np.zeros(x.shape, np.int32), np.zeros(x.shape, np.float32)
        centres, at_knots = np.zeros((x.shape[1], BINS)), ordered[(KNOTS * len(ordered)).astype(np.intp)].T
        lower_edges = np.full((x.shape[1], BINS), -np.inf)
        for column, distinct in enumerate((1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)).tolist()):
            knots = np.unique(at_knots[column]) if distinct > 2 else ordered[:1, column]
            values = x[:, column]
            bins = np.count_nonzero(values > knots[:, None], axis=0)
            centres[column] = np.bincount(bins, values, BINS) / np.maximum(np.bincount(bins, minlength=BINS), 1)
            lower_edges[column, 1 : 1 + len(knots)] = knots
            self._bins[:, column], self._places[:, column] = bins + BINS * column, values - centres[column, bins]
            if distinct > 1:
                shapes = (True, False) if distinct > 2 else (True,)
                self.listed.append(Factor(column))
                self.listed += [
                    Factor(column, side, step, knot) for knot in knots.tolist() for step in shapes for side in (1, -1)
                ]
        self._coefficients = self._as_polynomials(centres, lower_edges)

    def times(self, lines: Numbers, by: Vector, *, squared: bool = False) -> Matrix:
        """Σ line × by × factor, or its square, for each line and factor. It is good to single precision."""
        coefficients, slots = self._coefficients[squared], self._slots
        totals = np.zeros((len(coefficients) * BINS, 3 if squared else 2, len(lines)))
        singles: Singles = np.ascontiguousarray(lines, np.float32)
        for some in chunks(len(lines), LANES):
            part = np.zeros_like(totals[:, :, some], order="C")
            add_moments(part, self._bins, self._places, singles[some], by.astype(np.float32))
            totals[:, :, some] = part
        by_column = coefficients @ totals.reshape(len(coefficients), -1, len(lines))
        return np.asarray(by_column.reshape(-1, len(lines))[slots].T)

    def _as_polynomials(self, centres: Matrix, lower_edges: Matrix) -> tuple[Matrix, Matrix]:
        """Of the factors, and of their squares: by column and factor, the coefficients of each bin's powers."""
        columns = np.array([factor.column for factor in self.listed], dtype=np.intp)
        sides, steps, knots = np.array([factor[1:] for factor in self.listed], np.float64).reshape(-1, 3).T[:, :, None]
        is_on = (sides == 0) | ((lower_edges[columns] >= knots) == (sides > 0))
        direction = np.where(sides < 0, -1.0, 1.0)
        level = is_on * np.where(steps, 1.0, direction * (centres[columns] - knots))
        slope = is_on * np.where(steps, 0.0, direction)
        most = 1 + 4 * len(KNOTS)
        self._slots = columns * most + np.arange(len(columns)) - np.searchsorted(columns, columns)
        found = []
        for powers in ([level, slope], [level**2, 2 * level * slope, slope**2]):
            table = np.zeros((len(centres) * most, BINS * len(powers)))
            table[self._slots] = np.stack(powers, axis=2).reshape(len(columns), BINS * len(powers))
            found.append(table.reshape(len(centres), most, BINS * len(powers)))
        return found[0], found[1]
