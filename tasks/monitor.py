"""Compare a run with the last good one of its name and apply its gates, or with the run that it repeats."""

import json

from neyman.options.production import Gates, RunOptions
from neyman.report import runs
from neyman.report.content import Details, Findings
from neyman.runtime import comparison, gates, history, snapshots
from neyman.runtime.record import Record
from neyman.tasks.step import step


@step("compare and gate")
def monitor(findings: Findings, record: Record, n: int, run: RunOptions) -> tuple[Details, list[str]]:
    """What to add to the findings, and the gates that failed."""
    effects = [effect.to_dict() for effect in findings.effects]
    result = {"effects": effects, "n": n, "diagnostics": findings.diagnostics, "warnings": findings.warnings}
    details, drift = Details(), None
    if (run.name or run.gates != Gates()) and (last := history.last_good(record.name)) and last.result:
        drift = comparison.drift(last, record, result)
        details = runs.since_last_run(drift)
    failures = list(gates.failures(run.gates, result, drift))
    return details + runs.failed_gates(failures), failures


@step("compare with the original")
def judge_rerun(findings: Findings, record: Record, original: Record) -> Details:
    found = comparison.rerun(original, record, json.loads(json.dumps([one.to_dict() for one in findings.effects])))
    pins, data, arguments = None, record.spec["data"] or "DATA", [original.run_id]
    if found.causes.keys() & {"code", "versions"}:
        pins = record.folder / "original-requirements.txt"
        pins.write_text("\n".join(original.requirements) + "\n")
    if data.endswith(".zip"):
        arguments = [data]
    elif not snapshots.claimed(original.run_id):
        arguments += ["--data", data]
    return runs.rerun(found, pins, arguments)
