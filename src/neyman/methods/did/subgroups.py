"""The effect in groups that the user names. Each is analysed on its own, since groups may have trends of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from neyman.estimation import Effect, Index
from neyman.evidence.parallel_trends import SubgroupEffects
from neyman.methods.did.aggregation import overall
from neyman.methods.did.averages import Blocks, family
from neyman.methods.did.cell_scores import CellScore
from neyman.methods.did.cohorts import Cohort, with_both_arms
from neyman.methods.did.layout import Layout
from neyman.methods.heterogeneity.groups import divided
from neyman.options.did import DidOptions
from neyman.sample import Mask


@dataclass(frozen=True, eq=False)
class Subgroup:
    name: str
    cohorts: list[Cohort]
    """In their treated periods."""
    against_all: bool
    """A group of treated units alone, such as those under one kind of law, has the whole comparison group."""


def subgroups_of(layout: Layout, cohorts: Sequence[Cohort]) -> list[Subgroup]:
    """Those with any treated unit. A panel's unit is in its group of the base period."""

    def narrowed(among: Mask, compared_among: Mask | None) -> list[Cohort]:
        found = []
        for cohort in cohorts:
            after = tuple(period for period in cohort.periods if period >= cohort.first)
            own = with_both_arms(layout, replace(cohort, periods=after, among=among, compared_among=compared_among))
            found += [own] if own.periods else []
        return found

    subgroups = []
    for name, rows in (group for column in layout.sample.groups for group in divided(column)):
        if within := narrowed(rows, rows):
            subgroups.append(Subgroup(name, within, against_all=False))
        elif alone := narrowed(rows, None):
            subgroups.append(Subgroup(name, alone, against_all=True))
    return subgroups


def subgroup_effects(
    layout: Layout, subgroups: Sequence[Subgroup], scores: Sequence[Sequence[CellScore]], options: DidOptions
) -> SubgroupEffects:
    """`scores` has the cells of each group, or none if it is too small to learn from."""
    effects = {one.name: Effect(one.name, None) for one in subgroups}
    averages = {
        Index(one.name, group=one.name): overall(cells)
        for one, cells in zip(subgroups, scores, strict=True)
        if any(cell.changed.any() for cell in cells)
    }
    if averages:
        effects |= {one.name: one for one in family(Blocks.of(layout), averages, options).effects}
    treated = [len({subject for cell in cells for subject in cell.subjects[cell.member].tolist()}) for cells in scores]
    unadjusted = [
        one.name
        for one, cells in zip(subgroups, scores, strict=True)
        if layout.sample.controls and not all(cell.with_outcome_fit for cell in cells)
    ]
    against_all = [one.name for one in subgroups if one.against_all]
    return SubgroupEffects(list(effects.values()), treated, against_all, unadjusted)
