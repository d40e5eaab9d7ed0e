"""Who was compared with whom, who was left out, and how well the nuisances were learned."""

from collections.abc import Iterator, Sequence

import numpy as np

from neyman.estimation import Evidence
from neyman.evidence.cross_fitting import Learners
from neyman.evidence.parallel_trends import PanelDesign
from neyman.methods.crossfit import CrossFit
from neyman.methods.diagnostics import fits, overlap
from neyman.methods.did.cell_scores import CellScore, switches_back
from neyman.methods.did.comparisons import FEWEST_TO_LEARN, Comparison
from neyman.methods.did.layout import Layout
from neyman.options.did import DidOptions


def learned(comparison: Comparison, crossed: Sequence[CrossFit], options: DidOptions) -> Iterator[Evidence]:
    if crossed:
        yield from overlap.require_variation(comparison.sample, crossed[0], options)
        yield Learners(fits.learners(comparison.sample, crossed).losses)


def design(layout: Layout, cells: Sequence[CellScore], of_fits: Sequence[Evidence]) -> list[Evidence]:
    """`of_fits` is what `learned` gave for every comparison."""
    losses = [loss for one in of_fits if isinstance(one, Learners) for loss in one.losses]
    others = [one for one in of_fits if not isinstance(one, Learners)]
    return [_panel_design(layout, cells), *others, *([Learners(losses)] if losses else [])]


def _panel_design(layout: Layout, cells: Sequence[CellScore]) -> PanelDesign:
    schedule, cohorts = layout.schedule, list(dict.fromkeys(cell.cohort for cell in cells))
    used, clipped = np.zeros((2, layout.subjects.n), dtype=bool)
    for cell in cells:
        used[cell.subjects[cell.member] if cell.after else []], clipped[cell.clipped] = True, True
    # Of cross-sections, a row that only lies outside the window is not lost.
    whose = layout.subject if layout.unit is None else layout.unit
    lost = schedule.treated & ~np.isin(whose, whose[used[layout.subject]])
    if layout.unit is None:
        lost &= ~np.isin(schedule.onset, [cohort.onset for cohort in cohorts])
    if any(cohort.initially for cohort in cohorts):
        lost &= ~schedule.initially
    relative_weight = layout.sample.w / layout.subjects.w[layout.subject]
    return PanelDesign(
        panel=layout.panel,
        subjects=layout.subjects.n,
        groups=0 if layout.panel else layout.unit_count,
        periods=len(schedule.labels),
        cohorts=len(cohorts),
        against_never_treated=cohorts[0].against_never_treated,
        switches_back=switches_back(cells),
        controlled=bool(layout.sample.controls),
        weights_vary=not np.allclose(relative_weight, relative_weight[0]),
        left_out=len(np.unique(whose[lost])),
        clipped=int(clipped.sum()),
        without_propensity=list(dict.fromkeys(cell.cohort.label for cell in cells if not cell.with_propensity)),
        without_outcome_fit=not all(cell.with_outcome_fit for cell in cells),
        fewest_to_learn=FEWEST_TO_LEARN,
    )
