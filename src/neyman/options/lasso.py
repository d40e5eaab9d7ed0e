"""The keys of the methods that select terms."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator

from neyman.errors import suggest
from neyman.options import Names, listed
from neyman.options.analysis import AnalysisOptions
from neyman.options.cross_fitting import Repeats

Interval = Literal["split", "repeated_split", "exact", "residual_bootstrap", "debiased", "naive", "bayes"]
Degree = Annotated[int, Field(ge=1, le=8, description="Offer each control's powers up to this one.")]
Sigma = Annotated[float | None, Field(gt=0, description="The errors' standard deviation, if it is known.")]


def _intervals(given: Any) -> Any:
    names = list(dict.fromkeys(map(str, listed(given))))
    for name in names:
        if name not in get_args(Interval):
            raise ValueError(f"Unknown interval '{name}'. {suggest(name, get_args(Interval))}")
    return names


class LassoOptions(AnalysisOptions):
    keep: Names = Field(default=(), description="Controls that are in every model, unpenalised.")
    degree: Degree = 1
    interactions: bool = Field(default=False, description="Offer the product of each pair of controls.")
    penalty: Literal["plugin", "cv"] | Annotated[float, Field(gt=0)] = Field(
        default="plugin",
        description="The plug-in rule or cross-validation. `post_selection` also takes λ itself, for columns "
        "of unit length.",
    )
    slack: float = Field(
        default=1.1, gt=0, description="The constant c of the plug-in penalty. A lower one selects more."
    )


class SeveralLassosOptions(LassoOptions):
    @field_validator("penalty")
    @classmethod
    def _a_rule(cls, penalty: Any) -> Any:
        if isinstance(penalty, float):
            raise ValueError("This method fits several lassos, so it is plugin or cv. `slack` scales the first.")
        return penalty

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.penalty == "cv":
            idle["slack"] = "`slack` scales the plug-in penalty, so it has no effect with `penalty: cv`."
        return idle


class DoubleSelectionOptions(SeveralLassosOptions):
    partial_out: bool = Field(
        default=False, description="Regress residual on residual, instead of using the union of the controls."
    )
    comparisons: bool = Field(
        default=True, description="Also estimate with every control, with none, and at other penalties."
    )

    def for_resample(self, seed: int) -> Self:
        return self.model_copy(update={"seed": seed, "comparisons": False})


class LassoIvOptions(SeveralLassosOptions):
    select: Literal["both", "controls", "instruments"] = Field(
        default="both", description="What the lasso selects; all of the rest are used."
    )


class PostSelectionOptions(LassoOptions):
    intervals: Annotated[
        tuple[Interval, ...], BeforeValidator(_intervals, json_schema_input_type=Interval | list[Interval])
    ] = Field(default=(), description="The kinds of interval, the headline first. By default, all that suit the data.")
    sigma: Sigma = None
    repeats: Repeats = "auto"

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.intervals and "repeated_split" not in self.intervals:
            idle["repeats"] = "`repeats` has no effect unless `intervals` lists repeated_split."
        return idle


class CpOptions(AnalysisOptions):
    degree: Degree = Field(ge=2)
    at: Annotated[tuple[float, ...], BeforeValidator(listed, json_schema_input_type=float | list[float])] = Field(
        min_length=1, description="The values of the control at which to estimate the curve."
    )
    sigma: Sigma = None
