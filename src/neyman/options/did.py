"""The keys of difference-in-differences."""

from datetime import date
from typing import Literal

from pydantic import Field

from neyman.options.cross_fitting import PropensityOptions


class DidOptions(PropensityOptions):
    start: float | date | None = Field(
        default=None, description="The first treated period, if the treatment only marks the treated group."
    )
    compare_with: Literal["auto", "never_treated", "not_yet_treated"] = Field(
        default="auto", description="The comparison group. `auto`: the never treated, if there are any."
    )
    anticipation: int = Field(
        default=0, ge=0, description="How many periods before its treatment a unit may already react."
    )
    window: int | None = Field(
        default=None, ge=0, description="Use only the periods this near to each cohort's first treated one."
    )
