"""A result in the terminal. Everything is `Text`, so that no name is read as markup."""

import io
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from neyman.report import words
from neyman.report.content import Report


def summary(result: Report) -> Group:
    return Group(*_parts(result))


def show(content: RenderableType) -> None:
    if sys.stdout.isatty():
        Console().print(content)
    else:
        print(as_text(content))


def as_text(content: RenderableType) -> str:
    """Prose is not wrapped, so that logs can be searched and commands copied."""
    console = Console(file=(text := io.StringIO()), width=10_000, force_jupyter=False, color_system=None)
    console.print(content)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def table(rows: Sequence[dict[str, Any]], level: float = 0.95) -> Table:
    headings, cells = words.grid(rows, level)
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, numeric in headings:
        drawn.add_column(_text(heading), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        drawn.add_row(*map(_text, row))
    return drawn


def _parts(result: Report) -> Iterator[RenderableType]:
    yield _text(words.answer(result), "bold")
    yield _text(words.context(result), "dim")
    if result.findings.effects:
        yield from ("", table(words.effects_table(result.findings.effects), result.level))
    for section in result.findings.sections.values():
        if section.printed:
            yield from ("", Text.assemble(_text(f"{section.title}. ", "bold"), _text(section.text)))
            if section.table:
                yield table(section.table, result.level)
            if section.listing:
                yield _text(section.listing)
    for warning in result.warnings:
        yield from ("", _text(f"Warning: {warning}", "yellow"))


def _text(content: str, style: str = "") -> Text:
    return Text(content.replace("\x1b", "?"), style)
