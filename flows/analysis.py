"""Any method from end to end: load, check, estimate, describe, compare, report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from neyman.errors import GateError, InputError
from neyman.flows.recording import Mode, recorded
from neyman.flows.robustness import questioned
from neyman.inputs.opening import open_source
from neyman.methods.learners.identity import cacheable, identity, modules
from neyman.report import grid, runs
from neyman.report.content import Details, Findings
from neyman.report.describe import describe_sample, rows_used
from neyman.result import Result
from neyman.runtime import requirements, series
from neyman.runtime.delivery import Delivery
from neyman.runtime.record import Record
from neyman.sample import Sample
from neyman.spec import Analysis, Spec
from neyman.tasks.batches import in_batches
from neyman.tasks.check import check
from neyman.tasks.load import Plan, kept, load
from neyman.tasks.monitor import judge_rerun, monitor
from neyman.tasks.report import as_delivered, put_into_words, report
from neyman.tasks.resample import with_resamples
from neyman.tasks.step import rehearse

T = TypeVar("T")
FEW_CELLS = 4
"""In a larger grid, steps are not tasks of their own."""


def analyse(spec: Spec, mode: Mode, plan: Plan | None = None, original: Record | None = None) -> Result:
    """`plan` has the spec's data, if the caller has opened them; `original` is the run that this one repeats."""
    run = spec.run
    delivery = Delivery(run.out, run.history)
    with recorded(spec.shareable(), spec.method.name, run.threads, mode, delivery) as record:
        record.rerun_of = original.run_id if original else None
        record.series = None if original else series.of_spec(spec, record.started)
        record.learners = {role: identity(learner) for role, learner in spec.learners.items()}
        record.requirements = requirements.pinned(*modules(record.learners))
        plan = plan or Plan.of(spec, open_source(run.data, run.sheet, run.query, run.date))
        with kept(plan, record.run_id) as keeping:
            samples = load(keeping)
            findings = _findings(spec, samples)
        n = rows_used(findings, samples[0])
        failures: list[str] = []
        if original:
            findings += judge_rerun(findings, record, original)
        else:
            details, failures = monitor(findings, record, n, spec)
            findings += details
            if not failures and (later := delivery.spare_a_later_day(record)):
                findings += runs.not_published(later)
        own_code = sorted({name for one in record.learners.values() if not cacheable(one) for name in one["own_code"]})
        if own_code and mode.cache:
            findings += runs.uncached(own_code)
        outcome = " and ".join(dict.fromkeys(sample.outcome.name for sample in samples))
        result = report(findings, record, outcome=outcome, n=n, level=spec.analyses[0].options.level)
        if failures:
            raise GateError(failures, result)
    return as_delivered(result, delivery)


def rehearsed(plan: Plan) -> list[tuple[Analysis, Sample, InputError | Details]]:
    """Each analysis as far as its first fit: its refusal, or what is known of its sample by then."""

    def until_first_fit(sample: Sample, analysis: Analysis) -> Details:
        sample = _checked(sample, analysis)
        rehearse(partial(_estimated, sample, analysis))
        return describe_sample(sample, analysis.options)

    samples = load(plan)
    return list(zip(plan.spec.analyses, samples, _each(until_first_fit, plan.spec, samples), strict=True))


def _findings(spec: Spec, samples: list[Sample]) -> Findings:
    cells = []
    found = _each(lambda sample, analysis: _estimated(_checked(sample, analysis), analysis), spec, samples)
    for analysis, sample, one in zip(spec.analyses, samples, found, strict=True):
        findings = grid.refused(one, sample.n) if isinstance(one, InputError) else one
        cells.append(grid.Cell(dict(analysis.labels), sample.outcome.name, rows_used(findings, sample), findings))
    findings = grid.together(cells, spec.skipped) if spec.run.grid else cells[0].findings
    return findings + Details(diagnostics={"units": spec.run.units} if spec.run.units else {})


def _each(work: Callable[[Sample, Analysis], T], spec: Spec, samples: list[Sample]) -> list[T | InputError]:
    """An analysis that is refused keeps its place in a grid, unless all are."""

    def attempt(sample: Sample, analysis: Analysis) -> T | InputError:
        try:
            return work(sample, analysis)
        except InputError as refusal:
            return refusal

    cells = [partial(attempt, *cell) for cell in zip(samples, spec.analyses, strict=True)]
    found = in_batches("estimate cells", cells) if len(cells) > FEW_CELLS else [cell() for cell in cells]
    if len(refusals := [one for one in found if isinstance(one, InputError)]) == len(found):
        raise refusals[0]
    return found


def _checked(sample: Sample, analysis: Analysis) -> Sample:
    waived = check(sample, analysis)
    return replace(sample, notes=(*sample.notes, *waived)) if waived else sample


def _estimated(sample: Sample, analysis: Analysis) -> Findings:
    found = with_resamples(analysis.method.body(sample, analysis.options), sample, analysis)
    return put_into_words(questioned(found, sample, analysis), sample, analysis.options)
