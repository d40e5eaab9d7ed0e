"""What fixed effects imply for a sample's rows, controls and errors."""

from neyman.estimation import Effect, Evidence


class AbsorbedControls(Evidence):
    """Controls that are fixed effects in another form."""

    names: list[str]


class BalancedBlocks(Evidence):
    """A control that marks small blocks with the same share treated. It gives the clusters, and is no control."""

    name: str


class UnlearnableGroups(Evidence):
    """Controls that are fixed effects in another form, in a method that cannot absorb them."""

    name: str
    within_clusters: bool


class Singletons(Evidence):
    rows: int


class DefaultClusters(Evidence):
    name: str | None
    """None where the fixed effects are periods, or a few large groups."""


class Staggered(Evidence):
    """Under unit and period effects, one slope is a weighted sum of the treated rows' effects."""

    negative_rows: int
    treated_rows: int
    negative_weight: float
    """The sum of the weights below zero. All of them sum to 1."""
    notable: bool
    risky: bool


class BesideStaggered(Evidence):
    """The estimate of `did`, without controls."""

    effect: Effect
    slope: Effect
