"""The conditions that a run must meet before its outputs are published."""

from collections.abc import Iterator, Mapping
from typing import Any

from neyman.options.production import Gates
from neyman.runtime import comparison
from neyman.runtime.comparison import Drift


def failures(gates: Gates, result: Mapping[str, Any], drift: Drift | None) -> Iterator[str]:
    """A figure that a gate needs and the run lacks fails that gate."""
    headline = next(iter(result["effects"]), {"estimate": None, "se": None})
    estimate, se, n, clipped = headline["estimate"], headline["se"], result["n"], comparison.clipped(result)
    if gates.min_rows is not None and n < gates.min_rows:
        yield f"min_rows is {gates.min_rows:,}, but {n:,} rows were used."
    if gates.max_clipped is not None and (clipped is None or clipped > gates.max_clipped):
        found = "this method clips no propensity" if clipped is None else f"{clipped:.3g} of the rows were clipped"
        yield f"max_clipped is {gates.max_clipped:g}, but {found}."
    if gates.max_se is not None and (se is None or se > gates.max_se):
        yield f"max_se is {gates.max_se:g}, but the standard error is {_figure(se)}."
    if (span := gates.estimate_between) and (estimate is None or not span[0] <= estimate <= span[1]):
        yield f"estimate_between is {span[0]:g} to {span[1]:g}, but the estimate is {_figure(estimate)}."
    if gates.no_warnings and result["warnings"]:
        yield f"no_warnings is set, but there are {len(result['warnings'])}."
    if drift is None:
        return
    if gates.max_row_change is not None and abs(drift.rows) > gates.max_row_change:
        yield f"max_row_change is {gates.max_row_change:g}, but the rows changed by {drift.rows:+.1%}."
    if gates.same_schema and drift.schema:
        yield f"same_schema is set, but the columns changed ({'; '.join(drift.schema[:6])})."
    if gates.max_shift is None:
        return
    for move in drift.moves:
        failed = f"max_shift is {gates.max_shift:g}, but the effect of {move['effect']}"
        if (shift := move["shift_in_se"]) is None:
            yield f"{failed} cannot be compared with the last run's."
        elif abs(shift) > gates.max_shift:
            yield f"{failed} moved by {shift:+.2f} standard errors."


def _figure(value: float | None) -> str:
    return "withheld" if value is None else f"{value:.4g}"
