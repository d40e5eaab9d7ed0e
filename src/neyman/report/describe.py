"""From what a method returns to the findings that a user reads."""

from neyman.estimation import Estimation
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details, Findings

# Importing a module registers what it can say.
from neyman.report.sections import cross_fitting, general, heterogeneity, identification, robustness, say, selection  # noqa: F401
from neyman.sample import Sample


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
    return findings + sum((say(evidence, options) for evidence in found.evidence), describe_sample(sample, options))


def describe_sample(sample: Sample, options: AnalysisOptions) -> Details:
    return sum((say(note, options) for note in sample.notes), general.about(sample))
