"""The keys of the exact regressions."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from neyman.options import Names
from neyman.options.analysis import AnalysisOptions, Check

SERIAL = ("newey_west", "driscoll_kraay")


def _pair(given: object) -> object:
    """As a flag gives it: -4,5."""
    return given.strip("[] ").split(",") if isinstance(given, str) else given


class RegressionOptions(AnalysisOptions):
    fits_exactly: ClassVar[bool] = True

    controls: Names = Field(default=(), description=AnalysisOptions.model_fields["controls"].description)
    errors: Literal["auto", "conventional", "newey_west", "driscoll_kraay"] = Field(
        default="auto",
        description="`conventional` gives the robust or clustered errors of Stata and fixest. The last two allow for "
        "serial correlation over `time`. `auto` takes Newey-West's for a single series.",
    )
    lags: int | None = Field(
        default=None, ge=0, description="How many periods Newey-West or Driscoll-Kraay errors reach over."
    )
    test: Names = Field(default=(), description="Columns or globs whose coefficients are tested to be all zero.")

    @model_validator(mode="after")
    def _errors_have_their_columns(self) -> Self:
        if self.errors in SERIAL and not self.time:
            raise ValueError(f"`errors: {self.errors}` needs `time`.")
        if self.errors in SERIAL and (self.columns_in("cluster") or self.resamples):
            raise ValueError(f"`errors: {self.errors}` takes the place of `cluster` and `resamples`. Give only one.")
        return self

    @property
    def clusters_by_default(self) -> bool:
        return not self.cluster and self.errors not in SERIAL

    @property
    def waived(self) -> tuple[Check, ...]:
        """A regression is asked for by name, and has an answer without overlap."""
        return (*self.waive, "cut_off", "small_arm")

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.errors not in SERIAL:
            idle["lags"] = "`lags` needs `errors: newey_west` or `errors: driscoll_kraay`."
        return idle


class TermOptions(RegressionOptions):
    interact: Names = Field(
        default=(), description="Add the treatment's product with each of these columns, and the column as a control."
    )
    event_window: Annotated[tuple[int, int] | None, BeforeValidator(_pair)] = Field(
        default=None,
        description="Such as `[-4, 5]`: a term for each period since a unit was first treated, against period −1. "
        "Earlier and later periods join the ends. It needs `unit` and `time`.",
    )

    @model_validator(mode="after")
    def _window_is_usable(self) -> Self:
        if self.event_window:
            first, last = self.event_window
            if not (self.unit and self.time):
                raise ValueError("`event_window` needs `unit` and `time`.")
            if not -200 <= first <= -1 < last <= 200:
                raise ValueError("event_window: It must start from −200 to −1 and end from 0 to 200, as [-4, 5] does.")
            if self.interact:
                raise ValueError("Give `event_window` or `interact`, not both.")
        return self

    def columns_in(self, role: str) -> tuple[str, ...]:
        return self.interact if role == "modifiers" else super().columns_in(role)


class InstrumentOptions(RegressionOptions):
    estimator: Literal["two_stage", "liml", "jackknife"] = Field(
        default="two_stage",
        description="With many instruments, `liml` and `jackknife` avoid the bias of two-stage least squares.",
    )


class PoissonOptions(TermOptions):
    exposure: str | None = Field(
        default=None, description="A column that the outcome's mean is proportional to, such as a population."
    )
