"""The conditions that a run must meet before its outputs are published. A figure that a gate needs and the run
lacks fails that gate.
"""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from neyman.options.production import Gates
from neyman.runtime import comparison
from neyman.runtime.comparison import Drift

Headlines = Mapping[str, Mapping[str, Any]]


def failures_alone(gates: Gates, result: Mapping[str, Any]) -> Iterator[str]:
    """Of the gates that need no earlier run."""
    headlines = comparison.headlines(result)
    for name, headline in headlines.items():
        estimate, se, of = headline.get("estimate"), headline.get("se"), _of(name, headlines)
        if gates.max_se is not None and (se is None or se > gates.max_se):
            yield f"max_se is {gates.max_se:g}, but the standard error{of} is {_figure(se)}."
        if gates.estimate_between and not _is_within(estimate, *gates.estimate_between):
            yield f"estimate_between is {_span(*gates.estimate_between)}, but the estimate{of} is {_figure(estimate)}."
    for rows, of in _distinct({name: one["rows"] for name, one in headlines.items()}):
        if gates.min_rows is not None and rows < gates.min_rows:
            yield f"min_rows is {gates.min_rows:,}, but {rows:,} rows were used{of}."
    if gates.max_clipped is not None:
        yield from _clipping(gates.max_clipped, headlines)
    if gates.no_warnings and result["warnings"]:
        yield f"no_warnings is set, but there are {len(result['warnings'])}."


def failures_against(
    gates: Gates, result: Mapping[str, Any], last: Mapping[str, Any], drift: Drift, adjustments: Container[str]
) -> Iterator[str]:
    """Of the gates on the results of two runs. `adjustments` are the coefficients of controls, which are no effects."""
    now, was = comparison.headlines(result), comparison.headlines(last)
    changes = {name: one["rows"] / was.get(name, {"rows": last["n"]})["rows"] - 1 for name, one in now.items()}
    for change, of in _distinct(changes):
        if gates.max_row_change is not None and abs(change) > gates.max_row_change:
            yield f"max_row_change is {gates.max_row_change:g}, but the rows{of} changed by {change:+.1%}."
    if gates.same_schema and drift.schema:
        yield f"same_schema is set, but the columns changed ({'; '.join(drift.schema[:6])})."
    for move in drift.moves:
        is_headline = move["effect"] in now or move["effect"] in was
        if gates.same_sign and is_headline:
            yield from _sign(move)
        if gates.max_shift is not None and move["effect"] not in adjustments:
            yield from _shift(gates.max_shift, move, is_headline)


def _clipping(most: float, headlines: Headlines) -> Iterator[str]:
    shares = {name: one["clipped"] for name, one in headlines.items() if one.get("clipped") is not None}
    if not shares:
        yield f"max_clipped is {most:g}, but this method clips no propensity."
    for share, of in _distinct(shares):
        if share > most:
            yield f"max_clipped is {most:g}, but {share:.3g} of the rows were clipped{of}."


def _sign(move: Mapping[str, Any]) -> Iterator[str]:
    before, after = move["before"], move["after"]
    if before is None and after is None:
        return
    if before is None or after is None or (before > 0) != (after > 0):
        yield f"same_sign is set, but the effect of {move['effect']} went from {_figure(before)} to {_figure(after)}."


def _shift(most: float, move: Mapping[str, Any], is_headline: bool) -> Iterator[str]:
    """Lesser effects come and go, as a new period's does."""
    failed, shift = f"max_shift is {most:g}, but the effect of {move['effect']}", move["shift_in_se"]
    if shift is None:
        if is_headline:
            yield f"{failed} cannot be compared with the last run's."
    elif abs(shift) > most:
        yield f"{failed} moved by {shift:+.2f} standard errors."


def _distinct(by_name: Mapping[str, float]) -> list[tuple[float, str]]:
    """Each figure with the words that say whose it is, or just one if all are the same."""
    if len(set(by_name.values())) == 1:
        return [(next(iter(by_name.values())), "")]
    return [(figure, f" for {name}") for name, figure in by_name.items()]


def _of(name: str, headlines: Headlines) -> str:
    return f" of {name}" if len(headlines) > 1 else ""


def _is_within(estimate: float | None, low: float | None, high: float | None) -> bool:
    return estimate is not None and (low is None or low <= estimate) and (high is None or estimate <= high)


def _span(low: float | None, high: float | None) -> str:
    if low is None:
        return f"up to {high:g}"
    return f"{low:g} or more" if high is None else f"{low:g} to {high:g}"


def _figure(value: float | None) -> str:
    return "missing" if value is None else f"{value:.4g}"
