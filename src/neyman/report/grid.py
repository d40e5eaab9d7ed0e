"""The findings of a grid's cells as one: a table, a specification curve, and every cell's sections side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from neyman.errors import InputError
from neyman.estimation import Effect, Estimand
from neyman.evidence.regression import Adjustment
from neyman.report.content import Findings, Headline, Section, row, whiskers

ASKED_FOR = ("groups", "projection", "heterogeneity", "sensitivity", "benchmarks", "placebo", "shuffles")
"""The terminal shows these, since a key asks for each. The report has the rest too."""


@dataclass(frozen=True)
class Cell:
    labels: dict[str, str]
    outcome: str
    rows: int
    findings: Findings

    @property
    def title(self) -> str:
        return ", ".join(self.labels.values())

    def name_of(self, effect: str) -> str:
        return f"{effect} [{self.title}]".strip()

    def beside(self, line: dict[str, object]) -> dict[str, object]:
        """A table's row, after the cell's labels."""
        return {f"{key} chosen" if key in line else key: label for key, label in self.labels.items()} | line


def refused(refusal: InputError, rows: int) -> Findings:
    warnings = [f"Refused: {refusal.shareable}"]
    return Findings(warnings, estimand="refused", effects=[Effect("", None)], headlines=[Headline("", rows)])


def together(cells: Sequence[Cell], skipped: Mapping[str, Sequence[str]]) -> Findings:
    """`skipped` has, by key, the methods that do not read it."""
    effects, table, by_outcome = [], [], dict[str, list[Effect]]()
    for cell in cells:
        found = cell.findings
        own = [effect for effect in found.effects if not isinstance(effect.index, Adjustment)]
        for effect in own:
            effects.append(replace(effect, name=cell.name_of(effect.name)))
            name = cell.title if len(own) == 1 else effects[-1].name
            by_outcome.setdefault(cell.outcome, []).append(replace(effect, name=name))
            table.append(cell.beside(row(effect, effect=effect.name, estimand=found.estimand, rows=cell.rows)))
    curves = [
        whiskers(
            sorted(found, key=lambda one: one.estimate or 0.0), "specification, by estimate", f"effect on {outcome}"
        )
        for outcome, found in by_outcome.items()
    ]
    text = "Intervals hold one at a time, and methods with different estimands need not agree."
    keys = dict.fromkeys(
        key for cell in cells for key, part in cell.findings.sections.items() if part.table or part.printed
    )
    notes = [f"`{key}` does not apply to {' or '.join(methods)}." for key, methods in skipped.items()]
    if len(estimands := _once([(cell, cell.findings.estimand) for cell in cells], cells)) > 1:
        notes.append(f"The estimands differ: {'; '.join(estimands)}.")
    sections = {"grid": Section("Specifications", text, table, curves)}
    if notes:
        sections["differences"] = Section("How the cells differ", " ".join(notes), printed=True)
    assumed = [(cell, cell.findings.assumptions) for cell in cells if cell.findings.assumptions]
    subject = cells[0].findings.subject or Estimand.subject
    return Findings(
        _once([(cell, warning) for cell in cells for warning in cell.findings.warnings], cells),
        sections=sections | {key: _merged(key, cells) for key in keys},
        estimand=f"grid of {len(cells)} specifications",
        effects=effects,
        headlines=[replace(one, effect=cell.name_of(one.effect)) for cell in cells for one in cell.findings.headlines],
        assumptions=" ".join(_once(assumed, cells)),
        subject=subject.replace("{outcome}", cells[0].outcome.replace("{", "{{").replace("}", "}}")),
    )


def _merged(key: str, cells: Sequence[Cell]) -> Section:
    """The cells' sections of one key, with their tables stacked. Their pictures are left out."""
    parts = [(cell, cell.findings.sections[key]) for cell in cells if key in cell.findings.sections]
    return Section(
        parts[0][1].title,
        " ".join(_once([(cell, part.text) for cell, part in parts], cells)),
        [cell.beside(line) for cell, part in parts for line in part.table],
        listing="\n\n".join(f"{cell.title}\n{part.listing}" for cell, part in parts if part.listing),
        printed=key in ASKED_FOR and any(part.printed for _, part in parts),
    )


def _once(said: Sequence[tuple[Cell, str]], cells: Sequence[Cell]) -> list[str]:
    """Each distinct text, with the cells that it is about, unless that is all of them."""
    titles: dict[str, list[str]] = {}
    for cell, text in said:
        titles.setdefault(text, []).append(cell.title)
    return [text if len(some) == len(cells) else f"{text} [{'; '.join(some)}]" for text, some in titles.items()]
