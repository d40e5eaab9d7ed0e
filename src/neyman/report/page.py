"""A result as HTML. The page is one file that loads nothing, and everything in it is escaped."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from neyman.estimation import Effect
from neyman.evidence.regression import Adjustment
from neyman.report import diagram, words
from neyman.report.chart import geometry
from neyman.report.content import Chart, Diagram, Report, Section, whiskers


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("neyman.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"words": words, "svg": svg, "overview": overview, "sections": sections}
    return templates


def page(result: Report, record: dict[str, Any]) -> str:
    keys = record["spec"].items()
    spec = "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)[:5_000]}" for key, value in keys)
    when = f"{datetime.fromtimestamp(record['started'], UTC):%Y-%m-%d %H:%M} UTC"
    return _templates().get_template("page.html").render(result=result, record=record, spec=spec, when=when)


def fragment(result: Report) -> str:
    """For a notebook: what the terminal shows."""
    return _templates().get_template("findings.html").render(result=result, brief=True)


def sections(result: Report) -> list[Section]:
    """What was found comes before how well the learners did."""
    found = result.findings.sections
    return [found[key] for key in sorted(found, key=lambda key: key in ("learners", "candidates", "splits", "columns"))]


def overview(result: Report) -> Chart:
    """The effects, with the simpler estimates that stand beside a lone one."""
    effects = [one for one in result.findings.effects[: words.MOST_ROWS] if not isinstance(one.index, Adjustment)]
    beside = result.findings.sections.get("comparisons")
    if len(effects) == 1 and beside:
        keys = ("estimate", "se", "ci_low", "ci_high")
        others = (
            Effect(row["estimator"], *(row.get(key) for key in keys)) for row in beside.table if "estimator" in row
        )
        effects = [replace(effects[0], name=result.method), *others]
    return whiskers(effects, "", f"effect on {result.outcome}")


def svg(chart: Chart | Diagram) -> str:
    if isinstance(chart, Diagram):
        return _templates().get_template("diagram.svg").render(diagram.geometry(chart))
    return _templates().get_template("chart.svg").render(geometry(chart))
