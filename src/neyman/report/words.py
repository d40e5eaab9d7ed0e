"""Numbers, headings and the answer, in words."""

from collections.abc import Sequence
from math import floor, isfinite, log10
from typing import Any

from neyman.errors import counted
from neyman.estimation import Effect
from neyman.report.content import Report

HEADINGS = {
    "se": "std. error",
    "p_value": "p-value",
    "p_adjusted": "adjusted p",
    "r_squared": "R²",
    "rmse": "RMSE",
    "cf_y": "share of outcome",
    "cf_d": "share of treatment",
    "rho": "ρ",
    "cp": "Cp",
    "riesz_loss": "Riesz loss",
}
MOST_ROWS = 200
"""Of a table on a page. `result.json` has them all."""
PAIRS = {"ci_low": ("ci_high", "interval"), "joint_low": ("joint_high", "joint band")}


def number(value: Any, digits: int = 4) -> str:
    """To so many significant digits, with thousands grouped."""
    if isinstance(value, list | tuple):
        return ", ".join(map(number, value))
    if value is None or (isinstance(value, float) and not isfinite(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if value == 0 or not 1e-4 <= abs(value) < 1e13:
        return f"{value:.{digits - 1}g}"
    return f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def short(value: float, digits: int = 3) -> str:
    """To so many significant digits, as 4,460 and not 4.46e+03."""
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def interval(row: dict[str, Any], low: str = "ci_low", high: str = "ci_high") -> str:
    pieces = row.get("confidence_set") if low == "ci_low" else None
    if pieces is None:
        ends = (row.get(low), row.get(high))
        return "–" if ends == (None, None) else " to ".join(map(number, ends))
    spans = [("−∞" if start is None else number(start), "∞" if end is None else number(end)) for start, end in pieces]
    return " or ".join(f"{start} to {end}" for start, end in spans) or "empty"


def grid(table: Sequence[dict[str, Any]], level: float) -> tuple[list[tuple[str, bool]], list[list[str]]]:
    """A table's headings, each with whether its column holds numbers, and its cells as text."""
    hidden = {"confidence_set", *(high for high, _ in PAIRS.values())}
    keys = [key for key in dict.fromkeys(key for row in table for key in row) if key not in hidden]
    if "effect" in keys and keys[0] != "effect" and len({str(row.get("effect")) for row in table}) == 1:
        keys.remove("effect")

    def heading(key: str) -> str:
        return f"{level * 100:g}% {PAIRS[key][1]}" if key in PAIRS else HEADINGS.get(key, key.replace("_", " "))

    def cell(row: dict[str, Any], key: str) -> str:
        if key in PAIRS:
            return interval(row, key, PAIRS[key][0])
        if key.startswith("p_") and isinstance(row.get(key), float) and row[key] < 1e-4:
            return "< 0.0001"
        if key == "df" and isinstance(row.get(key), float):
            return f"{row[key]:,.1f}"
        return number(row.get(key), 2 if key.startswith("p_") else 4)

    headings = [(heading(key), not any(isinstance(row.get(key), str | list) for row in table)) for key in keys]
    return headings, [[cell(row, key) for key in keys] for row in table]


def effects_table(effects: Sequence[Effect] | Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    rows = (effect.to_dict() if isinstance(effect, Effect) else effect for effect in effects)
    return [{"effect" if key == "name" else key: value for key, value in row.items()} for row in rows]


def answer(result: Report) -> str:
    """The headline, in a sentence."""
    if not result.findings.effects:
        return f"{result.estimand[0].upper()}{result.estimand[1:]}."
    effect = result.findings.effects[0]
    in_points = bool(result.diagnostics.get("yes_no_outcome"))
    shown = _times(effect.to_dict(), 100.0 if in_points else 1.0)
    bounds = "no interval" if interval(shown) == "–" else f"{result.level * 100:g}% interval {interval(shown)}"
    bounds = ", ".join([bounds, *allowances(effect)])
    subject = result.findings.subject.format(effect=effect.name, outcome=result.outcome)
    if effect.estimate is None:
        return f"The {subject} has no estimate ({bounds})."
    units = "percentage points" if in_points else result.diagnostics.get("units", "")
    size = f"{number(shown['estimate'])} {units}".strip()
    return f"The {subject} is estimated at {size} ({bounds})."


def allowances(effect: Effect) -> list[str]:
    """What sets this effect's interval apart from the usual one."""
    phrases = []
    if effect.df is not None:
        phrases.append(f"on {effect.df:,.1f} effective degrees of freedom")
    if effect.skew_corrected:
        phrases.append("corrected for a small arm's skewness")
    return phrases


def _times(value: Any, factor: float) -> Any:
    if isinstance(value, dict):
        return {key: _times(item, factor) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_times(item, factor) for item in value]
    return value * factor if isinstance(value, float) else value


def context(result: Report) -> str:
    fits = f"{counted(result.fits['computed'], 'fit')} computed, {result.fits['cached']:,} cached"
    size = f"{result.estimand}, {result.n:,} rows" if result.outcome else f"{result.n:,} replications"
    return f"{result.method}: {size}; {fits}"
