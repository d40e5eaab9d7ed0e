"""The keys of difference-in-differences."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt

from neyman.options import Options, listed
from neyman.options.analysis import Level
from neyman.options.cross_fitting import PropensityOptions

Sizes = Annotated[
    tuple[NonNegativeFloat, ...],
    BeforeValidator(listed, json_schema_input_type=float | list[float]),
    Field(max_length=20),
]


class Violations(Options):
    """How far trends might be from parallel."""

    relative: Sizes = Field(
        default=(0.5, 1.0, 2.0), description="Multiples of the largest change between two periods before treatment."
    )
    smoothness: Sizes | None = Field(
        default=None,
        description="How much the difference in trends may change from one period to the next, in the outcome's units.",
    )


def _violations(given: Any) -> Any:
    if isinstance(given, bool):
        return {} if given else None
    return given


def _spelt(given: Any) -> Any:
    """Dates and periods become text, as they are in a stored spec."""
    if isinstance(given, int | float | str | list | dict):
        return given
    return str(given).removesuffix(" 00:00:00")


class DidOptions(PropensityOptions):
    start: Annotated[float | str | None, BeforeValidator(_spelt)] = Field(
        default=None,
        description="The first treated period, spelt as in `time`, if the treatment only marks the treated group.",
    )
    never: Level | None = Field(
        default=None,
        description="What marks the never treated among first treated periods: a value, or `blank`. By default, 0, "
        "a blank, infinity, −1, 9999, a word such as never, or a far date.",
    )
    compare_with: Literal["auto", "never_treated", "not_yet_treated"] = Field(
        default="auto", description="The comparison group. `auto`: the never treated, if there are any."
    )
    anticipation: int = Field(
        default=0, ge=0, description="How many periods before its treatment a unit may already react."
    )
    window: NonNegativeInt | tuple[NonNegativeInt, NonNegativeInt] | None = Field(
        default=None,
        description="Use only the periods this near to each cohort's first treated one, or `[before, after]`.",
    )
    balanced: bool = Field(
        default=False,
        description="Keep the same cohorts at every event time: those seen throughout the `window`, or without one, "
        "all cohorts at the event times that they share.",
    )
    trend_bounds: Annotated[
        Violations | None, BeforeValidator(_violations, json_schema_input_type=Violations | bool | None)
    ] = Field(
        default=None,
        description="Bound the effect if trends were not parallel: `true`, or `{relative: [...], smoothness: [...]}`.",
    )

    def for_resample(self, seed: int) -> Self:
        return super().for_resample(seed).model_copy(update={"groups": (), "trend_bounds": None})
