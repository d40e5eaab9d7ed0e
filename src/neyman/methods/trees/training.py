"""What an honest forest learns from, and how its rows are halved."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, sqrt
from typing import Self

import numpy as np

from neyman.methods.trees.bins import Bins, View
from neyman.options.forest import Kind
from neyman.sample import Mask, Rows, Vector, digest


@dataclass(frozen=True, eq=False)
class Training:
    """The outcome y and treatment d, or their residuals, have mean 0 and variance 1, to suit float32."""

    views: tuple[View, ...]
    bins: Bins
    y: Vector
    d: Vector
    arm: Mask
    """Treated, or for a continuous treatment, above what the controls predict."""
    w: Vector
    units: Rows
    """Codes 0, 1, ... of what no halving may divide."""
    scale: float
    """From a slope of y on d to an effect in the data's units."""

    @classmethod
    def of(cls, views: tuple[View, ...], bins: Bins, y: Vector, d: Vector, arm: Mask, w: Vector, units: Rows) -> Self:
        (y, y_scale), (d, d_scale) = _standardized(y, w), _standardized(d, w)
        return cls(views, bins, y, d, arm, w / w.mean(), units, y_scale / d_scale)

    @cached_property
    def digest(self) -> str:
        shapes = (part for view in self.views for part in (view.edges, view.missing))
        return digest(self.bins, self.y, self.d, self.arm, self.w, self.units, self.scale, *shapes)

    @cached_property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    def take(self, rows: Rows) -> Self:
        taken = {name: getattr(self, name)[rows] for name in ("bins", "y", "d", "arm", "w")}
        return replace(self, units=np.unique(self.units[rows], return_inverse=True)[1], **taken)

    def noise(self, residual: Vector) -> float:
        """σ², such that a slope's variance is σ²/Σwd², allowing for unequal variances, weights and clusters."""
        scores = self.w * self.d * residual
        squares = max(float(scores @ scores), float(np.sum(np.bincount(self.units, scores) ** 2)))
        return max(squares / max(float(self.w @ self.d**2), 1e-12), 1e-12)


def _standardized(values: Vector, w: Vector) -> tuple[Vector, float]:
    centred = values - np.average(values, weights=w)
    scale = sqrt(np.average(centred**2, weights=w)) or 1.0
    return centred / scale, scale


@dataclass(frozen=True)
class Growth:
    """How a forest is grown. Trees come in groups that share a half-sample, and in pairs that swap roles."""

    kind: Kind = "adaptive"
    trees: int = 2000
    min_leaf: int = 5
    features: int | None = None
    seed: int = 0
    stream: int = 0
    """Keeps apart the random numbers of the several forests of one analysis."""
    errors: bool = True
    """Whether variances will be asked for, which need many groups."""

    @property
    def pairs(self) -> int:
        """In a group. Larger groups estimate the variance better, once there are enough of them."""
        return 10 if self.trees >= 2000 else 5 if self.trees >= 500 or (self.trees >= 40 and not self.errors) else 2

    @property
    def groups(self) -> int:
        return ceil(self.trees / (2 * self.pairs))

    @property
    def by_arm(self) -> bool:
        """Whether each arm gets half of a leaf's weight, which makes the slope the mean of the leaves' differences."""
        return self.kind in ("double_sample", "propensity")

    @property
    def same_rows(self) -> bool:
        """Whether leaves are filled from the splitting rows, which is honest since the splits never saw an outcome."""
        return self.kind == "propensity"

    def tried(self, columns: int) -> int:
        return min(self.features or ceil(sqrt(columns) + 20), columns)

    def generator(self, purpose: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, 0xF0, self.stream, purpose, number])


HALVES, SIDES, BLEND, TREND, HOLD_OUT = range(5)
"""The purposes of random numbers."""


def halve(count: int, rng: np.random.Generator) -> Mask:
    """A random half of so many units."""
    return rng.permutation(count) < count // 2


def half_sample(training: Training, growth: Growth, group: int) -> Mask:
    """A group's units. An odd group takes the rest of the one before, so each row is out of bag for half."""
    return halve(training.unit_count, growth.generator(HALVES, group // 2)) ^ bool(group % 2)


def sides(units: Rows, growth: Growth, group: int) -> Mask:
    """For each pair of trees, which of the half-sample's rows its first tree splits on and its second estimates on."""
    present = np.bincount(units) > 0
    codes, rng = (np.cumsum(present) - 1)[units], growth.generator(SIDES, group)
    return np.array([halve(int(present.sum()), rng)[codes] for _ in range(growth.pairs)])


def at_most(count: int, most: int, rng: np.random.Generator) -> Rows:
    """All of so many rows, or a random `most` of them, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
