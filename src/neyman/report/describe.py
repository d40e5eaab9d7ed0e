"""From what a method returns to the findings that a user reads."""

from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd

from neyman.estimation import Estimation
from neyman.options.analysis import AnalysisOptions
from neyman.report import sections
from neyman.report.content import Details, Findings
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
    return replace(findings, tables={name: _labelled(table, sample) for name, table in findings.tables.items()})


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
