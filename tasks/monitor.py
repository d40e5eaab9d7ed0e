"""Compare a run with the last good one of its series and apply its gates, or with the run that it repeats."""

import json
from collections.abc import Mapping
from typing import Any

from neyman.evidence.regression import Adjustment
from neyman.report import runs
from neyman.report.content import Details, Findings
from neyman.runtime import baseline, comparison, feed, gates, requirements, snapshots, trend
from neyman.runtime.lookup import FOLDER_OF_A_RUN, Found
from neyman.runtime.record import Record
from neyman.spec import Spec
from neyman.tasks.step import step


@step("compare and gate")
def monitor(findings: Findings, record: Record, n: int, spec: Spec) -> tuple[Details, list[str]]:
    """What to add to the findings, and the gates that failed."""
    run = spec.run
    if not run.is_monitored:
        return Details(), []
    result = {
        "effects": [effect.to_dict() for effect in findings.effects],
        "headlines": [vars(headline) for headline in findings.headlines],
        "n": n,
        "diagnostics": findings.diagnostics,
        "warnings": findings.warnings,
    }
    details, failures = Details(), list(gates.failures_alone(run.gates, result))
    last = baseline.find(record, spec)
    if last.found:
        details, more = _compared(last.found, Found(record), findings, result, spec)
        failures += more
    elif last.outage:
        failures.append(runs.unjudged(run.gates.comparing, last.outage))
    elif run.gates.comparing:
        differences = last.stranger and comparison.causes(last.stranger, record)
        details = runs.no_baseline(run.gates.comparing, last.stranger, record, differences or {})
    details += runs.damaged(last.damaged)
    if failures and run.accept:
        record.accepted = failures
        return details + runs.accepted(failures, run.accept, record.user), []
    return details + runs.failed_gates(failures), failures


def _compared(
    last: Found, this: Found, findings: Findings, result: Mapping[str, Any], spec: Spec
) -> tuple[Details, list[str]]:
    drift = comparison.drift(last.record, this.record, result)
    adjustments = {effect.name for effect in findings.effects if isinstance(effect.index, Adjustment)}
    failures = list(gates.failures_against(spec.run.gates, result, last.record.result or {}, drift, adjustments))
    details = runs.since_last_run(drift, feed.arrivals(last, this))
    this.record.earlier_feeds = feed.seen_until(last.record)
    is_caught_up = spec.due is not None and spec.due.timestamp() < last.record.started  # nothing could arrive since
    if spec.run.gates.new_data and not is_caught_up:
        if (is_stale := feed.is_stale(last, this)) is None:
            details += runs.staleness_unknown(last.record.run_id)
        elif is_stale:
            failures.insert(0, runs.stale(last.record.run_id))
    return details + runs.over_time(trend.continued(last.record, this.record, result)), failures


@step("compare with the original")
def judge_rerun(findings: Findings, record: Record, original: Record) -> Details:
    found = comparison.rerun(original, record, json.loads(json.dumps([one.to_dict() for one in findings.effects])))
    pins, data, arguments = None, record.spec["data"] or "DATA", [original.run_id]
    if found.causes.keys() & {"code", "versions"}:
        pins = record.folder / "original-requirements.txt"
        pins.write_text("\n".join(original.requirements) + "\n")
    if data.endswith(".zip") or FOLDER_OF_A_RUN.fullmatch(data):
        arguments = [data]
    elif not snapshots.claimed(original.run_id):
        arguments += ["--data", data]
    return runs.rerun(found, pins, arguments, requirements.caveat(original.requirements))
