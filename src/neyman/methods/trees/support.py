"""Where a forest has data to speak from. Beyond that it goes flat, and its error does not show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neyman.methods.trees.bins import Bins
from neyman.methods.trees.blending import grow_forest
from neyman.methods.trees.causal import Forest
from neyman.methods.trees.honest import WDD, W
from neyman.methods.trees.training import Growth, Training, at_most
from neyman.sample import Column, Mask, Vector

MARGIN = 0.25
"""How far beyond its range a number may lie, in standard deviations."""
LEAST_VARIATION = 0.05
"""The treatment's unexplained variance near a row, as a share of its mean over all rows."""
TREES, MOST_ROWS, STREAM = 40, 50_000, 100


@dataclass(frozen=True)
class Range:
    """The values that a column had. A category's are its codes."""

    low: float
    high: float
    gaps: bool

    @classmethod
    def of(cls, column: Column) -> "Range":
        known = column.values[~np.isnan(column.values)]
        margin = 0.0 if column.levels else MARGIN * known.std()
        return cls(float(known.min() - margin), float(known.max() + margin), len(known) < len(column.values))

    def holds(self, values: Vector) -> Mask:
        return np.where(np.isnan(values), self.gaps, (self.low <= values) & (values <= self.high))


def within(ranges: Sequence[Range], values: Sequence[Vector]) -> Mask:
    return np.asarray(np.logical_and.reduce([one.holds(column) for one, column in zip(ranges, values, strict=True)]))


def variation_forest(training: Training, seed: int) -> Forest:
    """A small forest that splits on the treatment's squared residual, and so finds where it does not vary."""
    rarer = max(min(training.arm.mean(), 1 - training.arm.mean()), 1e-3)
    growth = Growth("generalized", TREES, int(8 / rarer), seed=seed, stream=STREAM, errors=False)
    training = training.take(at_most(len(training.d), MOST_ROWS, growth.generator(0)))
    return grow_forest(training, growth, target=np.minimum(training.d**2, 1))


def varies(forest: Forest, bins: Bins) -> Mask:
    """Whether the treatment varies enough near each row, by a `variation_forest`."""
    means = (one.means[..., 0] for one in forest.readings(bins))
    return np.concatenate([np.empty(0, bool), *(one[WDD] > LEAST_VARIATION * one[W] for one in means)])
