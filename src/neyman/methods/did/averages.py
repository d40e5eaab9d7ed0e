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
import pandas as pd

from neyman.estimation import Effect, Index, named
from neyman.methods.did.cell_scores import CellScore
from neyman.methods.did.layout import Layout
from neyman.methods.features import chunks
from neyman.methods.inference import Estimates, Moment, Solution, joint, median, pointwise, solve, with_errors
from neyman.methods.inference.variance import fewest_clusters, totals
from neyman.options.did import DidOptions
from neyman.sample import Column, Mask, Matrix, Rows, Sample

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
    """Sets of subjects that share their clusters and their onset, and so are in one arm of every cell."""

    subjects: Sample
    of_subject: Rows
    sample: Sample
    """A row for each block, with the weight of its subjects."""

    @classmethod
    def of(cls, layout: Layout) -> Self:
        subjects = layout.subjects
        onset = np.empty(subjects.n)
        onset[layout.subject] = layout.schedule.onset
        codes = np.zeros(subjects.n, dtype=np.intp)
        for values in (onset, *(cluster.values for cluster in subjects.clusters)):
            codes = pd.factorize(codes * subjects.n + pd.factorize(values)[0])[0]
        if not subjects.clusters or codes.max() + 1 == subjects.n:
            return cls.singly(subjects)
        sizes, first = np.bincount(codes, subjects.w), np.unique(codes, return_index=True)[1]
        return cls(subjects, codes, replace(subjects.take(first), weights=Column("weights", sizes / sizes.mean())))

    @classmethod
    def singly(cls, subjects: Sample) -> Self:
        return cls(subjects, np.arange(subjects.n), subjects)

    def solutions(self, averages: Mapping[Index, Average]) -> list[Solution]:
        """For each split."""
        count = max(len(cell.offsets) for average in averages.values() for cell in average.cells)
        compared = self._zeros(len(averages))
        slope, offsets = self._zeros(len(averages)), [self._zeros(len(averages)) for _ in range(count)]
        for column, average in enumerate(averages.values()):
            for cell in average.cells:
                blocks, w = self.of_subject[cell.subjects], self.subjects.w[cell.subjects]
                own = cell.slope * cell.changed if average.per_treated_period else cell.slope
                np.add.at(slope[:, column], blocks[cell.member], w[cell.member] * own)
                compared[blocks[~cell.member], column] = 1.0
                for split, offset in enumerate(offsets):
                    np.add.at(offset[:, column], blocks, w * cell.offsets[split % len(cell.offsets)])
        found = (solve(Moment(tuple(averages), slope, offset), np.ones(self.sample.n)) for offset in offsets)
        return [replace(solution, compared=compared) for solution in found]

    def smaller_arm(self, average: Average) -> int:
        """How many clusters it has."""
        arms = self._zeros(2)
        for cell in average.cells:
            arms[self.of_subject[cell.subjects], cell.member.astype(np.intp)] = 1.0
        return min(int(np.count_nonzero(totals(arms, one), axis=0).min()) for one in self.sample.clusters or (None,))

    def _zeros(self, columns: int) -> Matrix:
        return np.zeros((self.sample.n, columns), order="F")


def fewest_for_an_error(blocks: Blocks, options: DidOptions) -> int:
    """How many clusters an average needs among the treated, and among the compared."""
    return fewest_clusters(blocks.sample.unit_count, small_sample=options.small_sample)


def family(blocks: Blocks, averages: Mapping[Index, Average], options: DidOptions, *, banded: bool = True) -> Family:
    """Each average has an error if enough clusters are treated, and enough compared."""
    solutions = blocks.solutions(averages)
    middle = np.median([solution.estimate for solution in solutions], axis=0).tolist()
    effects = {at: Effect(at.name, value, index=at) for at, value in zip(averages, middle, strict=True)}
    clusters, found = {at: blocks.smaller_arm(average) for at, average in averages.items()}, None
    if (kept := np.array(list(clusters.values())) >= fewest_for_an_error(blocks, options)).any():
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
    compared = None if solution.compared is None else solution.compared[:, kept]
    influence, leverage = solution.influence[:, kept], solution.leverage[:, kept]
    return Solution(index, solution.estimate[kept], influence, leverage, compared=compared)
