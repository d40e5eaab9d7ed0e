"""Difference-in-differences."""

from neyman.errors import counted
from neyman.evidence import parallel_trends as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details, Section, row, whiskers
from neyman.report.sections import say, warn_if


@say.register
def _event_study(found: evidence.EventStudy, _: object) -> Details:
    names = [effect.name for effect in found.effects if effect.se is None]
    thin = "; ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
    warning = (
        f"No interval is given for {thin}. With fewer than {found.fewest_clusters} treated or comparison clusters, "
        "errors are far too small. If few units are never treated, try `compare_with: not_yet_treated`."
    )
    unit = f"{found.step.removeprefix('stata_').replace('_', ' ')}s" if found.step else "time"
    since = f"{unit} since treatment {'first changed' if found.switches_back else 'began'}"
    base = f"period {found.base_times[0]:g}" if len(found.base_times) == 1 else "each cohort's base period"
    text = f"The effect by {since}, against {base}, with a joint band."
    chart = whiskers(found.effects[1:], since, names=[f"{time:+g}" for time in found.times])
    sections = {"event_study": Section("Event study", text, charts=[chart])} if found.times else {}
    return Details(warn_if(thin, warning), sections=sections)


@say.register
def _pre_trends(found: evidence.PreTrends, options: AnalysisOptions) -> Details:
    if not found.p_values:
        text = "There are too few periods or units before treatment to test that trends were parallel."
        return Details(sections={"pre_trends": Section("Earlier trends", text, printed=True)})
    p, rejected = min(found.p_values), min(found.p_values) < 1 - options.level
    text = f"The test of no effect in the {counted(len(found.p_values), 'period')} before treatment has p = {p:.2g}."
    return Details(
        warn_if(rejected, f"Trends differed before treatment (p = {p:.2g}), so they may not be parallel after it."),
        {"pre_trend_p": p, "pre_trend_rejected": rejected},
        {"pre_trends": Section("Earlier trends", text, printed=True)},
    )


@say.register
def _cohort_effects(found: evidence.CohortEffects, _: object) -> Details:
    by_cohort = [row(effect, cohort=effect.name) for effect in found.by_cohort]
    by_period = [row(effect, period=effect.name) for effect in found.by_period]
    by_cell = [row(one, cohort=label, period=period, treated=size) for label, period, size, one in found.by_cell]
    cohorts = Section("Each cohort", "The mean effect over each cohort's treated periods.", by_cohort)
    cells = Section("Group-time effects", "Each cohort's effect in each period.", by_cell)
    periods = Section("Each period", "The mean effect in each period, on those whose treatment has begun.", by_period)
    return Details(sections={"cohorts": cohorts, "periods": periods, "group_time": cells})


@say.register
def _subgroup_effects(found: evidence.SubgroupEffects, _: object) -> Details:
    table = []
    for one, treated in zip(found.effects, found.treated, strict=True):
        low, high = (one.ci_low, one.ci_high) if one.joint_low is None else (one.joint_low, one.joint_high)
        table.append(row(one, group=one.name, treated=treated) | {"joint_low": low, "joint_high": high})
    text = "Each group's treated are compared with its own untreated. The joint band covers all the effects at once."
    if found.against_all:
        text += f" These have none of their own, and are compared with all: {', '.join(found.against_all)}."
    if small := sum(effect.estimate is None for effect in found.effects):
        text += f" {small} of the groups have too few units, or too little overlap, for an estimate."
    charts = [whiskers(found.effects, "group")] if small < len(table) else []
    warning = f"Too few comparison units to adjust for the controls throughout: {', '.join(found.unadjusted)}."
    return Details(
        warn_if(found.unadjusted, warning),
        sections={"groups": Section("Effects by group", text, table, charts, printed=True)},
    )


@say.register
def _trend_bounds(found: evidence.TrendBounds, _: object) -> Details:
    if not found.slopes:
        return Details(["trend_bounds: None are given, as the effect or the periods before treatment have no errors."])
    table = [
        {"restriction": kind, "size": one.size}
        | dict(
            zip(
                ("lower_bound", "upper_bound", "ci_low", "ci_high"),
                (*(one.ends or (None, None)), *one.interval),
                strict=True,
            )
        )
        for kind, bounds in (("relative", found.relative), ("smoothness", found.smoothness))
        for one in bounds
    ]
    text = (
        "`relative`: after treatment, the gap between the groups would have moved in each period by at most `size` "
        f"times its largest move before, which was {found.largest_slope:.3g}.{_breaks(found.relative_breakdown)} "
        "`smoothness`: each move would have differed from the one before by at most `size`, so 0 is a straight line."
    )
    if found.largest_change is not None:
        text += f" Before treatment, they differed by up to {found.largest_change:.3g}."
        text += " A smaller size has an interval, but no estimated bounds."
    text += _breaks(found.smoothness_breakdown)
    values = {"relative": found.relative_breakdown, "smoothness": found.smoothness_breakdown}
    figures = {f"trend_bounds.{kind}_breakdown": value for kind, value in values.items() if value is not None}
    return Details([], figures, {"trend_bounds": Section("If trends were not parallel", text, table, printed=True)})


def _breaks(size: float | None) -> str:
    if size is None:
        return ""
    return f" The interval includes 0 from a size of {size:.3g}." if size else " The interval includes 0 at size 0."


@say.register
def _panel_design(found: evidence.PanelDesign, _: object) -> Details:
    design, kind = ("A panel", "units") if found.panel else ("Repeated cross-sections", "rows")
    text = (
        f"{design} of {found.subjects:,} {kind} in {found.periods} periods, with "
        f"{counted(found.cohorts, 'treated cohort')}, compared with the "
        f"{'never' if found.against_never_treated else 'not yet'} treated."
    )
    if found.groups:
        text += f" The rows lie in {found.groups:,} units, whose own levels are removed."
    if found.switches_back:
        text += (
            " Some treatments end. The headline is the sum of the effects since each unit's first change, with any "
            "that linger, for each period in which its treatment was changed."
        )
    if found.panel and found.controlled:
        text += " Controls are taken from each cohort's base period, before treatment."
    if found.weights_vary:
        text += " Each unit has the weight of its earliest row."
    warnings, few = [], f"fewer than {found.fewest_to_learn} clusters"
    if lost := found.left_out:
        why = "they have no base period, no period after it with a comparison group, or lie outside the window"
        warnings.append(f"{lost:,} treated {'units' if found.groups else kind} were left out: {why}.")
    if found.clipped >= 0.01 * found.subjects:
        warnings.append(f"The propensity was clipped for {found.clipped:,} {kind}, which have little overlap.")
    if found.controlled and found.without_propensity:
        warnings.append(
            f"A cohort of {few} gets no propensity, so its adjustment for the controls rests on the outcome's fit "
            f"alone: {', '.join(found.without_propensity)}."
        )
    if found.controlled and found.without_outcome_fit:
        warnings.append(f"Some comparison groups have {few} to learn the outcome from.")
    figures = {key: getattr(found, key) for key in ("subjects", "periods", "cohorts", "panel")}
    return Details(warnings, figures, {"design": Section("Design", text, printed=True)})
