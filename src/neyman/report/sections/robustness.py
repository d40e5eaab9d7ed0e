"""The bootstrap, the bounds under omitted confounders, placebos, and the causal graph."""

import numpy as np

from neyman.evidence import robustness as evidence
from neyman.options.analysis import AnalysisOptions, Confounding
from neyman.report.content import Chart, Details, Diagram, Node, Section, Series, row, rows_by
from neyman.report.sections import say, warn_if

PRINTED_CHOICES, MOST_NODES = 15, 60


@say.register
def _bootstrap(found: evidence.Bootstrap, _: object) -> Details:
    text = (
        f"The whole analysis was repeated on {found.resamples:,} resamples of the "
        f"{'clusters' if found.of_clusters else 'rows'}. The headline's error is their standard deviation. The "
        "smoothed estimate is their mean, which does not jump when the selection does."
    )
    if found.needed_for_smoothing:
        text += f" Its own error needs more resamples: at least {found.needed_for_smoothing:,}."
    table = rows_by("method", found.by_kind)
    bars = Series("resamples", "bars", *found.histogram)
    chart = Chart(f"estimate: {table[0]['effect']}", "share of resamples", [bars])
    warnings = warn_if(found.failed, f"{found.failed:,} resamples gave no estimate, and were left out.")
    section = Section("Bootstrap", text, table, [chart], printed=True)
    return Details(warnings, {"resamples": found.resamples, **found.figures}, {"bootstrap": section})


@say.register
def _chosen(found: evidence.Chosen, _: object) -> Details:
    shares, top = found.shares, list(found.shares)[:PRINTED_CHOICES]
    table = [{"choice": name, "share": shares[name], "in_the_data": name in found.in_the_data} for name in shares]
    chart = Chart("", "share of resamples", [Series("chosen", "bars", top, [shares[name] for name in top])])
    text = "How often each model or term was selected, and whether the data themselves selected it."
    return Details(sections={"chosen": Section("Chosen", text, table, [chart], printed=len(table) <= PRINTED_CHOICES)})


@say.register
def _sensitivity(found: evidence.Sensitivity, options: AnalysisOptions) -> Details:
    assumed, (low, high) = options.confounding or Confounding(), found.bounds
    figures = {"sigma2": found.sigma2, "nu2": found.nu2, "low": low, "high": high}
    figures["robustness_value"] = found.robustness_value
    text = (
        f"Omitted confounders would have to explain {found.robustness_value:.1%} of what is left of both the outcome "
        f"and the treatment to move the effect of {found.effect} to {assumed.null_effect:g}"
    )
    scenario = {"cf_y": assumed.cf_y, "cf_d": assumed.cf_d, "rho": assumed.rho, "lower_bound": low, "upper_bound": high}
    if found.limits and found.robustness_value_ci is not None:
        figures["ci_low"], figures["ci_high"] = scenario["lower_limit"], scenario["upper_limit"] = found.limits
        figures["robustness_value_ci"] = found.robustness_value_ci
        text += f", and {found.robustness_value_ci:.1%} to move its one-sided {options.level:.0%} limit there"
    sections = {
        "sensitivity": Section("Sensitivity", f"{text}.", [scenario], [_contours(found, assumed)], printed=True)
    }
    if found.benchmarks:
        text = f"The bounds if a confounder were as strong as each control, with ρ = {assumed.rho:g}."
        sections["benchmarks"] = Section("Benchmarks", text, found.benchmarks, printed=True)
    return Details([], {f"sensitivity.{key}": value for key, value in figures.items()}, sections)


def _contours(found: evidence.Sensitivity, assumed: Confounding) -> Chart:
    """Along each curve the bound nearer to the null is constant: cf_y = k²(1 − cf_d)/cf_d."""
    points = {"assumed": (assumed.cf_y, assumed.cf_d)}
    points |= {f"like {line['control']}": (line["cf_y"], line["cf_d"]) for line in found.benchmarks}
    edge = min(1.0, 1.3 * max(2 * found.robustness_value, 0.01, *map(max, points.values())))
    gap, scale, lines = assumed.null_effect - found.estimate, np.sqrt(found.sigma2 * found.nu2) * assumed.rho, []
    for share in (0.5, 1.0, 1.5):
        squared = (share * gap / scale) ** 2 if scale else 0.0
        if 0 < (start := squared / (squared + edge)) < edge:
            cf_d = np.geomspace(start, edge, 60)
            label = f"bound {assumed.null_effect + (share - 1) * gap:,.4g}"
            lines.append(Series(label, "line", cf_d.tolist(), (squared * (1 - cf_d) / cf_d).tolist()))
    marks = [Series(label, "points", [cf_d], [cf_y]) for label, (cf_y, cf_d) in points.items()]
    return Chart("share of the representer explained, cf_d", "share of the outcome's residual, cf_y", lines + marks)


@say.register
def _placebos(found: evidence.Placebos, options: AnalysisOptions) -> Details:
    warnings = [
        f"The treatment seems to affect the placebo outcome '{name}' (p = {effect.p_value:.2g}), which points to "
        "confounding that the other controls miss."
        for name, effect in found.by_outcome.items()
        if effect.p_value is not None and effect.p_value < (1 - options.level) / len(found.by_outcome)
    ]
    table = [row(effect, outcome=name) | {"p_value": effect.p_value} for name, effect in found.by_outcome.items()]
    text = "The same analysis of outcomes that the treatment cannot have affected. Each effect should be near zero."
    return Details(warnings, sections={"placebo": Section("Placebo outcomes", text, table, printed=True)})


@say.register
def _shuffles(found: evidence.Shuffles, options: AnalysisOptions) -> Details:
    text = (
        f"With the treatment shuffled, the estimate averages {found.mean:,.3g}, and {found.rejected} of {found.count} "
        f"intervals exclude zero; {found.count * (1 - options.level):.2g} are expected to."
    )
    figures = {"shuffled_mean": found.mean, "shuffles_rejected": found.rejected}
    return Details([], figures, {"shuffles": Section("Shuffled treatment", text, printed=True)})


@say.register
def _graph(found: evidence.GraphCheck, options: AnalysisOptions) -> Details:
    criterion = "front-door" if options.mediator else "adjustment"
    text = f"The analysis meets the graph's {'instrumental' if options.instruments else criterion} criterion."
    text += f" Controls: {', '.join(found.controls) or 'none'}."
    warnings = warn_if(not found.has_causal_path, "The graph has no causal path from the treatment to the outcome.")
    diagram = _diagram(found) if sum(map(len, found.layers)) <= MOST_NODES else None
    return Details(warnings, sections={"graph": Section("Causal graph", text, printed=True, diagram=diagram)})


def _diagram(found: evidence.GraphCheck) -> Diagram:
    """Each node is as far right as its effects allow, and near the mean height of its causes."""
    nodes: dict[str, Node] = {}

    def pull(name: str) -> float:
        return float(np.mean([nodes[cause].y for cause, effect in found.edges if effect == name] or [0.0]))

    for column, layer in enumerate(found.layers):
        for place, name in enumerate(sorted(layer, key=pull)):
            nodes[name] = Node(name, found.roles.get(name, "unused"), column, place - (len(layer) - 1) / 2)
    return Diagram(list(nodes.values()), found.edges)


@say.register
def _impossible_effect(found: evidence.ImpossibleEffect, _: object) -> Details:
    most = "100 percentage points" if found.yes_no else "the outcome's whole range"
    size = f"The estimate for {found.effect} is {found.times:.2f} times the largest possible effect, which is {most}."
    return Details([f"{size} The instrument is weak or invalid. Only effects up to that size can be true."])
