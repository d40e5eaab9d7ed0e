"""Difference-in-differences."""

from neyman.errors import counted
from neyman.evidence import parallel_trends as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details, Section, row, whiskers
from neyman.report.sections import say, warn_if


@say.register
def _event_study(found: evidence.EventStudy, _: object) -> Details:
    thin = "; ".join(effect.name for effect in found.effects if effect.se is None)
    warning = (
        f"No interval is given for {thin}. With fewer than {found.fewest_clusters} treated or comparison clusters, "
        "errors are far too small."
    )
    by_time = {f"{one.index.event_time:+d}": one for one in found.effects[1:] if one.index}
    text = f"The effect by time since treatment began, against period {found.base_period}, with a joint band."
    section = Section("Event study", text, charts=[whiskers(list(by_time.values()), "period", names=list(by_time))])
    return Details(warn_if(thin, warning), sections={"event_study": section} if by_time else {})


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
    by_cohort = [row(effect, cohort=label) for label, effect in found.by_cohort.items()]
    by_cell = [row(one, cohort=label, period=period, treated=size) for label, period, size, one in found.by_cell]
    cohorts = Section("Each cohort", "The mean effect over each cohort's treated periods.", by_cohort)
    cells = Section("Group-time effects", "Each cohort's effect in each period.", by_cell)
    return Details(sections={"cohorts": cohorts, "group_time": cells})


@say.register
def _panel_design(found: evidence.PanelDesign, _: object) -> Details:
    design, kind = ("A panel", "units") if found.panel else ("Repeated cross-sections", "rows")
    text = (
        f"{design} of {found.subjects:,} {kind} in {found.periods} periods, with "
        f"{counted(found.cohorts, 'treated cohort')}, compared with the "
        f"{'never' if found.against_never_treated else 'not yet'} treated."
    )
    if found.panel and found.controlled:
        text += " Controls are taken from each cohort's base period, before treatment."
    if found.weights_vary:
        text += " Each unit has the weight of its earliest row."
    warnings, few = [], f"fewer than {found.fewest_to_learn} clusters"
    if lost := found.left_out:
        warnings.append(f"{lost:,} treated {kind} were left out: they have no base period, or no comparison group.")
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
