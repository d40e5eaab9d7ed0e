"""A nuisance as a value, and the problem that it sets a learner on one split."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from neyman.methods.splits import Split
from neyman.sample import Column, Rows, Vector, digest

Role = Literal["outcome", "treatment", "instrument"]


@dataclass(frozen=True)
class Mean:
    """The mean of `target` given the controls, on the rows where the 0/1 column `where` is 1."""

    target: Column
    role: Role
    """Whose learner fits it."""
    where: Column | None = None
    also: tuple[Column, ...] = ()
    """Further columns to condition on. A learner finds them among its features."""
    inverted: bool = False
    """Whether it is a chance that the score divides by."""
    for_bounds: bool = False
    """Whether only the sensitivity bounds need it, so that it must not move the estimate."""

    @property
    def digest(self) -> str:
        return digest(self.target.digest, self.where and self.where.digest)

    def within(self, rows: Rows) -> Rows:
        return rows if self.where is None else rows[self.where.values[rows] == 1]


@dataclass(frozen=True)
class Problem:
    """Learn `mean` on the split's training rows, to predict it on all of its test rows."""

    mean: Mean
    split: Split
    seed: int
    shortlist: tuple[int, ...] = ()
    """If any are given, a search for a basis looks only at these: numeric columns by position, and then levels."""

    @property
    def y(self) -> Vector:
        """The target, on every row. A learner may read it on `train` only."""
        return self.mean.target.values

    @property
    def binary(self) -> bool:
        """Whether the predictions are probabilities."""
        return self.mean.target.binary

    @cached_property
    def train(self) -> Rows:
        return self.mean.within(self.split.blocks.rows(self.split.train))

    @cached_property
    def test(self) -> Rows:
        return self.split.test_rows

    @cached_property
    def inner_blocks(self) -> Rows:
        """The blocks that have training rows, for tuning: blocks never divide a cluster."""
        return np.flatnonzero(np.bincount(self.split.blocks.labels[self.train]))
