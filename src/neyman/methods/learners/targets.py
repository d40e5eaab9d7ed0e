"""What every learner asks about its target."""

from typing import NamedTuple, Self

import numpy as np

from neyman.methods.features import Features
from neyman.methods.learners.regression import probability
from neyman.methods.nuisance import Problem
from neyman.methods.portable.sums import dot
from neyman.sample import Rows, Vector


class Target(NamedTuple):
    """Its weighted mean and sd on the training rows. A learner's index is log odds, or the standardized target."""

    binary: bool
    mean: float
    sd: float

    @classmethod
    def of(cls, features: Features, problem: Problem) -> Self:
        y, w = problem.y[problem.train], features.w[problem.train]
        y -= (first := y[0])  # exact for a constant
        y -= (shift := dot(w, y) / w.sum())
        return cls(problem.binary, float(first + shift), float(np.sqrt(dot(w, np.square(y, out=y)) / w.sum())))

    @property
    def unit(self) -> float:
        return 1.0 if self.binary else self.sd

    def scaled(self, y: Vector) -> Vector:
        return y if self.binary else (y - self.mean) / self.sd

    def at(self, index: Vector) -> Vector:
        return probability(index) if self.binary else self.mean + self.sd * index


def hold_out(problem: Problem) -> tuple[Rows, Rows]:
    """The training rows less about a quarter of their blocks, and that quarter, to stop early on."""
    blocks = np.roll(problem.inner_blocks, -problem.split.fold)
    held = np.isin(problem.split.blocks.labels[problem.train], blocks[: max(1, len(blocks) // 4)])
    return problem.train[~held], problem.train[held]
