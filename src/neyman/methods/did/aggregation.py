"""From the cells' scores to the overall effect, the event study, and the evidence on the design.

An average of cells solves the sum of their scores. So each cell counts by its treated rows, and the errors allow for
those weights being estimated, and for cells that share units.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from neyman.estimation import Effect, Evidence, Index
from neyman.evidence.cross_fitting import Learners
from neyman.evidence.parallel_trends import CohortEffects, EventStudy, PanelDesign, PreTrends
from neyman.methods.crossfit import CrossFit
from neyman.methods.diagnostics import fits, overlap
from neyman.methods.did.cell_scores import Scores
from neyman.methods.did.cohorts import FEWEST_TO_LEARN, Cohort, against_never_treated
from neyman.methods.did.layout import Layout
from neyman.methods.inference import Moment, Solution, joint, median, pointwise, solve, with_errors
from neyman.methods.inference.variance import FEWEST_CLUSTERS_IN_ARM, totals
from neyman.methods.sensitivity.bounds import sensitivity
from neyman.options.did import DidOptions
from neyman.sample import Mask, Matrix, Sample


def averages(
    subjects: Sample, splits: Sequence[Scores], members: dict[Index, Mask], options: DidOptions, *, together: bool
) -> tuple[list[Effect], list[Solution]]:
    """The effect over each set of cells. It has an error if enough clusters are treated, and enough compared."""
    from scipy.sparse import csr_array

    index, chosen = tuple(members), csr_array(1.0 * np.array(list(members.values())))

    def summed(by_cell: Matrix) -> Matrix:
        return np.asarray(chosen @ by_cell.T).T

    slope, compared = summed(splits[0].slope), summed(splits[0].compared)
    solutions = [solve(Moment(index, slope, summed(one.offset)), subjects.w) for one in splits]
    middle = np.median([solution.estimate for solution in solutions], axis=0).tolist()
    effects = {at: Effect(at.name, value, index=at) for at, value in zip(index, middle, strict=True)}
    clusters = subjects.clusters or (None,)
    counts = [np.count_nonzero(totals(arm, cluster), axis=0) for arm in (slope, compared) for cluster in clusters]
    if (kept := np.min(counts, axis=0) >= FEWEST_CLUSTERS_IN_ARM).any():
        found = median([with_errors(_among(s, kept), subjects, small_sample=options.small_sample) for s in solutions])
        inferred = joint(found, options.level, options.seed) if together else pointwise(found, options.level)
        effects.update(zip(found.index, inferred, strict=True))
    return list(effects.values()), solutions


def _among(solution: Solution, kept: Mask) -> Solution:
    index = tuple(compress(solution.index, kept))
    return Solution(index, solution.estimate[kept], solution.influence[:, kept], solution.leverage[:, kept])


def aggregate(
    name: str, layout: Layout, cohorts: Sequence[Cohort], splits: Sequence[Scores], options: DidOptions
) -> tuple[list[Effect], list[Evidence]]:
    """The overall effect, over all treated periods of all units, and then the event study. One band holds them all."""
    subjects = layout.subjects
    events = np.array([cell.period - cohort.first for cohort in cohorts for cell in cohort.cells])
    times = np.unique(events).tolist() if np.ptp(events) else []
    by_event = {Index(f"{name}, period {time:+d}", event_time=time): events == time for time in times}
    effects, solutions = averages(subjects, splits, {Index(name): events >= 0} | by_event, options, together=True)
    before = {index: cells for index, cells in by_event.items() if events[cells][0] < -options.anticipation}
    # The test of pre-trends is the largest |t|. Wald's would invert a covariance that few treated units leave noisy.
    early = averages(subjects, splits, before, options, together=True)[0] if before else []
    p_values = (one.p_value if one.p_adjusted is None else one.p_adjusted for one in early)
    evidence = [
        fits.influence_table(subjects, solutions, slice(1)),
        EventStudy(effects, -1 - options.anticipation, FEWEST_CLUSTERS_IN_ARM),
        PreTrends([p for p in p_values if p is not None]),
        _by_cohort(layout, cohorts, splits, events >= 0, options),
    ]
    if options.confounding:
        parts = [one.parts for one in splits]
        evidence.append(sensitivity(subjects, solutions, parts, options, withheld=effects[0].se is None))
    return effects, evidence


def _by_cohort(
    layout: Layout, cohorts: Sequence[Cohort], splits: Sequence[Scores], after: Mask, options: DidOptions
) -> CohortEffects:
    cells = [(cohort.label, layout.periods[cell.period]) for cohort in cohorts for cell in cohort.cells]
    owner = np.array([label for label, _ in cells])
    each = {Index(str(number)): one for number, one in enumerate(np.eye(len(cells), dtype=bool))}
    whole = {Index(one.label, group=one.label): (owner == one.label) & after for one in cohorts}
    whole = {index: chosen for index, chosen in whole.items() if chosen.any()}
    effects = averages(layout.subjects, splits, each | whole, options, together=False)[0]
    sizes = np.count_nonzero(splits[0].slope, axis=0).tolist()
    by_cell = [(*cell, size, effect) for cell, size, effect in zip(cells, sizes, effects, strict=False)]
    return CohortEffects({effect.name: effect for effect in effects[len(cells) :]}, by_cell)


def design(
    sample: Sample, layout: Layout, cohorts: Sequence[Cohort], first: Scores, options: DidOptions
) -> PanelDesign:
    """Who was compared with whom, and who was left out."""
    used, relative_weight = (first.slope + first.compared).sum(axis=1) > 0, sample.w / layout.subjects.w[layout.subject]
    groups = [group for cohort in cohorts for cell in cohort.cells for group in cell.groups]
    return PanelDesign(
        panel=layout.panel,
        subjects=layout.subjects.n,
        periods=len(layout.periods),
        cohorts=len(cohorts),
        against_never_treated=against_never_treated(layout, options),
        controlled=bool(sample.controls),
        weights_vary=not np.allclose(relative_weight, relative_weight[0]),
        left_out=len(np.unique(layout.subject[(layout.period >= layout.first) & ~used[layout.subject]])),
        clipped=int(first.clipped.sum()),
        without_propensity=[one.label for one in cohorts if any(not cell.propensity for cell in one.cells)],
        without_outcome_fit=any(not (group.fit or group.treated) for group in groups),
        fewest_to_learn=FEWEST_TO_LEARN,
    )


def learned(
    cohorts: Sequence[Cohort], crossed: Sequence[Sequence[CrossFit]], options: DidOptions
) -> Iterator[Evidence]:
    losses = []
    for cohort, repeats in zip(cohorts, crossed, strict=True):
        if repeats:
            losses += fits.learners(cohort.sample, repeats).losses
            yield from overlap.require_variation(cohort.sample, repeats[0], options)
    if losses:
        yield Learners(losses)
