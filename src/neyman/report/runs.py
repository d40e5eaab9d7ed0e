"""What a run says of itself: how it compares with the last good run, or with the run that it repeats."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from neyman.report.content import Details, Section
from neyman.runtime.comparison import TOLERANCE, Drift, Rerun


def since_last_run(drift: Drift) -> Details:
    said = [f"{kind} ({'; '.join(phrases[:6])})." for kind, phrases in drift.causes.items()]
    text = f"Against run {drift.run_id}: {' '.join(said) or 'the same spec, data and code.'}"
    if None not in drift.clipped:
        text += " Rows with a clipped propensity: {:.1%} → {:.1%}.".format(*drift.clipped)
    printed = "data" in drift.causes and "spec" not in drift.causes
    return Details(sections={"since_last_run": Section("Since the last good run", text, drift.moves, printed=printed)})


def failed_gates(failures: Sequence[str]) -> Details:
    return Details([f"Gate failed: {failure}" for failure in failures])


def uncached(own_code: Sequence[str]) -> Details:
    return Details([f"Fits that use your own code ({', '.join(own_code)}) are not cached unless given a `cache_key`."])


def rerun(found: Rerun, pins: Path | None, arguments: Sequence[str]) -> Details:
    """`pins` is given if the environment has changed; `arguments` are those of `neyman rerun` in the old one."""
    run, command = f"run {found.run_id}", ""
    if found.verdict == "identical":
        text = f"Identical to {run}."
    elif found.verdict == "equal":
        text = f"Equal to {run} within {TOLERANCE:g} standard errors (the largest gap is {found.gap:.2g})."
    elif found.gap < float("inf"):
        text = f"Different from {run}, by {found.gap:.3g} standard errors."
    else:
        text = f"Different from {run}, in which effects or intervals it has."
    if found.verdict != "identical":
        reasons = [f"{kind} ({'; '.join(phrases[:8])})" for kind, phrases in found.causes.items()]
        text += f" Cause: {', '.join(reasons) or 'none that is recorded; suspect a learner that holds your own code'}."
    if pins:
        text += " The environment has changed since; this rebuilds the old one and reruns there:"
        command = f"uv run --no-project --isolated --python {shlex.quote(found.python)} --with-requirements "
        command += shlex.join([str(pins), "neyman", "rerun", *arguments])
    section = Section("Rerun", text, found.moves if found.verdict == "different" else (), listing=command, printed=True)
    return Details(diagnostics={"rerun": found.verdict, "rerun_gap_in_se": found.gap}, sections={"rerun": section})
