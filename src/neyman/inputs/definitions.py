"""The columns that `define` adds, and what each is computed from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from graphlib import CycleError, TopologicalSorter

from neyman.errors import InputError
from neyman.inputs.expressions.syntax import SHIFTS, Expression


@dataclass(frozen=True)
class Definitions:
    """A name means its defined column, except in its own definition, where it means the source's."""

    expressions: Mapping[str, Expression] = field(default_factory=dict)
    unit: str | None = None
    time: str | None = None
    day: date | None = None
    """What `{date}` stands for."""

    def inputs(self, expression: Expression) -> list[str]:
        panel = [self.unit, self.time] if expression.functions & SHIFTS.keys() else []
        return [*expression.columns.values(), *filter(None, panel)]

    def needed_for(self, names: Iterable[str]) -> tuple[list[str], list[str]]:
        """The source's columns to read, and the columns to define from them, each after its inputs."""
        waiting, stored, graph = list(names), dict[str, None](), dict[str, list[str]]()
        if not self.expressions:
            return list(dict.fromkeys(waiting)), []
        for name in waiting:
            if name not in self.expressions:
                stored[name] = None
            elif name not in graph:
                inputs = self.inputs(self.expressions[name])
                stored |= {name: None} if name in inputs else {}
                graph[name] = [other for other in inputs if other != name and other in self.expressions]
                waiting += inputs
        try:
            return list(stored), list(TopologicalSorter(graph).static_order())
        except CycleError as circle:
            raise InputError(f"define: These are defined by each other: {' → '.join(circle.args[1])}.") from None

    def made_from(self, name: str) -> set[str]:
        """The other columns of the same row that a column is computed from. A lag is of another row."""
        expression = self.expressions.get(name)
        direct = expression.same_row_columns - {name} if expression else set()
        return direct.union(*map(self.made_from, direct))
