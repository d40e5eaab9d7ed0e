"""What stands beside the coefficients of an exact regression."""

from dataclasses import dataclass
from typing import Literal

from neyman.estimation import Effect, Evidence, Index


@dataclass(frozen=True)
class Adjustment(Index):
    """The index of a control's coefficient, which is listed after the effects but is not one."""


class Collinear(Evidence):
    names: list[str]


class GoodnessOfFit(Evidence):
    outcome_mean: float
    r_squared: float
    within_r_squared: float | None
    """Of what the fixed effects leave, if there are any."""


class KindOfErrors(Evidence):
    kind: Literal["conventional", "newey_west", "driscoll_kraay"]
    lags: int | None = None
    periods: int = 0


@dataclass(frozen=True)
class JointTest:
    terms: str
    count: int
    statistic: float | None
    """F, unless the clusters are too few for so many terms."""
    p_value: float | None


class JointTests(Evidence):
    tests: list[JointTest]


class EventTerms(Evidence):
    effects: list[Effect]
    window: tuple[int, int]


class Undated(Evidence):
    """Treated units whose start is unknown, and that an event study leaves out."""

    units: int
    rows: int


class FirstStageCoefficients(Evidence):
    by_treatment: dict[str, list[Effect]]


class ManyInstruments(Evidence):
    """Two-stage least squares is biased towards ordinary least squares."""

    instruments: int
    strength: float


class Multiplicative(Evidence):
    """Poisson regression's effects are in logarithms."""

    effects: list[Effect]
    separated: int
    """Rows of zeros that the terms or fixed effects predict perfectly, and that were left out."""
    rows: int
