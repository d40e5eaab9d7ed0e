"""What a report is made of: sections with their tables and charts, warnings and figures."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from neyman.estimation import Effect

FORMAT = 1
"""Of `result.json`."""
Figures = dict[str, float | int | bool | str]


@dataclass(frozen=True)
class Series:
    """Aggregates to draw, never single rows. `low` and `high` give whiskers, or a band around a line."""

    label: str
    kind: Literal["line", "bars", "points"]
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    series: Sequence[Series]
    reference: float | None = None
    """The height of a dashed line."""
    x_names: Mapping[int, str] = field(default_factory=dict)
    """Labels for some positions, such as dates, in place of their numbers."""


def whiskers(effects: Sequence[Effect], x_label: str, y_label: str = "effect", names: Sequence[str] = ()) -> Chart:
    """Effects by name, with their joint bands if they have them, else their intervals."""
    shown, values, low, high = [], [], [], []
    for name, one in zip(names or [effect.name for effect in effects], effects, strict=True):
        if one.estimate is not None:
            shown.append(f"{name} (no bounded interval)" if one.confidence_set else name)
            values.append(one.estimate)
            low.append(next(end for end in (one.joint_low, one.ci_low, one.estimate) if end is not None))
            high.append(next(end for end in (one.joint_high, one.ci_high, one.estimate) if end is not None))
    return Chart(x_label, y_label, [Series(y_label, "points", shown, values, low, high)], reference=0.0)


def row(effect: Effect, /, **labels: Any) -> dict[str, Any]:
    """An effect as a row of a table, after the columns that say what it is."""
    return labels | {key: getattr(effect, key) for key in ("estimate", "se", "ci_low", "ci_high")}


def rows_by(heading: str, families: Mapping[str, Sequence[Effect]]) -> list[dict[str, Any]]:
    """A row for each effect of each family, with the family's label under `heading`."""
    return [row(one, **{heading: label}, effect=one.name) for label, effects in families.items() for one in effects]


@dataclass(frozen=True)
class Node:
    name: str
    role: str
    x: float
    y: float


@dataclass(frozen=True)
class Diagram:
    """A causal graph, with its nodes on a grid."""

    nodes: Sequence[Node]
    edges: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Section:
    """A part of the report. Its table is also in `result.json`, so it holds no row and no cell."""

    title: str
    text: str = ""
    table: Sequence[dict[str, Any]] = ()
    charts: Sequence[Chart] = ()
    listing: str = ""
    """Text whose layout matters, such as a printed tree."""
    printed: bool = False
    """Whether the terminal's summary shows it too."""
    diagram: Diagram | None = None


@dataclass(frozen=True, eq=False)
class Details:
    """What goes with the effects. Details add up: `findings + details`."""

    warnings: Sequence[str] = ()
    diagnostics: Mapping[str, float | int | bool | str] = field(default_factory=dict)
    sections: Mapping[str, Section] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Per-row output, indexed by position in the source. Each is written as NAME.parquet, and stays local."""
    files: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)
    """Writers of further local files, by file name."""

    def __add__(self, other: "Details") -> Self:
        return replace(
            self,
            warnings=[*self.warnings, *other.warnings],
            diagnostics={**self.diagnostics, **other.diagnostics},
            sections={**self.sections, **other.sections},
            tables={**self.tables, **other.tables},
            files={**self.files, **other.files},
        )


@dataclass(frozen=True)
class Headline:
    """An effect that gates judge: the main one of an outcome, a treatment's arm and a grid's cell."""

    effect: str
    rows: int
    clipped: float | None = None
    """The share of those rows whose propensity was clipped."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings(Details):
    """An estimation, put into words."""

    estimand: str
    effects: Sequence[Effect]
    headlines: Sequence[Headline] = ()
    assumptions: str = ""
    subject: str = ""
    choices: Sequence[str] = ()
    predictor: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    neighbours: Callable[[pd.DataFrame], pd.DataFrame] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """All that is shown of a finished run."""

    run_id: str
    name: str
    method: str
    outcome: str
    n: int
    level: float
    fits: dict[str, int]
    """How many were `computed`, and how many `cached`."""
    findings: Findings
    folder: Path
    """Where `result.json`, `report.html` and the tables are."""
    published: Mapping[str, Any] = field(default_factory=dict)
    """For a run that goes to `out` or `history`: the other `files` with their checksums, and its `provenance`."""

    @property
    def estimand(self) -> str:
        return self.findings.estimand

    @property
    def warnings(self) -> list[str]:
        return list(self.findings.warnings)

    @property
    def diagnostics(self) -> dict[str, float | int | bool | str]:
        return dict(self.findings.diagnostics)

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        content = {
            "format": FORMAT,
            "run_id": self.run_id,
            "name": self.name,
            "method": self.method,
            "estimand": self.estimand,
            "outcome": self.outcome,
            "n": self.n,
            "level": self.level,
            "effects": [effect.to_dict() for effect in self.findings.effects],
            "headlines": [vars(headline) for headline in self.findings.headlines],
            "assumptions": self.findings.assumptions,
            "warnings": self.warnings,
            "fits": self.fits,
            "diagnostics": self.diagnostics,
            "sections": {
                key: {"title": part.title, "text": part.text, "table": part.table}
                for key, part in self.findings.sections.items()
            },
            **self.published,
        }
        text = json.dumps(content, default=lambda value: value.tolist())
        return dict(json.loads(text, parse_constant=lambda _: None))
