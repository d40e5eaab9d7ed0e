"""What any result may say: of its sample, of its errors, and of the simpler estimates beside it."""

from collections.abc import Iterator

from neyman.evidence import general as evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details, Figures, Section, row, rows_by
from neyman.report.readings import how_read
from neyman.report.sections import say, warn_if
from neyman.sample import Sample


def about(sample: Sample) -> Details:
    figures: Figures = {"source_rows": sample.source_rows, "yes_no_outcome": sample.outcome.binary}
    for treatment in sample.treatments:
        if len(treatment.levels) == 2:
            figures[f"baseline.{treatment.name}"], figures[f"treated.{treatment.name}"] = treatment.levels
    section = Section("Sample", " ".join([f"It has {sample.n:,} rows.", *_sentences(sample)]), printed=True)
    errors = Section("Errors", _dependence(sample), printed=True)
    return Details([], figures, {"sample": section, "errors": errors, "columns": how_read(sample)})


def _sentences(sample: Sample) -> Iterator[str]:
    for treatment in (column for column in sample.treatments if len(column.levels) == 2):
        yield f"The effect of {treatment.name} compares {treatment.levels[1]} (treated) with {treatment.levels[0]}."
    if sample.outcome.binary:
        yield "The outcome is yes or no, so a difference of 0.01 is one percentage point."
    if sample.fixed_effects:
        yield f"Fixed effects absorbed: {', '.join(column.name for column in sample.fixed_effects)}."
    if sample.origin.positions is not None:
        yield f"Each row stands for as many as its count, {sample.n:,} in all."
    if sample.weights:
        yield f"Rows are weighted by {sample.weights.name}."


def _dependence(sample: Sample) -> str:
    if not sample.clusters:
        return "They are robust to unequal variances; rows are assumed independent."
    shared = " or ".join(column.name for column in sample.clusters)
    return f"They are clustered: rows are assumed independent unless they share their {shared}."


@say.register
def _row_table(found: evidence.RowTable, _: object) -> Details:
    return Details(tables={found.name: found.table})


@say.register
def _saved_file(found: evidence.SavedFile, _: object) -> Details:
    return Details(files={found.name: found.write})


@say.register
def _waived(found: evidence.Waived, options: AnalysisOptions) -> Details:
    if found.check not in options.waive:  # the method only warns
        return Details([f"{found.refusal.partition('. ')[0].rstrip('.')}."])
    return Details([f"Waived the check {found.check}: {found.refusal}"])


@say.register
def _empty_column(found: evidence.EmptyColumn, _: object) -> Details:
    return Details([f"'{found.name}' is empty, and was left out."])


def incomplete_rows(found: evidence.DroppedRows) -> str:
    return f"{found.dropped:,} of {found.rows:,} rows have missing values ({_counts(found.by_column)})"


@say.register
def _dropped_rows(found: evidence.DroppedRows, _: object) -> Details:
    arms = ", ".join(f"{lost:,} of {had:,} with {arm}" for arm, (lost, had) in found.by_arm.items())
    return Details([f"{incomplete_rows(found)}, and were dropped{f': {arms}' if arms else ''}."])


@say.register
def _without_lag(found: evidence.WithoutLag, _: object) -> Details:
    text = f"{found.rows:,} rows are left out, because {', '.join(found.columns)} needs a period outside their unit's."
    return Details([], {"rows_without_lag": found.rows}, {"lags": Section("Lags", text, printed=True)})


@say.register
def _marked_controls(found: evidence.MarkedControls, _: object) -> Details:
    marked = f"Missing controls were marked and kept ({_counts(found.by_column)})."
    return Details([f"{marked} This assumes that the unseen values confound nothing."])


def _counts(by_column: dict[str, int]) -> str:
    listed = ", ".join(f"'{name}' {count:,}" for name, count in list(by_column.items())[:10])
    return f"{listed} and {len(by_column) - 10} more columns" if len(by_column) > 10 else listed


@say.register
def _complete_cases(found: evidence.CompleteCases, _: object) -> Details:
    rows = f"{found.rows:,} rows with no missing control"
    text = f"The same analysis on the {rows}." if found.effects else f"The {rows} give no estimate."
    table = [row(effect, effect=effect.name) for effect in found.effects]
    return Details(sections={"complete_cases": Section("Complete cases", text, table, printed=True)})


def no_interval(found: evidence.Withheld) -> str:
    unit = f"cluster of '{found.cluster}'" if found.cluster else "row"
    reasons = {
        "few_clusters": f"only {found.in_arm} of the {found.clusters} clusters of '{found.cluster}' have rows with "
        f"{found.arm}. With fewer than {found.fewest}, their noise cannot be measured.",
        "one_unit": f"one {unit} carries all the information.",
        "learned_propensity": "without the outcome's fit, the bias of a learned propensity is as large as the error. "
        "Use `bias_correction: true`, or `learner: linear`.",
        "few_resamples": "the resamples are too few.",
    }
    return f"No interval is given: {reasons[found.cause]}"


@say.register
def _withheld(found: evidence.Withheld, _: object) -> Details:
    return Details([no_interval(found)])


@say.register
def _clusters(found: evidence.Clusters, options: AnalysisOptions) -> Details:
    key = "clusters_2" if found.position else "clusters"
    text = f"'{found.name}' has {found.count:,} clusters, which carry as much information as "
    text += f"{found.effective:,.1f} equal ones."
    caution = "the interval may cover less often than it says."
    if options.small_sample and not options.resamples:
        caution = "any interval is wide, and leans on their shocks being about normal."
    warnings = warn_if(found.effective < 10, f"{text} With so few, {caution}")
    figures = {key: found.count, f"effective_{key}": found.effective}
    return Details(warnings, figures, {key: Section("Clusters", text, printed=True)})


@say.register
def _comparisons(found: evidence.Comparisons, _: object) -> Details:
    text = "The effect with no controls, and with the controls entered linearly."
    section = Section("For comparison", text, rows_by("estimator", found.by_estimator), printed=True)
    return Details(sections={"comparisons": section})
