"""From the cells' scores to group-time effects, the event study and the overall effect.

An average of cells solves the sum of their scores. So each cell counts by its treated rows, and the errors allow for
those weights being estimated, and for cells that share units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import compress

import numpy as np

from neyman.estimation import Effect, Index
from neyman.methods.did.cohorts import Cohort
from neyman.methods.did.layout import Layout
from neyman.methods.did.score import cell_score
from neyman.methods.inference.intervals import joint, pointwise
from neyman.methods.inference.moment import Moment, Solution, solve
from neyman.methods.inference.variance import FEWEST_CLUSTERS_IN_ARM, Estimates, median, totals, with_errors
from neyman.methods.scores import Predictions
from neyman.methods.sensitivity.parts import Parts
from neyman.options.did import DidOptions
from neyman.sample import Mask, Matrix, Sample


@dataclass(frozen=True, eq=False)
class Scores:
    """One split's, with a row per subject and a column per cell."""

    slope: Matrix
    offset: Matrix
    compared: Matrix
    parts: Parts
    """Summed over the cells after treatment."""
    clipped: Mask


def scores(
    layout: Layout, cohorts: Sequence[Cohort], predictions: Sequence[Predictions], options: DidOptions
) -> Scores:
    """`predictions` has an entry for each cohort."""
    n = layout.subjects.n
    cells = [(one, cell, fitted) for one, fitted in zip(cohorts, predictions, strict=True) for cell in one.cells]
    slope, offset, compared = np.zeros((3, len(cells), n))
    parts, clipped = {field.name: np.zeros(n) for field in fields(Parts)}, np.zeros(n, dtype=bool)
    for column, (cohort, cell, fitted) in enumerate(cells):
        score, at = cell_score(cohort, cell, fitted, options.clip), cohort.subjects
        slope[column, at], offset[column, at] = score.parts.slope, score.offset
        compared[column, at] = score.parts.count - score.parts.slope
        clipped[at] |= score.clipped
        if options.confounding and cell.period >= cohort.first:
            for name, total in parts.items():
                total[at] += getattr(score.parts, name)
    return Scores(slope.T, offset.T, compared.T, Parts(**parts), clipped)


@dataclass(frozen=True, eq=False)
class Averages:
    """Each is the effect over a set of cells."""

    solutions: list[Solution]
    estimates: Estimates | None
    """Of those for which enough clusters are treated, and enough compared with them, to give an error."""

    def effects(self, options: DidOptions, *, together: bool = False) -> list[Effect]:
        inferred: list[Effect] = []
        if found := self.estimates:
            inferred = joint(found, options.level, options.seed) if together else pointwise(found, options.level)
        by_index = {effect.index: effect for effect in inferred}
        middle = np.median([solution.estimate for solution in self.solutions], axis=0).tolist()
        rows = zip(self.solutions[0].index, middle, strict=True)
        return [by_index.get(index, Effect(index.name, value, index=index)) for index, value in rows]


def averages(subjects: Sample, splits: Sequence[Scores], members: dict[Index, Mask], options: DidOptions) -> Averages:
    from scipy.sparse import csr_array

    index, chosen = tuple(members), csr_array(1.0 * np.array(list(members.values())))

    def summed(by_cell: Matrix) -> Matrix:
        return np.asarray(chosen @ by_cell.T).T

    slope = summed(splits[0].slope)
    solutions = [solve(Moment(index, slope, summed(one.offset)), subjects.w) for one in splits]
    counts = [
        np.count_nonzero(totals(arm, cluster), axis=0)
        for arm in (slope, summed(splits[0].compared))
        for cluster in subjects.clusters or (None,)
    ]
    kept = np.min(counts, axis=0) >= FEWEST_CLUSTERS_IN_ARM
    if not kept.any():
        return Averages(solutions, None)
    errors = [with_errors(_among(one, kept), subjects, small_sample=options.small_sample) for one in solutions]
    return Averages(solutions, median(errors))


def _among(solution: Solution, kept: Mask) -> Solution:
    index = tuple(compress(solution.index, kept))
    return Solution(index, solution.estimate[kept], solution.influence[:, kept], solution.leverage[:, kept])
