"""A chart's geometry, for the SVG template. Named things run down the page, so that their names can be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, floor, isfinite, log10
from typing import Any

from neyman.report.content import Chart

WIDTH, HEIGHT, RIGHT, TOP, BOTTOM = 640, 260, 24, 14, 46
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
LEGEND_ROW, LETTER, LONGEST = 18, 6.6, 40
MOST_NAMES, MOST_DATES = 60, 6
"""Beyond these, only some are written."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def _range(values: list[float]) -> tuple[float, float]:
    finite = [value for value in values if isfinite(value)] or [0.0]
    margin = max(0.05 * (max(finite) - min(finite)), 1e-9 * abs(finite[0])) or 1.0
    return min(finite) - margin, max(finite) + margin


def _ticks(low: float, high: float, *, whole: bool = False) -> list[tuple[float, str]]:
    rough = max((high - low) / 7, whole)
    step = next(size for factor in (1, 2, 5, 10, 20) if (size := factor * 10.0 ** floor(log10(rough))) >= rough)
    values = [count * step for count in range(ceil(low / step), floor(high / step) + 1)]
    grouped = "," if max(-low, high) >= 2_500 else ""  # years have no comma
    return [(value, f"{value:{grouped}.10g}") for value in values]


def _spaced(names: Mapping[int, str]) -> list[tuple[float, str]]:
    """The last label, and those before it that leave room for each other."""
    room, ticks = (max(names) - min(names)) / MOST_DATES, list[tuple[float, str]]()
    for position in sorted(names, reverse=True):
        if not ticks or ticks[-1][0] - position >= room:
            ticks.append((position, names[position]))
    return ticks


def geometry(chart: Chart) -> dict[str, Any]:
    names = {x: None for series in chart.series for x in series.x if isinstance(x, str)}
    places = {name: float(position) for position, name in enumerate(names)}
    positions = [[places[x] if isinstance(x, str) else float(x) for x in series.x] for series in chart.series]
    values = [value for series in chart.series for value in (*series.y, *series.low, *series.high)]
    if any(series.kind == "bars" for series in chart.series):
        values.append(0.0)
    value_range = _range(values + ([] if chart.reference is None else [chart.reference]))
    legend = len(chart.series) > 1
    top = TOP + LEGEND_ROW * ceil(len(chart.series) / 3) if legend else TOP
    if names:
        along = (-0.6, len(names) - 0.4)
        named = [(at, name[: LONGEST - 1] + "…" if len(name) > LONGEST else name) for name, at in places.items()]
        across_ticks, down_ticks = _ticks(*value_range), named[:: ceil(len(names) / MOST_NAMES)]
        bottom = top + max(60, len(down_ticks) * min(36, 14 + 7 * len(chart.series)))
    else:
        every = [x for row in positions for x in row]
        along, bottom = _range(every), top + HEIGHT
        across_ticks, down_ticks = _ticks(*along, whole=all(x % 1 == 0 for x in every)), _ticks(*value_range)
    if chart.x_names:
        across_ticks = _spaced(chart.x_names)
    left = round(30 + LETTER * max((len(label) for _, label in down_ticks), default=0))
    x = Axis(*(value_range if names else along), left, WIDTH - RIGHT)
    y = Axis(*along, top, bottom) if names else Axis(*value_range, bottom, top)

    def at(position: float, value: float) -> str:
        return f"{x(value)},{y(position)}" if names else f"{x(position)},{y(value)}"

    drawn = []
    for number, (series, xs) in enumerate(zip(chart.series, positions, strict=True)):
        slot = 0.75 * (1 if names else abs(xs[1] - xs[0]) if len(xs) > 1 else along[1] - along[0]) / len(chart.series)
        if series.kind == "bars" or (names and series.kind == "points"):  # side by side
            xs = [one + (number - (len(chart.series) - 1) / 2) * slot for one in xs]
        points = [(one, value) for one, value in zip(xs, series.y, strict=True) if isfinite(value)]
        ranges = [row for row in zip(xs, series.low, series.high, strict=False) if isfinite(row[1] + row[2])]
        drawn.append(
            {
                "label": series.label,
                "kind": series.kind,
                "colour": COLOURS[number % len(COLOURS)],
                "points": [(at(one, 0.0), at(one, value)) for one, value in points],
                "ranges": [(at(one, low), at(one, high)) for one, low, high in ranges],
                "width": round(abs((y if names else x)(slot) - (y if names else x)(0)), 1),
                "key": (40 + number % 3 * 200, TOP + number // 3 * LEGEND_ROW),
            }
        )
    return {
        "x_label": chart.y_label if names else chart.x_label,
        "y_label": chart.x_label if names else chart.y_label,
        "series": drawn,
        "legend": legend,
        "box": {"left": left, "right": WIDTH - RIGHT, "top": top, "bottom": bottom},
        "size": (WIDTH, bottom + BOTTOM),
        "x_ticks": [(x(value), label) for value, label in across_ticks],
        "y_ticks": [(y(value), label) for value, label in down_ticks],
        "reference": None if chart.reference is None else [at(end, chart.reference) for end in along],
    }
