"""From what a method returns to the findings that a user reads."""

from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd

from neyman.estimation import Estimation, Index
from neyman.options.analysis import AnalysisOptions
from neyman.report import sections
from neyman.report.content import Details, Findings, Headline
from neyman.report.sections import general, say
from neyman.sample import Sample

for module in iter_modules(sections.__path__):
    import_module(f"{sections.__name__}.{module.name}")  # which registers what it can say


def describe(found: Estimation, sample: Sample, options: AnalysisOptions) -> Findings:
    findings = Findings(
        estimand=found.estimand.name,
        assumptions=found.estimand.assumptions,
        subject=found.estimand.subject,
        effects=found.effects,
        choices=found.choices,
        predictor=found.predictor,
        neighbours=found.neighbours,
    )
    findings += sum((say(evidence, options) for evidence in found.evidence), describe_sample(sample, options))
    tables = {name: _labelled(table, sample) for name, table in findings.tables.items()}
    return replace(findings, tables=tables, headlines=_headlines(findings, sample))


def rows_used(findings: Findings, sample: Sample) -> int:
    """Fewer than the sample has, if the fit found that some carry no information."""
    return int(findings.diagnostics.get("rows_used", sample.n))


def _headlines(findings: Findings, sample: Sample) -> list[Headline]:
    """The first effect, and that of each treatment, arm and outcome, but not those by group or period."""
    rows, count = rows_used(findings, sample), findings.diagnostics.get("rows_clipped")
    treatments = {treatment.name for treatment in sample.treatments}
    names = [effect.name for effect in findings.effects[:1]]
    for effect in findings.effects[1:]:
        index = effect.index or Index(effect.name)
        is_main = index.name in treatments or index.arm is not None or index.outcome is not None
        if is_main and index.group is None and index.event_time is None:
            names.append(effect.name)
    return [Headline(name, rows, None if count is None else float(count) / rows) for name in names]


def _labelled(table: pd.DataFrame, sample: Sample) -> pd.DataFrame:
    """A per-row table by position in the source, with the identifiers first."""
    origin = sample.origin
    if origin.positions is None and not origin.identifiers:
        return table
    positions, labels = sample.in_source(table.index.to_numpy()), {}
    for name, cells in origin.identifiers.items():
        labels[f"{name} (identifier)" if name in ("row", *table) else name] = cells.array.take(positions)
    return pd.DataFrame(labels | {str(name): column.array for name, column in table.items()}, index=positions)


def describe_sample(sample: Sample, options: AnalysisOptions) -> Details:
    return sum((say(note, options) for note in sample.notes), general.about(sample))
