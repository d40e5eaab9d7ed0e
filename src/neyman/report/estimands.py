"""What each method estimates, and what that assumes."""

from dataclasses import replace

from neyman.estimation import Estimand
from neyman.options.lasso import Interval
from neyman.report.sections.selection import KINDS

_RANDOM = "Given the controls, the treatment is as good as random"
_SPARSE = "A few of the candidate terms, entered linearly, capture nearly all that the controls explain."
_OVERLAP = f"{_RANDOM}, and each row that the average is over could have been in either arm."
_VALID = "Given the controls, each instrument is as good as random, and affects the outcome only through the treatment."

VARIANCE_WEIGHTED = Estimand(
    "variance-weighted effect",
    f"{_RANDOM}. Where the effect differs between rows, this is its average weighted by how much the treatment varies "
    "among similar rows, not the plain average.",
)
AFTER_SELECTING_CONTROLS = Estimand(
    "variance-weighted effect",
    f"{_RANDOM}. {_SPARSE} Where the effect differs between rows, this is its average weighted by how much the "
    "treatment varies among similar rows.",
)
INSTRUMENTED = Estimand(
    "instrumented effect",
    f"{_VALID} Where the effect differs between rows, it is weighted towards those that they move most.",
)
AFTER_SELECTING_INSTRUMENTS = Estimand(
    "instrumented effect",
    "Given the controls, every instrument offered is as good as random, and affects the outcome only through the "
    f"treatment. {_SPARSE}",
)
FRONT_DOOR = Estimand(
    "average treatment effect, by the front door",
    "The whole effect passes through the mediator. Given the controls, nothing confounds the treatment and the "
    "mediator, and given the treatment too, nothing confounds the mediator and the outcome.",
)
SELECTED_CURVE = Estimand(
    "fitted value of the selected polynomial",
    "A polynomial of one of these degrees is close to the outcome's mean. The curve is not a causal one.",
    "mean of {outcome} at {effect}",
)
BASELINE = Estimand("baseline, not valid in general")


def average(population: str, *, trim: float = 0.0, among_matched: bool = False) -> Estimand:
    name = {
        "all": "average treatment effect",
        "treated": "average treatment effect on the treated",
        "overlap": "overlap-weighted average treatment effect",
    }[population]
    if trim:
        name += f", trimmed to propensities from {trim:g} to {1 - trim:g}"
    return Estimand(f"{name}, among the matched" if among_matched else name, _OVERLAP)


def of_compliers(*, yes_no: bool) -> Estimand:
    return Estimand(
        "local average treatment effect" if yes_no else "average causal response",
        f"{_VALID} It moves no row's treatment the opposite way. The effect is for the rows that it moves.",
    )


def of_forest(*, yes_no: bool) -> Estimand:
    assumptions = (
        "Given the controls and modifiers, the treatment is as good as random, and it varies among rows like any "
        "whose effect is estimated."
    )
    return replace(average("all") if yes_no else VARIANCE_WEIGHTED, assumptions=assumptions)


def of_functional(kind: str, shift: float | None) -> Estimand:
    names = {"ate": "average treatment effect", "derivative": "average derivative", "own": "linear functional"}
    return Estimand(
        f"average effect of a shift by {shift:g}" if shift else names[kind],
        f"{_RANDOM}, and the values that it is moved to also occur among similar rows.",
    )


def under_parallel_trends(*, panel: bool) -> Estimand:
    assumptions = (
        "Given the controls, each cohort's outcome would have moved in parallel with its comparison group's had it not "
        "been treated, and it did not react before its base period ended."
    )
    if not panel:
        assumptions += " Within each group, the controls have the same distribution in every period."
    return Estimand("average effect on the treated", assumptions)


def coefficients(kind: Interval) -> Estimand:
    meaning = f"{KINDS[kind].meaning} A coefficient describes an association, not a causal effect."
    return Estimand(KINDS[kind].target, meaning, "coefficient of {effect} in the model of {outcome}")
