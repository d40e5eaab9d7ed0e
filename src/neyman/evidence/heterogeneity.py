"""Evidence on how an effect varies between rows."""

from dataclasses import dataclass

from neyman.estimation import Effect, Evidence
from neyman.evidence.general import Withheld
from neyman.sample import Mask


@dataclass(frozen=True, eq=False)
class Branch:
    """A node of a small tree."""

    conditions: tuple[str, ...]
    rows: Mask
    children: tuple["Branch", ...]

    @property
    def name(self) -> str:
        return " and ".join(self.conditions) or "all rows"

    def leaves(self) -> list["Branch"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class GroupEffects(Evidence):
    effects: list[Effect]
    rows: list[int]


class Projection(Evidence):
    slopes: list[Effect]
    left_out: list[str]
    asked: bool


class HeterogeneityTest(Evidence):
    p_value: float
    slopes: list[Effect]
    dealings: int = 1
    """Of the rows into folds, over which the p-value is combined. The slopes are the first's."""


class Untested(Evidence):
    withheld: Withheld | None = None
    fewest_units: int = 0


class SortedGroups(Evidence):
    fifths: list[Effect]
    top_less_bottom: Effect


class RankWeighted(Evidence):
    areas: list[Effect]
    curve: list[Effect]
    """Indexed by quantile: the effect in each top share, less the average."""


class Policy(Evidence):
    root: Branch
    treats: dict[str, bool]
    """For each leaf, by name."""
    share_treated: float
    gains: list[Effect]


class CausalTree(Evidence):
    root: Branch
    effects: list[Effect]


class RowEffects(Evidence):
    trees: int
    spread: float
    typical_se: float
    above_zero: float
    below_zero: float
    histogram: tuple[list[float], list[float]]
    rows: int
    unsupported: int
    clusters: list[str]
    units: int


class Importance(Evidence):
    by_column: dict[str, float]
    """The largest first."""
