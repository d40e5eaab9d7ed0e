"""What was selected, and the kinds of interval for a selected model's coefficients."""

from typing import NamedTuple

from neyman.estimation import Effect
from neyman.evidence import selection as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.options.lasso import Interval
from neyman.report.content import Chart, Details, Figures, Section, Series, row, rows_by, whiskers
from neyman.report.sections import say, warn_if

DENSE = 0.2
"""Selecting more terms than this share of the independent units is at odds with sparsity."""
MOST_DRAWN = 20
SELECTED, FULL = "coefficients of the selected model", "coefficients of the full model"


class Kind(NamedTuple):
    title: str
    target: str
    meaning: str
    comparison: bool = False
    """Whether it is shown for comparison only."""


KINDS: dict[Interval, Kind] = {
    "split": Kind(
        "Sample splitting",
        SELECTED,
        "Half of the data chose the model, and the other half estimated it. The intervals cover its least-squares "
        "coefficients in the population, whether or not it is the right model.",
    ),
    "exact": Kind(
        "Exact, given the selection",
        SELECTED,
        "Given what the lasso selected, and with which signs, the intervals cover that model's least-squares "
        "coefficients at these rows' controls. They assume normal errors with one variance, and are very wide for "
        "a control that was barely selected.",
    ),
    "debiased": Kind(
        "Debiased lasso",
        FULL,
        "The intervals cover each coefficient with all the other controls held fixed, if few controls matter. To "
        "pick out the significant ones, use the joint band.",
    ),
    "repeated_split": Kind(
        "Repeated sample splitting",
        FULL,
        "Aggregated over many splits, and conservative. The intervals cover each coefficient with all the other "
        "controls held fixed, if each split selects those that matter.",
    ),
    "residual_bootstrap": Kind(
        "Modified residual bootstrap",
        FULL,
        "The intervals cover only if every coefficient is either zero or several standard errors from it. They "
        "assume errors with one variance, and many more rows than controls.",
    ),
    "naive": Kind(
        "Naive two-step (comparison only)",
        SELECTED,
        "Least squares after the lasso, as if the model had been fixed beforehand. The intervals cover only when "
        "the signals are so strong that the selection is certain.",
        comparison=True,
    ),
    "bayes": Kind(
        "Bayesian lasso (comparison only)",
        FULL,
        "Credible intervals under a Laplace prior and normal errors with one variance. They cover on average over "
        "that prior, not for each coefficient.",
        comparison=True,
    ),
}
OBSTACLES: dict[evidence.Obstacle, str] = {
    "unequal_errors": "assumes independent errors with one variance, so it allows neither `cluster` nor `weights`",
    "tuned_penalty": "needs a penalty that was not chosen from the outcome, so it does not allow `penalty: cv`",
    "more_terms_than_rows": "needs more rows than terms",
    "too_many_terms": f"takes at most {evidence.MOST_BAYES_TERMS:,} terms",
    "slow": "is slow at this size, so it runs only if `intervals` names it",
}
NOISE_SOURCES: dict[evidence.NoiseSource, str] = {
    "given": "σ was given.",
    "full": "σ comes from least squares on every control.",
    "lasso": "The controls are too many for least squares, so σ comes from the residuals of the plug-in post-lasso. "
    "It then depends on the outcome, and exact intervals are only approximate; give `sigma` if you know it.",
}


@say.register
def _selected(found: evidence.Selected, _: object) -> Details:
    table = [{"step": step, "count": len(names), "selected": names} for step, names in found.by_step.items()]
    count, most = len(set().union(*found.by_step.values())), max(map(len, found.by_step.values()))
    text = f"The lassos chose {count:,} of {found.candidates:,} candidate terms."
    if found.kept:
        text += f" Always kept: {', '.join(found.kept)}."
    warnings = warn_if(
        most > max(10, DENSE * found.units),
        f"One lasso chose {most:,} terms for {found.units:,} independent units. The intervals assume that far fewer "
        "matter; compare `method: plr`, which cross-fits.",
    )
    section = Section("Selected", text, table, printed=len(table) <= 12)
    return Details(warnings, {"candidates": found.candidates, "selected": count}, {"selected": section})


@say.register
def _comparisons(found: evidence.SelectionComparisons, _: object) -> Details:
    text = "Both ways to use the selection, least squares with none of the candidates, and with all of them."
    if not found.with_every_control:
        text += " These data do not allow the last, or make it too costly."
    comparisons = Section("For comparison", text, rows_by("estimator", found.by_estimator), printed=True)
    table = [
        row(effect, penalty_factor=factor, controls=count, effect=effect.name)
        for factor, (count, effects) in found.by_penalty.items()
        for effect in effects
    ]
    charts = []
    if headline := [line for line in table if line["effect"] == table[0]["effect"] and line["se"] is not None]:
        curve = ([line[key] for line in headline] for key in ("penalty_factor", "estimate", "ci_low", "ci_high"))
        charts = [Chart("multiple of the penalty", "effect", [Series(table[0]["effect"], "line", *curve)], 0.0)]
    text = "The estimate when every lasso's penalty is multiplied by a factor. It should move little near 1."
    return Details(sections={"comparisons": comparisons, "penalties": Section("Across penalties", text, table, charts)})


@say.register
def _selected_model(found: evidence.SelectedModel, _: object) -> Details:
    figures: Figures = {"candidates": found.candidates, "selected": len(found.terms)}
    figures |= {"sigma": found.sigma, "sigma_source": found.sigma_source}
    text = f"On all rows the lasso selected {len(found.terms):,} of {found.candidates:,} terms"
    if found.penalty is not None:
        figures["lambda"] = found.penalty
        text += f", at λ = {found.penalty:.4g}"
    source = NOISE_SOURCES[found.sigma_source]
    warnings = warn_if(found.exact and found.sigma_source == "lasso", source)
    return Details(warnings, figures, {"selected": Section("Selected", f"{text}. {source}", found.terms)})


@say.register
def _coefficient_intervals(found: evidence.CoefficientIntervals, _: object) -> Details:
    headline, overview, sections = next(iter(found.by_kind)), [], dict[str, Section]()
    for name, effects in found.by_kind.items():
        kind, label = KINDS[name], f"{name} (comparison)" if KINDS[name].comparison else name
        alone = sum(_excludes_zero(one.ci_low, one.ci_high) for one in effects)
        counts = {"exclude_zero": alone, "family_wise": None if name == "bayes" else _family_wise(effects, alone)}
        overview.append({"intervals": label, "target": kind.target, "terms": len(effects), **counts})
        table = [{"term" if key == "name" else key: value for key, value in one.to_dict().items()} for one in effects]
        estimated = any(one.estimate is not None for one in effects)
        charts = [whiskers(effects[:MOST_DRAWN], "term", "coefficient")] if estimated else []
        sections[name] = Section(kind.title, f"Target: the {kind.target}. {kind.meaning}", table, charts)
    text = f"The headline is '{headline}'. {KINDS[headline].meaning}"
    text += "".join(f" `{name}` {OBSTACLES[why]}." for name, why in found.left_out.items())
    sections = {"intervals": Section("Intervals", text, overview, printed=True)} | sections
    warnings = warn_if(KINDS[headline].comparison, f"The `{headline}` intervals are for comparison only.")
    if not found.by_kind[headline]:
        warnings.append("The lasso selected no term. `intervals: debiased` gives an interval for every one.")
    elif missing := sum(one.ci_low is None for one in found.by_kind[headline]):
        warnings.append(
            f"{missing:,} terms have no interval: the others determine them, or too few rows or clusters inform them."
        )
    if found.identical_errors:
        sections["sample"] = Section("Sample", "Rows are assumed independent, with one variance.", printed=True)
    return Details(warnings, {"headline_interval": headline}, sections)


def _family_wise(effects: list[Effect], alone: int) -> int | None:
    """How many joint bands exclude zero, if there are any bands."""
    if len(effects) <= 1:
        return alone
    if all(one.joint_low is None for one in effects):
        return None
    return sum(_excludes_zero(one.joint_low, one.joint_high) for one in effects)


def _excludes_zero(low: float | None, high: float | None) -> bool:
    return low is not None and high is not None and not low <= 0 <= high


@say.register
def _cp_path(found: evidence.CpPath, options: AnalysisOptions) -> Details:
    table = [{"degree": degree, "cp": cp} for degree, cp in enumerate(found.cp, start=1)]
    text = f"Cp is the residual sum of squares plus 2σ² for each coefficient. It is least at degree {found.degree}."
    unsure = "No interval is given: one that allows for the selection needs `resamples`."
    outside = f"{found.outside} of the points in `at` lie outside the range of '{found.control}'."
    warnings = warn_if(options.resamples == 0, unsure) + warn_if(found.outside, outside)
    figures = {"degree": found.degree, "sigma": found.sigma}
    return Details(warnings, figures, {"cp": Section("Cp", text, table, printed=True)})
