"""Evidence on the nuisances' fits, and on the overlap that they reveal."""

from collections.abc import Sequence
from typing import Any, Literal

from neyman.estimation import Effect, Evidence


class Learners(Evidence):
    losses: list[dict[str, Any]]
    """For each nuisance and learner: its weight in the stack, and its held-out RMSE and R²."""
    folds: int | None = None
    repeats: int = 1


class CandidatesAlone(Evidence):
    by_learner: dict[str, Effect]


class Splits(Evidence):
    effects: list[Effect]
    spread: float


class ResidualBins(Evidence):
    treatment: str
    outcome: str
    of_treatment: list[float]
    of_outcome: list[float]


class Arms(Evidence):
    treated: list[Effect]
    untreated: list[Effect]
    risk_ratios: list[Effect]


class Propensities(Evidence):
    """The share of each arm in equal bins of the chance of treatment."""

    treatment: str
    centres: list[float]
    untreated: list[float]
    treated: list[float]


class Overlap(Evidence):
    rows: int
    clipped: int
    trimmed: int
    least_chance: float
    propensities: list[Propensities]
    by_threshold: dict[float, list[Effect]]
    overlap_weighted: list[Effect]


class WithoutCounterparts(Evidence):
    """Rows that were left out of a population that is limited to the arms' overlap."""

    rows: int
    controls: list[str]


class Balance(Evidence):
    gaps: dict[str, Sequence[float]]
    """Each control's standardized difference, before and after the adjustment."""
    adjustment: Literal["weighting", "matching", "representer"]
    warn_above: float = float("inf")


class Estimators(Evidence):
    """Of matching and weighting, the headline first."""

    by_estimator: dict[str, Effect]
    rows: int
    clipped: int


class Matches(Evidence):
    seeking: int
    unmatched: int
    pairs: int
    distinct: int


class Extrapolation(Evidence):
    share: float
    """Of the rows, for which a functional needs the outcome's mean beyond the data."""


class Representations(Evidence):
    plug_in: float
    weighting: float
    debiased: Effect
    own_function: bool


class Representer(Evidence):
    losses: dict[str, float]
    weights: dict[str, float]
    large: bool
