"""Evidence from difference-in-differences."""

from collections.abc import Sequence
from typing import NamedTuple

from neyman.estimation import Effect, Evidence


class EventStudy(Evidence):
    effects: list[Effect]
    """The overall effect, and then one for each of the `times`."""
    times: list[float]
    base_times: list[float]
    """Those of the cohorts' base periods, which differ if the periods are uneven."""
    step: str
    """The unit of time, if it is the calendar's."""
    switches_back: bool
    fewest_clusters: int


class PreTrends(Evidence):
    p_values: list[float]
    """Adjusted, for each period before treatment that has one."""


class CohortEffects(Evidence):
    by_cohort: list[Effect]
    by_period: list[Effect]
    by_cell: list[tuple[str, str, int, Effect]]
    """Cohort, period, treated subjects and effect."""


class SubgroupEffects(Evidence):
    effects: list[Effect]
    treated: list[int]
    against_all: list[str]
    """The groups that have no comparison units of their own."""
    unadjusted: list[str]
    """Those with too few comparison units, in some cell, to learn the outcome from the controls."""


class Bound(NamedTuple):
    size: float
    """Of the violation that is allowed."""
    ends: tuple[float, float] | None
    """None if the estimated earlier trends are already outside the restriction."""
    interval: tuple[float, float]


class TrendBounds(Evidence):
    slopes: int = 0
    """How many changes between earlier periods they rest on. With none, there are no bounds."""
    largest_slope: float = 0.0
    largest_change: float | None = None
    relative: Sequence[Bound] = ()
    smoothness: Sequence[Bound] = ()
    relative_breakdown: float | None = None
    smoothness_breakdown: float | None = None


class PanelDesign(Evidence):
    panel: bool
    subjects: int
    groups: int
    """Of cross-sections, the units that are followed over time."""
    periods: int
    cohorts: int
    against_never_treated: bool
    switches_back: bool
    controlled: bool
    weights_vary: bool
    left_out: int
    clipped: int
    without_propensity: list[str]
    without_outcome_fit: bool
    fewest_to_learn: int
