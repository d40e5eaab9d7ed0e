"""Evidence on weighting for missing outcomes."""

from neyman.estimation import Effect, Evidence


class MissingOutcomes(Evidence):
    outcome: str
    missing: int
    rows: int
    least_chance: float
    """Of a known outcome, over all rows."""
    yes_no: bool
    """Whether the known outcomes are all 0 or 1."""


class KnownOutcomes(Evidence):
    """The same analysis on the rows with an outcome."""

    rows: int
    effects: list[Effect]
