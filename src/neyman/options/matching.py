"""The keys of inverse probability weighting and of matching."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from neyman.options import Names
from neyman.options.cross_fitting import PropensityOptions


class WeightingOptions(PropensityOptions):
    estimand: Annotated[Literal["att", "ate"], BeforeValidator(lambda given: str(given).lower())] = Field(
        default="att", description="The average effect on the treated, or on all."
    )
    bias_correction: Literal["auto"] | bool = Field(
        default="auto", description="Correct by the outcome's fit. `auto`: unless the propensity is logistic or known."
    )


class MatchingOptions(WeightingOptions):
    match_on: Literal["propensity", "controls", "mahalanobis"] = Field(
        default="propensity",
        description="Match on the chance of treatment, on the standardized controls, or by their Mahalanobis distance.",
    )
    exact: Names = Field(default=(), description="Controls on which a row and its matches must be equal.")
    replacement: bool = Field(default=True, description="Whether a row may be the match of several others.")
    neighbours: int = Field(
        default=1, ge=1, le=1000, description="Matches for each row. With replacement, ties share the weight."
    )
    caliper: float | None = Field(
        default=None, gt=0, description="Allow no match further than this many standard deviations away."
    )
    tie_tolerance: float = Field(
        default=0.0, ge=0, description="Squared distances within this of the last match's count as ties."
    )
    variance_neighbours: int = Field(
        default=2, ge=0, le=1000, description="Rows of its own arm that give a row's variance. 0 assumes a common one."
    )

    @model_validator(mode="after")
    def _one_arm_seeks(self) -> Self:
        if self.estimand == "ate" and not self.replacement:
            raise ValueError("`replacement: false` cannot give every row of both arms a match. Use `estimand: att`.")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.bias_correction is True:
            idle["variance_neighbours"] = "`variance_neighbours` has no effect with `bias_correction: true`."
        if not self.replacement:
            idle["variance_neighbours"] = "`variance_neighbours` has no effect with `replacement: false`."
            idle["tie_tolerance"] = "`tie_tolerance` has no effect with `replacement: false`: ties fall at random."
        return idle
