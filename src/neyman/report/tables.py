"""A result's tables as Markdown, LaTeX and CSV. In each, a name stays text."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, Literal

from neyman.errors import InputError, suggest
from neyman.report import words
from neyman.report.content import Report

Format = Literal["markdown", "latex", "csv"]
Table = Sequence[dict[str, Any]]
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
    "–": "--",
    "−": "$-$",
    "∞": r"$\infty$",
    "²": "$^2$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "×": r"$\times$",
}


def export(result: dict[str, Any], name: str, kind: Format) -> str:
    """`effects`, or a section's table, from the content of `result.json`."""
    tables = {key: section["table"] for key, section in result["sections"].items()}
    tables = {key: rows for key, rows in {"effects": words.effects_table(result["effects"]), **tables}.items() if rows}
    if name not in tables:
        raise InputError(f"This result has no table '{name}'. {suggest(name, tables, most=40)}")
    if kind == "csv":
        return _csv(tables[name])
    return (markdown if kind == "markdown" else _latex)(tables[name], result["level"])


def summary(result: Report) -> str:
    """For Prefect's interface."""
    rows = words.effects_table(result.findings.effects) or next(iter(result.findings.sections.values())).table
    parts = [
        f"**{markdown_text(words.answer(result))}**",
        markdown_text(words.context(result)),
        markdown(rows[: words.MOST_ROWS], result.level),
    ]
    return "\n\n".join(
        [*parts, *(f"Warning: {markdown_text(warning)}" for warning in result.warnings), f"Run {result.run_id}"]
    )


def markdown(rows: Table, level: float) -> str:
    headings, cells = words.grid(rows, level)
    titles, *body = ([markdown_text(cell) for cell in line] for line in ([title for title, _ in headings], *cells))
    rule = ["---:" if numeric else "---" for _, numeric in headings]
    return "".join(f"| {' | '.join(line)} |\n" for line in (titles, rule, *body))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", " ".join(text.split()))


def _latex(rows: Table, level: float) -> str:
    """For the booktabs package."""
    headings, cells = words.grid(rows, level)
    escapes = str.maketrans(_LATEX)
    titles, *body = (
        " & ".join(cell.translate(escapes) for cell in line) + r" \\"
        for line in ([title for title, _ in headings], *cells)
    )
    columns = "".join("r" if numeric else "l" for _, numeric in headings)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", titles, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, "\\end{tabular}\n"])


def _csv(rows: Table) -> str:
    """Numbers in full. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines: list[list[Any]] = [keys, *([row.get(key) for key in keys] for row in rows)]
    guarded = (
        [f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell for cell in line]
        for line in lines
    )
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(guarded)
    return text.getvalue()
