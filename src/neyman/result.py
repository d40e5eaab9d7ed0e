"""The result that a run returns."""

import pandas as pd

from neyman.errors import InputError
from neyman.report import page, plots, tables
from neyman.report.content import Report


class Result(Report):
    """A finished run."""

    @property
    def effects(self) -> pd.DataFrame:
        """A row per effect, the headline first."""
        return pd.DataFrame([effect.to_dict() for effect in self.findings.effects])

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's fold and out-of-fold predictions."""
        return self.table("predictions")

    @property
    def influence(self) -> pd.DataFrame:
        """Each row's influence values φ, scaled so that the estimate's error is about their mean."""
        return self.table("influence")

    def table(self, name: str) -> pd.DataFrame:
        """A per-row table, or the table of a section of the report."""
        shown = {key: part.table for key, part in self.findings.sections.items() if part.table}
        if name in self.findings.tables:
            return self.findings.tables[name]
        if name in shown:
            return pd.DataFrame(shown[name])
        known = ", ".join([*self.findings.tables, *shown]) or "none"
        raise InputError(f"This {self.method} result has no table '{name}'. It has: {known}.")

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The effect for each new row, with its standard error."""
        if self.findings.predictor is None:
            raise InputError(f"A {self.method} result cannot predict effects. Use `method: causal_forest`.")
        return self.findings.predictor(frame)

    def neighbours(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For each row of `frame`, a column of the weights that a forest gives the data's rows, by their position."""
        if self.findings.neighbours is None:
            raise InputError(f"A {self.method} result has no neighbour weights. Use `method: causal_forest`.")
        return self.findings.neighbours(frame)

    def plot(self, name: str | None = None) -> plots.Plot:
        """The report's pictures: all of them, or those of `effects` or of one section, such as `overlap`."""
        return plots.plot(self, name)

    def to_markdown(self, table: str = "effects") -> str:
        return tables.export(self.to_dict(), table, "markdown")

    def to_latex(self, table: str = "effects") -> str:
        return tables.export(self.to_dict(), table, "latex")

    def to_csv(self, table: str = "effects") -> str:
        return tables.export(self.to_dict(), table, "csv")

    def __repr__(self) -> str:
        from neyman.report.terminal import as_text, summary  # rich is slow to import

        return as_text(summary(self))

    def _repr_html_(self) -> str:
        return page.fragment(self)
