"""What differs between two runs: spec, data, code, and estimates."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from neyman.options.production import RunOptions
from neyman.runtime.migrations import current_spec, spec_to_repeat
from neyman.runtime.record import Record, flat

INCIDENTAL = RunOptions.model_fields.keys() - {"grid", "sheet", "query"}
"""Keys that change no number."""
TOLERANCE = 1e-4
"""In standard errors: what another processor's rounding may do."""
PLATFORM = ("platform", "processor")
NUMBERS = ("estimate", "se", "ci_low", "ci_high", "joint_low", "joint_high")


@dataclass(frozen=True)
class Drift:
    """From the last good run to this one."""

    run_id: str
    schema: list[str]
    causes: dict[str, list[str]]
    moves: list[dict[str, Any]]
    clipped: tuple[float | None, float | None]
    """The share of rows with a clipped propensity, then and now."""


@dataclass(frozen=True)
class Arrivals:
    """How the files of a folder, glob or Delta table have changed."""

    arrived: list[str]
    left: list[str]
    rewritten: list[str]


@dataclass(frozen=True)
class Rerun:
    run_id: str
    python: str
    verdict: Literal["identical", "equal", "different"]
    gap: float
    causes: dict[str, list[str]]
    moves: list[dict[str, Any]]


def drift(last: Record, record: Record, result: Mapping[str, Any]) -> Drift:
    """`result` has the new run's `effects`, `diagnostics` and `n`."""
    was = last.result or {}
    shares, shifts = (clipped(was), clipped(result)), moves(last.effects, result["effects"])
    return Drift(last.run_id, schema_changes(last, record), causes(last, record), shifts, shares)


def rerun(original: Record, record: Record, after: list[dict[str, Any]]) -> Rerun:
    before = original.effects
    gap, found = distance(before, after), causes(original, record)
    python = ".".join(original.versions["python"].split(".")[:2])
    same: Literal["identical", "equal"] = "identical" if before == after else "equal"
    verdict = "different" if gap > TOLERANCE or "data" in found else same
    return Rerun(original.run_id, python, verdict, gap, found, moves(before, after))


def headlines(result: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each headline's figures and `rows`, by name. A result of release 0.1.0 marks none, so its first effect is it."""
    effects = {effect["name"]: effect for effect in result["effects"]}
    marked = result.get("headlines") or [{"effect": name, "rows": result["n"]} for name in list(effects)[:1]]
    return {one["effect"]: effects.get(one["effect"], {}) | one for one in marked}


def clipped(result: Mapping[str, Any]) -> float | None:
    count = result["diagnostics"].get("rows_clipped")
    return None if count is None else float(count / result["n"])


def changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """A phrase for each key whose value differs."""
    keys = (key for key in {**before, **after} if before.get(key) != after.get(key))
    return [f"{key}: {before.get(key, 'absent')} → {after.get(key, 'absent')}" for key in keys]


def causes(first: Record, second: Record) -> dict[str, list[str]]:
    """The differences that could move an estimate, by kind."""
    repeated = first.model_copy(update={"spec": spec_to_repeat(first)}) if second.rerun_of else first
    was, now = (flat(_without(current_spec(record), INCIDENTAL)) for record in (repeated, second))
    unshared = was.keys() ^ now.keys() if second.rerun_of else set()
    found = {
        "spec": changed(_without(was, unshared), _without(now, unshared)),
        "data": list(_data(first, second)),
        "code": ["Neyman's source differs"] if first.code != second.code else [],
        "versions": changed(_without(first.versions, PLATFORM), _without(second.versions, PLATFORM)),
        "platform": changed(*({key: record.versions.get(key) for key in PLATFORM} for record in (first, second))),
    }
    return {kind: phrases for kind, phrases in found.items() if phrases}


def _without(values: Mapping[str, Any], keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def schema_changes(first: Record, second: Record) -> list[str]:
    return changed(first.data.all_types, second.data.all_types) if first.data and second.data else []


def _data(first: Record, second: Record) -> Iterator[str]:
    if not (first.data and second.data) or first.data.fingerprint == second.data.fingerprint:
        return
    yield from schema_changes(first, second)
    if first.data.rows != second.data.rows:
        yield f"rows: {first.data.rows:,} → {second.data.rows:,}"
    elif names := [name for name, value in first.data.columns.items() if second.data.columns.get(name, value) != value]:
        yield f"values differ in {', '.join(names[:10])}" + (f" and {len(names) - 10} more" if len(names) > 10 else "")
    else:
        yield "the fingerprint differs"


def moves(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each effect of either run, both estimates, and the move in the first run's standard errors."""
    first, second = ({effect["name"]: effect for effect in effects} for effects in (before, after))
    table = []
    for name in {**first, **second}:
        was, now = first.get(name, {}).get("estimate"), second.get(name, {}).get("estimate")
        se = first.get(name, {}).get("se")
        shift = (now - was) / se if se and was is not None and now is not None else None
        table.append({"effect": name, "before": was, "after": now, "shift_in_se": shift})
    return table


def distance(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> float:
    """The largest difference in any estimate, error or interval's end, in standard errors."""
    if [effect["name"] for effect in before] != [effect["name"] for effect in after]:
        return float("inf")
    largest = 0.0
    for was, now in zip(before, after, strict=True):
        old, new = (
            [*map(one.get, NUMBERS), *(end for piece in one.get("confidence_set") or () for end in piece)]
            for one in (was, now)
        )
        if [value is None for value in old] != [value is None for value in new]:
            return float("inf")
        scale = was.get("se") or abs(was.get("estimate") or 0) or 1.0
        largest = max([largest, *(abs(a - b) / scale for a, b in zip(old, new, strict=True) if a is not None)])
    return largest
