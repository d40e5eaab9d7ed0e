"""What a run says of itself: how it compares with the last good run, or with the run that it repeats."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import date
from math import nan
from pathlib import Path
from typing import Any

from neyman.errors import counted
from neyman.report.content import Chart, Details, Section, Series
from neyman.runtime.comparison import TOLERANCE, Arrivals, Drift, Rerun
from neyman.runtime.record import Record


def since_last_run(drift: Drift, arrivals: Arrivals | None) -> Details:
    said = [f"{kind} ({'; '.join(phrases[:6])})." for kind, phrases in drift.causes.items()]
    text = f"Against run {drift.run_id}: {' '.join(said) or 'the same spec, data and code.'}"
    if arrivals and (arrivals.arrived or arrivals.left):  # their names can hold cells
        text += f" {counted(len(arrivals.arrived), 'file')} arrived, and {len(arrivals.left):,} left."
    if None not in drift.clipped:
        text += " Rows with a clipped propensity: {:.1%} → {:.1%}.".format(*drift.clipped)
    printed = "data" in drift.causes and "spec" not in drift.causes
    return Details(sections={"since_last_run": Section("Since the last good run", text, drift.moves, printed=printed)})


def over_time(points: Sequence[dict[str, Any]]) -> Details:
    charts = []
    for effect in dict.fromkeys(point["effect"] for point in points):
        own = [point for point in points if point["effect"] == effect and point["estimate"] is not None]
        estimates = [point["estimate"] for point in own]
        low, high = ([nan if point[end] is None else point[end] for point in own] for end in ("ci_low", "ci_high"))
        days = [date.fromisoformat(point["date"]).toordinal() for point in own]
        places = days if len(set(days)) == len(days) else list(range(len(own)))  # a missed week shows as a gap
        if len(own) > 1:
            names = {place: point["date"] for place, point in zip(places, own, strict=True)}
            series = Series(effect, "points", places, estimates, low, high)
            charts.append(Chart("run", f"effect of {effect}", [series], 0.0, names))
    text = "This run, after the good runs of the same analysis. Runs that share rows have errors in common."
    return Details(sections={"trend": Section("Trend", text, points, charts)})


def no_baseline(
    gates: Sequence[str], stranger: Record | None, record: Record, differences: Mapping[str, Sequence[str]]
) -> Details:
    """`stranger` is the last good run that shares only the name, and `differences` are those from it."""
    text = f"There is no baseline, so these gates were not judged: {', '.join(gates)}. "
    if stranger is None:
        text += "No earlier good run was found. If each run gets a new home, set `history` or `out`."
    elif "spec" in differences:
        text += f"The last good run, {stranger.run_id}, had another spec ({'; '.join(differences['spec'][:4])})."
    elif stranger.spec["data"] != record.spec["data"] and record.spec["date"] is None:
        text += f"The last good run, {stranger.run_id}, read {stranger.spec['data'] or 'a frame'}. "
        text += "For files that change their names, use `{date}` or a glob in `data`."
    else:
        text += f"The last good run, {stranger.run_id}, was for a later date or another source."
    return Details([text], {"baseline": "none"})


def unjudged(gates: Sequence[str], outage: str) -> str:
    return f"{', '.join(gates)} cannot be judged, because this home has no earlier run. {outage}"


def stale(run_id: str) -> str:
    return f"new_data is set, but the source has no row that it did not have for run {run_id}, or for one before it."


def staleness_unknown(run_id: str) -> Details:
    text = f"new_data was not judged: too little is known of the rows of run {run_id} to tell whether any is new."
    return Details([text])


def damaged(run_ids: Sequence[str]) -> Details:
    return Details([f"The record of run {one} is damaged, so this run was not compared with it." for one in run_ids])


def not_published(later: date) -> Details:
    return Details([f"`out` keeps its result for {later}, because this run is for an earlier day."])


def accepted(failures: Sequence[str], reason: str, user: str | None) -> Details:
    return Details([f"Accepted by {user} ({reason}): {failure}" for failure in failures])


def failed_gates(failures: Sequence[str]) -> Details:
    return Details([f"Gate failed: {failure}" for failure in failures])


def uncached(own_code: Sequence[str]) -> Details:
    return Details([f"Fits that use your own code ({', '.join(own_code)}) are not cached unless given a `cache_key`."])


def rerun(found: Rerun, pins: Path | None, arguments: Sequence[str], caveat: str) -> Details:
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
        text += " The environment has changed since. " + f"{caveat} This rebuilds the old one and reruns there:".strip()
        command = f"uv run --no-project --isolated --python {shlex.quote(found.python)} --with-requirements "
        command += shlex.join([str(pins), "neyman", "rerun", *arguments])
    section = Section("Rerun", text, found.moves if found.verdict == "different" else (), listing=command, printed=True)
    return Details(diagnostics={"rerun": found.verdict, "rerun_gap_in_se": found.gap}, sections={"rerun": section})
