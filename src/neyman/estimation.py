"""What a method returns: effects, and the evidence that stands beside them. It holds numbers and labels only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Index:
    """Which estimate this is: its name in tables, and its place on whichever axes its family runs along."""

    name: str
    outcome: str | None = None
    arm: str | None = None
    group: str | None = None
    quantile: float | None = None
    dose: float | None = None
    event_time: int | None = None


def named(*names: str) -> tuple[Index, ...]:
    """The index of estimates that only their names tell apart."""
    return tuple(map(Index, names))


@dataclass(frozen=True)
class Effect:
    """An estimate. Its se, interval and p-value are None where they are withheld or do not exist."""

    name: str
    estimate: float | None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    joint_low: float | None = None
    joint_high: float | None = None
    p_adjusted: float | None = None
    """With the joint band, for one of a family of effects."""
    df: float | None = None
    """The interval's degrees of freedom, where few clusters or rows carry the effect."""
    skew_corrected: bool | None = None
    """True if the interval allows for a small arm's rare or skewed outcome, and so is not symmetric."""
    confidence_set: list[tuple[float | None, float | None]] | None = None
    """For a set that is empty, in pieces or unbounded, with None for an open end."""
    index: Index | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        always = ("estimate", "se", "ci_low", "ci_high", "p_value")
        figures = vars(self) | {"index": None}
        return {key: value for key, value in figures.items() if value is not None or key in always}


@dataclass(frozen=True)
class Estimand:
    """What the effects are, and what they assume. Those of the built-in methods are in `report/estimands.py`."""

    name: str
    assumptions: str = ""
    subject: str = "effect of {effect} on {outcome}"
    """How the answer's sentence names the headline."""


@dataclass_transform(frozen_default=True, eq_default=False)
class Evidence:
    """A finding beside the effects. Each subclass is a frozen dataclass that `report/sections/` puts into words."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, eq=False)


Kind = TypeVar("Kind", bound=Evidence)


@dataclass(frozen=True, eq=False)
class Estimation:
    estimand: Estimand
    effects: Sequence[Effect]
    """The headline first."""
    evidence: Sequence[Evidence] = ()
    """In the order in which the report gives it."""
    choices: Sequence[str] = ()
    """The models or terms that were selected, for the bootstrap to count."""
    predictor: "Callable[[pd.DataFrame], pd.DataFrame] | None" = None
    """From new rows to their effects: `cate` and `se`, at least."""
    neighbours: "Callable[[pd.DataFrame], pd.DataFrame] | None" = None

    def adding(self, *evidence: Evidence) -> Self:
        return replace(self, evidence=[*self.evidence, *evidence])

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [found for found in self.evidence if isinstance(found, kind)]
