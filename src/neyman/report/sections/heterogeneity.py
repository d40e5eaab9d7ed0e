"""How an effect varies between rows."""

from functools import partial
from typing import Any

from neyman.estimation import Effect
from neyman.evidence import heterogeneity as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report import tree
from neyman.report.content import Chart, Details, Section, Series, row, whiskers
from neyman.report.sections import say, warn_if
from neyman.report.sections.general import no_interval
from neyman.report.words import short

FEW_CLUSTERS, MOST_LISTED, MOST_DRAWN = 30, 100, 20


def _banded(effect: Effect, /, **labels: Any) -> dict[str, Any]:
    """A table's row, with the joint band. An effect that stands alone is its own family."""
    low, high = (effect.ci_low, effect.ci_high) if effect.joint_low is None else (effect.joint_low, effect.joint_high)
    return row(effect, **labels) | {"joint_low": low, "joint_high": high}


@say.register
def _group_effects(found: evidence.GroupEffects, _: object) -> Details:
    table = [_banded(one, group=one.name, rows=rows) for one, rows in zip(found.effects, found.rows, strict=True)]
    text = "The joint band covers all of these effects at once."
    if small := sum(effect.estimate is None for effect in found.effects):
        text += f" {small} of the groups have too few independent rows, in one arm at least, for an estimate."
    charts = [whiskers(found.effects, "group")] if small < len(table) else []
    return Details(sections={"groups": Section("Effects by group", text, table, charts, printed=True)})


@say.register
def _projection(found: evidence.Projection, _: object) -> Details:
    if not found.slopes:
        return Details(warn_if(found.asked, "projection: No column varies over enough rows, so none is given."))
    text = "How the effect changes with one more unit of each column, holding the others fixed, in the best linear fit."
    if found.left_out:
        text += f" Left out, as fixed by the others or resting on a few rows: {', '.join(found.left_out)}."
    table = [row(effect, column=effect.name) | {"p_value": effect.p_value} for effect in found.slopes]
    return Details(sections={"projection": Section("Best linear projection", text, table, printed=found.asked)})


@say.register
def _test(found: evidence.HeterogeneityTest, options: AnalysisOptions) -> Details:
    text = "There is no clear evidence that the effect varies, so differences between rows may be noise"
    if detected := found.p_value < 1 - options.level:
        text = "There is evidence that the effect varies: rows predicted a larger effect had one"
    text += f" (sequential calibration test on held-out rows, one-sided p = {found.p_value:.2g})."
    if found.dealings > 1:
        text += f" The p-value combines {found.dealings} random splits of the rows; the table is of the first."
    section = Section("Heterogeneity", text, [row(one, quantity=one.name) for one in found.slopes], printed=True)
    return Details([], {"heterogeneous": detected, "heterogeneity_p_value": found.p_value}, {"heterogeneity": section})


@say.register
def _untested(found: evidence.Untested, _: object) -> Details:
    too_few = f"That needs at least {found.fewest_units} independent rows or clusters."
    text = (
        f"Whether the effect varies could not be tested. {no_interval(found.withheld) if found.withheld else too_few}"
    )
    return Details(sections={"heterogeneity": Section("Heterogeneity", text, printed=True)})


@say.register
def _sorted_groups(found: evidence.SortedGroups, _: object) -> Details:
    table = [_banded(effect, group=effect.name) for effect in found.fifths]
    table.append(row(found.top_less_bottom, group=found.top_less_bottom.name))
    text = "The effect among held-out rows, by the effect that was predicted for them."
    chart = whiskers(found.fifths, "predicted effect")
    return Details(sections={"sorted_groups": Section("Sorted group effects", text, table, [chart])})


@say.register
def _rank_weighted(found: evidence.RankWeighted, _: object) -> Details:
    text = "How much larger than average the effect is among the held-out rows ranked highest. Bands are pointwise."
    areas = [row(effect, area=effect.name) | {"p_value": effect.p_value} for effect in found.areas]
    curve = [row(point, share=point.index.quantile) for point in found.curve if point.index]
    shares = [point["share"] for point in curve]
    charts = [_curve("TOC", curve, [1.0 for _ in shares]), _curve("Qini", curve, shares)]
    sections = {
        "rate": Section("Rank-weighted average effects", text, areas, charts),
        "toc": Section("The TOC curve", "The effect in each top share, less the average.", curve),
    }
    return Details([], {one.name.lower(): one.estimate for one in found.areas if one.estimate is not None}, sections)


def _curve(name: str, points: list[dict[str, Any]], scales: list[float]) -> Chart:
    """It ends at zero, where every row is treated."""

    def heights(key: str) -> list[float]:
        values = (float("nan") if point[key] is None else point[key] for point in points)
        return [*(value * scale for value, scale in zip(values, scales, strict=True)), 0.0]

    line = Series(
        name, "line", [*(one["share"] for one in points), 1.0], *map(heights, ("estimate", "ci_low", "ci_high"))
    )
    return Chart("share treated, highest ranked first", name, [line], reference=0.0)


@say.register
def _policy(found: evidence.Policy, options: AnalysisOptions) -> Details:
    text = (
        f"Learned on half of the rows, this rule treats {found.share_treated:.0%}, at a cost of {options.cost:g} each, "
        "and takes a higher outcome to be better. The table has its mean gain on the other half."
    )
    rule = tree.listing(found.root, {name: "treat" if yes else "do not treat" for name, yes in found.treats.items()})
    section = Section("Policy tree", text, [row(gain, compared_with=gain.name) for gain in found.gains], listing=rule)
    return Details([], {"policy_share_treated": found.share_treated}, {"policy": section})


@say.register
def _causal_tree(found: evidence.CausalTree, _: object) -> Details:
    text = (
        "Half of the rows chose these groups, and the other half estimated their effects. A tree finds groups even "
        "where the effect is constant, so judge them by their bands."
    )
    notes = {effect.name: _leaf_note(effect) for effect in found.effects}
    table, charts = [_banded(effect, leaf=effect.name) for effect in found.effects], []
    if any(effect.estimate is not None for effect in found.effects):
        charts = [whiskers(found.effects, "leaf, from the top", names=[str(leaf + 1) for leaf in range(len(table))])]
    section = Section("A single causal tree", text, table, charts, tree.listing(found.root, notes))
    return Details(sections={"tree": section}, files={"tree.svg": partial(tree.draw, found.root, notes)})


def _leaf_note(effect: Effect) -> str:
    if effect.estimate is None:
        return "too few rows"
    return short(effect.estimate, 4) + ("" if effect.se is None else f" (se {short(effect.se)})")


@say.register
def _row_effects(found: evidence.RowEffects, _: object) -> Details:
    text = (
        f"Out of bag, over {found.trees:,} trees, the rows' effects have sd {short(found.spread)}, and a typical "
        f"standard error of {short(found.typical_se)}. The interval lies above zero for {found.above_zero:.0%} of "
        f"rows, and below it for {found.below_zero:.0%}."
    )
    warnings = warn_if(
        found.unsupported,
        f"The treatment hardly varies among rows like {found.unsupported:,} of the {found.rows:,}, so their effects "
        "are borrowed from other rows. `supported` is false for them in the table `cate`.",
    )
    if len(found.clusters) == 2:
        warnings.append(
            f"Trees are grown by clusters of '{found.clusters[0]}', so the errors of single rows' effects do not "
            f"allow for '{found.clusters[1]}'. Those of averages allow for both."
        )
    if found.clusters and found.units < FEW_CLUSTERS:
        warnings.append(f"With {found.units} clusters, the errors of single rows' effects are rough.")
    chart = Chart("effect", "share of rows", [Series("rows", "bars", *found.histogram)])
    figures = {"trees": found.trees, "cate_sd": found.spread, "rows_unsupported": found.unsupported}
    return Details(warnings, figures, {"cate": Section("Effects by row", text, (), [chart], printed=True)})


@say.register
def _importance(found: evidence.Importance, _: object) -> Details:
    names, shares = list(found.by_column), list(found.by_column.values())
    table = [{"column": name, "importance": found.by_column[name]} for name in names[:MOST_LISTED]]
    chart = Chart("column", "importance", [Series("importance", "bars", names[:MOST_DRAWN], shares[:MOST_DRAWN])])
    text = (
        "Each column's share of the splits near the trees' roots. It favours columns with many values, and is no test."
    )
    return Details(sections={"importance": Section("Variable importance", text, table, [chart])})
