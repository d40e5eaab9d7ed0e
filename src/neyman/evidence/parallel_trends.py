"""Evidence from difference-in-differences."""

from neyman.estimation import Effect, Evidence


class EventStudy(Evidence):
    effects: list[Effect]
    """The overall effect, and then those indexed by event time."""
    base_period: int
    fewest_clusters: int


class PreTrends(Evidence):
    p_values: list[float]
    """Adjusted, for each period before treatment that has one."""


class CohortEffects(Evidence):
    by_cohort: dict[str, Effect]
    by_cell: list[tuple[str, str, int, Effect]]
    """Cohort, period, treated subjects and effect."""


class PanelDesign(Evidence):
    panel: bool
    subjects: int
    periods: int
    cohorts: int
    against_never_treated: bool
    controlled: bool
    weights_vary: bool
    left_out: int
    clipped: int
    without_propensity: list[str]
    without_outcome_fit: bool
    fewest_to_learn: int
