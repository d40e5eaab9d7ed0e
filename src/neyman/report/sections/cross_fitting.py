"""The nuisances' fits, overlap and balance, and what matching and the Riesz representer add."""

from neyman.estimation import Effect
from neyman.evidence import cross_fitting as evidence
from neyman.options.matching import MatchingOptions
from neyman.report.content import Chart, Details, Figures, Section, Series, row, rows_by, whiskers
from neyman.report.sections import say, warn_if

MOST_LISTED, MOST_DRAWN = 100, 20


@say.register
def _learners(found: evidence.Learners, _: object) -> Details:
    figures: Figures = {}
    if found.folds:
        figures = {"folds": found.folds, "repeats": found.repeats}
        figures |= {f"rmse.{line['nuisance']}": line["rmse"] for line in found.losses}  # the stack's comes last
    text = "Each learner's error on rows that it did not see."
    if any(line["learner"] == "stack" for line in found.losses):
        text += " A stack is weighted and calibrated on all rows, so its error is a little low."
    return Details([], figures, {"learners": Section("Learners", text, found.losses)})


@say.register
def _candidates_alone(found: evidence.CandidatesAlone, _: object) -> Details:
    effects = found.by_learner
    text = "The headline estimate if one candidate had fitted every nuisance that it is a candidate for."
    table = [row(effect, learner=label) for label, effect in effects.items()]
    chart = whiskers(list(effects.values()), "learner", names=list(effects))
    figures = {f"estimate.{label}": one.estimate for label, one in effects.items() if one.estimate is not None}
    return Details([], figures, {"candidates": Section("Each candidate alone", text, table, [chart])})


@say.register
def _splits(found: evidence.Splits, _: object) -> Details:
    text = f"The headline is the median over {len(found.effects)} splits, and its error allows for their spread "
    text += f"(sd {found.spread:.3g})."
    table = [row(effect, split=number) for number, effect in enumerate(found.effects, start=1)]
    chart = whiskers(found.effects, "", names=[f"split {line['split']}" for line in table])
    return Details([], {"sd_over_splits": found.spread}, {"splits": Section("Splits", text, table, [chart])})


@say.register
def _residual_bins(found: evidence.ResidualBins, _: object) -> Details:
    points = Series("mean of a bin", "points", found.of_treatment, found.of_outcome)
    chart = Chart(f"residual of {found.treatment}", f"residual of {found.outcome}", [points], reference=0.0)
    text = "What the controls leave of the outcome, against what they leave of the treatment. The effect is the slope."
    return Details(sections={"residuals": Section("Residual against residual", text, charts=[chart])})


@say.register
def _arms(found: evidence.Arms, _: object) -> Details:
    text = "The mean outcome that the target population would have under each arm."
    if found.risk_ratios:
        text += " The risk ratio's interval is symmetric in logarithms."
    means = {"mean if treated": found.treated, "mean if untreated": found.untreated, "risk ratio": found.risk_ratios}
    return Details(sections={"arms": Section("Each arm", text, rows_by("quantity", means), printed=True)})


def _histogram(found: evidence.Propensities) -> Chart:
    arms = {"untreated": found.untreated, "treated": found.treated}
    series = [Series(label, "bars", found.centres, shares) for label, shares in arms.items()]
    return Chart(f"chance of treatment ({found.treatment})", "share of the arm", series)


@say.register
def _propensities(found: evidence.Propensities, _: object) -> Details:
    section = Section("Overlap", "The chance of treatment, in each arm.", charts=[_histogram(found)])
    return Details(sections={"overlap": section})


@say.register
def _overlap(found: evidence.Overlap, _: object) -> Details:
    text = "The chance of treatment given the controls, in each arm. Effects rest on the range that the arms share."
    share = found.clipped / found.rows
    clipped = f"The propensity was clipped in {found.clipped:,} of {found.rows:,} rows ({share:.1%})."
    if found.clipped:
        text += f" {clipped}"
    if found.trimmed:
        text += f" Trimming left out {found.trimmed:,} of {found.rows:,} rows."
    warnings = warn_if(
        share >= 0.01,
        f"{clipped} There the estimate leans on the outcome's fit alone. See the estimates at other thresholds, and "
        "the overlap-weighted effect.",
    )
    variants = {f"clipped at {threshold:g}": effects for threshold, effects in found.by_threshold.items()}
    table = rows_by("variant", variants | {"overlap-weighted (another estimand)": found.overlap_weighted})
    section = Section("Overlap", text, table, list(map(_histogram, found.propensities)), printed=bool(warnings))
    figures = {"rows_clipped": found.clipped, "rows_trimmed": found.trimmed}
    return Details(warnings, figures | {"least_chance_of_an_arm": found.least_chance}, {"overlap": section})


@say.register
def _without_counterparts(found: evidence.WithoutCounterparts, _: object) -> Details:
    names = " and ".join(f"'{name}'" for name in found.controls)
    return Details([f"By {names}, {found.rows:,} rows have no counterpart in another arm, and were left out."])


@say.register
def _balance(found: evidence.Balance, _: object) -> Details:
    if not (gaps := found.gaps):
        return Details()
    text = f"Treated less untreated means, in pooled sds, before and after {found.adjustment}."
    if found.adjustment == "representer":
        text = "E[αx] − E[m(x)] for each control x, standardized: with a representer that ignores the controls, "
        text += "and with α."
    names = sorted(gaps, key=lambda name: -max(map(abs, gaps[name])))
    table = [{"control": name, "before": gaps[name][0], "after": gaps[name][1]} for name in names[:MOST_LISTED]]
    drawn, stages = names[:MOST_DRAWN], list(enumerate(("before", "after")))
    series = [Series(label, "points", drawn, [gaps[name][stage] for name in drawn]) for stage, label in stages]
    before, after = (max(abs(gap[stage]) for gap in gaps.values()) for stage, _ in stages)
    text += f" The largest is {before:.3f} before and {after:.3f} after."
    worst = max(names, key=lambda name: abs(gaps[name][1]))
    warnings = warn_if(after > found.warn_above, f"'{worst}' still differs between the arms by {after:.2f} sd.")
    section = Section("Balance", text, table, [Chart("control", "standardized difference", series, reference=0.0)])
    return Details(warnings, {"imbalance_before": before, "imbalance_after": after}, {"balance": section})


@say.register
def _estimators(found: evidence.Estimators, _: object) -> Details:
    table = [row(effect, estimator=label) for label, effect in found.by_estimator.items()]
    text = "An estimator has no interval where none would be valid."
    warnings = warn_if(
        found.clipped >= 0.01 * found.rows,
        f"{found.clipped:,} of {found.rows:,} rows have an extreme propensity, which weighting clips: overlap is poor.",
    )
    section = Section("Matching and weighting", text, table, printed=True)
    return Details(warnings, {"rows_clipped": found.clipped}, {"estimators": section})


@say.register
def _matches(found: evidence.Matches, options: MatchingOptions) -> Details:
    how = ["by Mahalanobis distance" if options.match_on == "mahalanobis" else f"on the {options.match_on}"]
    limits = ["the caliper"] if options.caliper else []
    if options.exact:
        how.append(f"exactly on {', '.join(options.exact)}")
        limits.append("their stratum")
    if not options.replacement:
        how.append("without replacement")
    text = f"{found.seeking - found.unmatched:,} rows were matched {', '.join(how)}, in {found.pairs:,} "
    text += f"pairs with {found.distinct:,} rows."
    lost = f"{found.unmatched:,} of {found.seeking:,} rows have no match within {' and '.join(limits)}."
    warnings = warn_if(found.unmatched, f"{lost} The effect is for the others only.")
    figures = {"matched_pairs": found.pairs, "distinct_matches": found.distinct, "unmatched": found.unmatched}
    return Details(warnings, figures, {"matches": Section("Matches", text, printed=True)})


@say.register
def _extrapolation(found: evidence.Extrapolation, _: object) -> Details:
    problem = f"No overlap: for {found.share:.0%} of the rows the functional needs g beyond any value in the data."
    return Details(warn_if(found.share > 0.02, f"{problem} There the estimate is an extrapolation."))


@say.register
def _representations(found: evidence.Representations, _: object) -> Details:
    table = [
        row(Effect("", found.plug_in), estimator="plug-in, E[m(g)]"),
        row(Effect("", found.weighting), estimator="weighting, E[αY]"),
        row(found.debiased, estimator="debiased"),
    ]
    text = "The first two carry their learners' bias, so only the debiased estimate has an interval."
    if found.own_function:
        text += " Your function is never cached; the fits are, by the points and weights that it asks for."
    section = Section("Three representations", text, table, printed=True)
    return Details([], {"plug_in": found.plug_in, "weighting": found.weighting}, {"representations": section})


@say.register
def _representer(found: evidence.Representer, _: object) -> Details:
    table = [
        {"learner": key, "weight": found.weights.get(key), "riesz_loss": loss} for key, loss in found.losses.items()
    ]
    warning = "The representer is large in places: the controls leave the treatment little variation there."
    section = Section(
        "Riesz representer", "E[α² − 2m(α)] on rows that each learner did not see. Lower is better.", table
    )
    return Details(warn_if(found.large, warning), {"riesz_loss": found.losses["stack"]}, {"representer": section})
