"""What stands beside the coefficients of an exact regression."""

from neyman.errors import counted
from neyman.evidence import regression as evidence
from neyman.report.content import Details, Figures, Section, row, rows_by, whiskers
from neyman.report.sections import say, warn_if

MOST_NAMED, FEW_PERIODS = 20, 20


@say.register
def _collinear(found: evidence.Collinear, _: object) -> Details:
    names = ", ".join(found.names[:MOST_NAMED])
    if rest := found.names[MOST_NAMED:]:
        names += f" and {len(rest):,} more"
    text = f"Left out, because the fixed effects or earlier terms determine them: {names}."
    return Details([], {"collinear": len(found.names)}, {"collinear": Section("Collinear terms", text, printed=True)})


@say.register
def _goodness_of_fit(found: evidence.GoodnessOfFit, _: object) -> Details:
    figures: Figures = {key: value for key, value in vars(found).items() if value is not None}
    text = f"The outcome's mean is {found.outcome_mean:,.4g}, and R² is {found.r_squared:.3f}"
    text += "." if found.within_r_squared is None else f", or {found.within_r_squared:.3f} within the fixed effects."
    return Details([], figures, {"fit": Section("Fit", text, printed=True)})


@say.register
def _kind_of_errors(found: evidence.KindOfErrors, _: object) -> Details:
    reach = f"up to {counted(found.lags or 0, 'period')} apart"
    text = {
        "conventional": "These are the conventional errors of Stata and fixest. With few clusters they are too small.",
        "newey_west": f"These are Newey-West errors. They allow a series' rows to be correlated {reach}.",
        "driscoll_kraay": f"These are Driscoll-Kraay errors. They allow any rows to be correlated {reach}.",
    }[found.kind]
    figures: Figures = {"errors": found.kind} if found.lags is None else {"errors": found.kind, "lags": found.lags}
    key, title = ("convention", "Convention") if found.kind == "conventional" else ("errors", "Errors")
    few = (
        f"These errors need many periods, or for Newey-West many treated units, and there are {found.periods} periods. "
    )
    warnings = warn_if(0 < found.periods < FEW_PERIODS, f"{few}They may be far too small.")
    return Details(warnings, figures, {key: Section(title, text, printed=True)})


@say.register
def _joint_tests(found: evidence.JointTests, _: object) -> Details:
    table = [
        {"terms": one.terms, "count": one.count, "F": one.statistic, "p_value": one.p_value} for one in found.tests
    ]
    text = "Each row tests that all of its terms are zero."
    if any(one.p_value is None for one in found.tests):
        text += " A test is left blank if too few clusters or rows bear on its terms."
    return Details(sections={"joint_tests": Section("Joint tests", text, table, printed=True)})


@say.register
def _event_terms(found: evidence.EventTerms, _: object) -> Details:
    times = [f"{effect.index.event_time:+d}" for effect in found.effects if effect.index]
    text = (
        "The coefficients by time since treatment began, against period -1. Periods before "
        f"{found.window[0]:+d} and after {found.window[1]:+d} count as those. The headline is their mean over the "
        "treated rows. Where units start at different times and their effects differ, `did` is safer."
    )
    chart = whiskers(found.effects, "period", names=times)
    return Details(sections={"event_study": Section("Event study", text, charts=[chart])})


@say.register
def _undated(found: evidence.Undated, _: object) -> Details:
    lost = f"{counted(found.units, 'treated unit')} ({counted(found.rows, 'row')})"
    return Details([f"Left out: {lost} with no untreated row just before the first treated one, so no known start."])


@say.register
def _first_stage_coefficients(found: evidence.FirstStageCoefficients, _: object) -> Details:
    text = "The instruments' coefficients in the regression of each treatment on them and the controls."
    section = Section("First stage", text, rows_by("treatment", found.by_treatment), printed=True)
    return Details(sections={"first_stage": section})


@say.register
def _many_instruments(found: evidence.ManyInstruments, _: object) -> Details:
    return Details(
        [
            f"With {found.instruments:,} instruments and an effective F of {found.strength:.1f}, two-stage least "
            "squares leans towards ordinary least squares. `estimator: jackknife` or `liml` does not."
        ]
    )


@say.register
def _multiplicative(found: evidence.Multiplicative, _: object) -> Details:
    text = "Each effect as a change in the outcome's mean, e^θ − 1, where 0.1 is a rise of 10%."
    table = [row(one, effect=one.name) for one in found.effects]
    table = [{key: value for key, value in line.items() if key != "se"} for line in table]
    sections = {"relative": Section("Relative change", text, table, printed=True)}
    if found.separated:
        text = (
            f"Left out: {counted(found.separated, 'row')} with an outcome of zero that the fixed effects or terms "
            "predict perfectly, or then left alone in a group. They tell nothing of the coefficients."
        )
        sections["separated"] = Section("Separated rows", text, printed=True)
    return Details([], {"yes_no_outcome": False, "separated": found.separated, "rows_used": found.rows}, sections)
