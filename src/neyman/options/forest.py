"""The keys of the causal forest."""

from typing import Literal

from pydantic import Field

from neyman.options.cross_fitting import PropensityOptions

Kind = Literal["adaptive", "generalized", "double_sample", "propensity"]


class ForestOptions(PropensityOptions):
    forest: Kind = Field(
        default="adaptive",
        description="The generalized forest with its smoothing tuned out of bag, the same untuned, or one of Wager "
        "and Athey's two kinds.",
    )
    trees: int = Field(default=2000, ge=16, le=100_000, description="The number of trees.")
    min_leaf: int = Field(
        default=5, ge=1, description="The fewest treated rows, and untreated rows, on each side of a split."
    )
    features: int | None = Field(
        default=None, ge=1, description="The columns tried at each split. By default √p + 20 of the p."
    )
    tree_depth: int = Field(
        default=2, ge=0, le=5, description="The depth of the single causal tree in the report; 0 leaves it out."
    )

    @property
    def ranked(self) -> bool:
        return self.heterogeneity is not False

    def idle_keys(self) -> dict[str, str]:
        """The forest itself splits on the modifiers."""
        return {key: why for key, why in super().idle_keys().items() if key != "modifiers"}
