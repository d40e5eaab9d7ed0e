"""Evidence on what a lasso or Cp selected."""

from typing import Any, Literal

from neyman.estimation import Effect, Evidence
from neyman.options.lasso import Interval

Obstacle = Literal["unequal_errors", "tuned_penalty", "more_terms_than_rows", "too_many_terms", "slow"]
"""Why a kind of interval is not given."""
NoiseSource = Literal["given", "full", "lasso"]
MOST_BAYES_TERMS = 2_000


class Selected(Evidence):
    by_step: dict[str, list[str]]
    kept: list[str]
    candidates: int
    units: int


class SelectionComparisons(Evidence):
    by_estimator: dict[str, list[Effect]]
    with_every_control: bool
    by_penalty: dict[float, tuple[int, list[Effect]]]
    """For each multiple of the penalty, how many controls it selects, and the effects."""


class SelectedModel(Evidence):
    terms: list[dict[str, Any]]
    """Each one's lasso and least-squares coefficients and, with exact intervals, the range that selection allows."""
    candidates: int
    sigma: float
    sigma_source: NoiseSource
    penalty: float | None
    exact: bool


class CoefficientIntervals(Evidence):
    by_kind: dict[Interval, list[Effect]]
    """The headline first."""
    left_out: dict[Interval, Obstacle]
    identical_errors: bool
    """Whether the headline assumes independent errors with one variance."""


class CpPath(Evidence):
    control: str
    cp: list[float]
    degree: int
    sigma: float
    outside: int
    """How many of the points asked for lie outside the control's range."""
