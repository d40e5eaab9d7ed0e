"""The effect over any set of cells, with its error.

An average of cells solves the sum of their scores. So each cell counts by its treated rows, and the errors allow for
those weights being estimated, and for cells that share units. Scores are summed within clusters first, which changes
no error, so that nothing has both a row for each subject and a column for each cell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from neyman.estimation import Effect, Index, named
from neyman.methods.did.cell_scores import CellScore
from neyman.methods.features import chunks
from neyman.methods.inference import Estimates, Moment, Solution, joint, median, pointwise, solve, with_errors
from neyman.methods.inference.variance import FEWEST_CLUSTERS_IN_ARM, totals
from neyman.options.did import DidOptions
from neyman.sample import Mask, Matrix, Rows, Sample

FEWEST_FOR_AN_ERROR = FEWEST_CLUSTERS_IN_ARM
"""Clusters, among the treated and among the compared."""
MOST_NUMBERS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Average:
    cells: Sequence[CellScore]
    per_treated_period: bool = False
    """Where treatments end: whether the effects are divided among the periods of changed treatment alone."""


@dataclass(frozen=True, eq=False)
class Family:
    """Averages whose covariance is known."""

    effects: list[Effect]
    estimates: Estimates | None
    """Of those that have an error."""
    clusters: dict[Index, int]
    """In the smaller arm of each."""


@dataclass(frozen=True, eq=False)
class Blocks:
    """Sets of subjects that share all their clusters."""

    subjects: Sample
    of_subject: Rows
    sample: Sample
    """A row for each block."""

    @classmethod
    def of(cls, subjects: Sample) -> Self:
        if not subjects.clusters:
            return cls.singly(subjects)
        sides = [np.unique(cluster.values, return_inverse=True)[1] for cluster in subjects.clusters]
        _, first, codes = np.unique(sides[0] * subjects.n + sides[-1], return_index=True, return_inverse=True)
        return cls(subjects, codes, replace(subjects, weights=None).take(first))

    @classmethod
    def singly(cls, subjects: Sample) -> Self:
        return cls(subjects, np.arange(subjects.n), replace(subjects, weights=None))

    def solutions(self, averages: Mapping[Index, Average]) -> list[Solution]:
        """For each split."""
        count = max(len(cell.offsets) for average in averages.values() for cell in average.cells)
        slope, offsets = self._zeros(len(averages)), [self._zeros(len(averages)) for _ in range(count)]
        for column, average in enumerate(averages.values()):
            for cell in average.cells:
                blocks, w = self.of_subject[cell.subjects], self.subjects.w[cell.subjects]
                own = cell.slope * cell.changed if average.per_treated_period else cell.slope
                np.add.at(slope[:, column], blocks[cell.member], w[cell.member] * own)
                for split, offset in enumerate(offsets):
                    np.add.at(offset[:, column], blocks, w * cell.offsets[split % len(cell.offsets)])
        return [solve(Moment(tuple(averages), slope, offset), self.sample.w) for offset in offsets]

    def smaller_arm(self, average: Average) -> int:
        """How many clusters it has."""
        arms = self._zeros(2)
        for cell in average.cells:
            arms[self.of_subject[cell.subjects], cell.member.astype(np.intp)] = 1.0
        return min(int(np.count_nonzero(totals(arms, one), axis=0).min()) for one in self.sample.clusters or (None,))

    def _zeros(self, columns: int) -> Matrix:
        return np.zeros((self.sample.n, columns), order="F")


def family(blocks: Blocks, averages: Mapping[Index, Average], options: DidOptions, *, banded: bool = True) -> Family:
    """Each average has an error if enough clusters are treated, and enough compared."""
    solutions = blocks.solutions(averages)
    middle = np.median([solution.estimate for solution in solutions], axis=0).tolist()
    effects = {at: Effect(at.name, value, index=at) for at, value in zip(averages, middle, strict=True)}
    clusters, found = {at: blocks.smaller_arm(average) for at, average in averages.items()}, None
    if (kept := np.array(list(clusters.values())) >= FEWEST_FOR_AN_ERROR).any():
        small_sample = options.small_sample
        found = median([with_errors(_among(one, kept), blocks.sample, small_sample=small_sample) for one in solutions])
        inferred = joint(found, options.level, options.seed) if banded else pointwise(found, options.level)
        effects.update(zip(found.index, inferred, strict=True))
    return Family(list(effects.values()), found, clusters)


def separately(blocks: Blocks, averages: Sequence[Average], names: Sequence[str], options: DidOptions) -> list[Effect]:
    """Each with its own interval. They may be many, so a few are held at a time."""
    effects: list[Effect] = []
    for some in chunks(len(names), max(1, MOST_NUMBERS_AT_ONCE // blocks.sample.n)):
        few = dict(zip(named(*names[some]), averages[some], strict=True))
        effects += family(blocks, few, options, banded=False).effects
    return effects


def _among(solution: Solution, kept: Mask) -> Solution:
    if kept.all():
        return solution
    index = tuple(compress(solution.index, kept))
    return Solution(index, solution.estimate[kept], solution.influence[:, kept], solution.leverage[:, kept])
