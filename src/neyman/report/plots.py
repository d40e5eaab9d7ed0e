"""The report's pictures on their own."""

from dataclasses import dataclass
from pathlib import Path

from neyman.errors import InputError, counted, suggest
from neyman.report.content import Chart, Diagram, Report
from neyman.report.page import overview, svg


@dataclass(frozen=True, repr=False)
class Plot:
    """One or more SVG pictures. A notebook shows them."""

    pictures: list[str]

    def save(self, path: str | Path) -> list[Path]:
        """Write `NAME.svg`, and `NAME-2.svg` and so on for further pictures."""
        if (first := Path(path)).suffix.lower() != ".svg":
            raise InputError(f"A plot is saved as SVG, so its name must end in .svg, not '{first.name}'.")
        paths = [first, *(first.with_stem(f"{first.stem}-{number + 1}") for number in range(1, len(self.pictures)))]
        for target, picture in zip(paths, self.pictures, strict=True):
            target.write_text(picture, encoding="utf-8")
        return paths

    def __repr__(self) -> str:
        return f"<{counted(len(self.pictures), 'SVG picture')}; write with .save('name.svg')>"

    def _repr_html_(self) -> str:
        return "".join(f'<div style="max-width: 640px">{picture}</div>' for picture in self.pictures)


def plot(result: Report, name: str | None) -> Plot:
    drawn: dict[str, list[Chart | Diagram]] = {"effects": [overview(result)] if result.findings.effects else []}
    for key, section in result.findings.sections.items():
        drawn[key] = [*([section.diagram] if section.diagram else []), *section.charts]
    drawn = {key: charts for key, charts in drawn.items() if charts}
    if name is not None and name not in drawn:
        raise InputError(f"This result has no picture '{name}'. {suggest(name, drawn, most=40)}")
    return Plot([svg(chart) for key, charts in drawn.items() if name in (None, key) for chart in charts])
