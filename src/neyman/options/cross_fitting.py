"""The keys of the methods that cross-fit their nuisances."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from neyman.options import Names
from neyman.options.analysis import AnalysisOptions
from neyman.options.estimators import ByRole, Learner, Learners
from neyman.options.learners import Auto

MOST_FOLDS = 100
Repeats = Annotated[
    Literal["auto"] | Annotated[int, Field(ge=1, le=1000)],
    Field(description="How many times to split; the median estimate is reported."),
]
Pooling = Annotated[
    Literal["pooled", "averaged"], Field(description="Solve one score over all folds, or average the folds' estimates.")
]


def _folds(given: Any) -> Any:
    given = int(given) if isinstance(given, str) and given.isdecimal() else given
    if not isinstance(given, int | float):
        return given
    if not 2 <= given <= MOST_FOLDS or given != int(given):
        raise ValueError(f"Expected a whole number from 2 to {MOST_FOLDS}, or a column, found {given}.")
    return int(given)


class CrossFitOptions(AnalysisOptions):
    learned: ClassVar[tuple[str, ...]] = ("outcome", "treatment")
    """The roles for which the method fits models."""

    learner: ByRole = Field(
        default=Learners(),
        description="A learner's name, `{kind: ..., ...}`, `{class: ..., params: ...}`, or one for each role.",
    )
    folds: Annotated[int | Names, BeforeValidator(_folds)] = Field(
        default=5, description="How many folds, or a column that assigns them, or one column for each repeat."
    )
    repeats: Repeats = "auto"

    @model_validator(mode="after")
    def _folds_agree(self) -> Self:
        if isinstance(self.folds, int):
            return self
        if not self.folds or len(self.cluster) == 2:
            raise ValueError("`folds` must be a number here: two-way clusters need a grid of folds.")
        if self.repeats not in ("auto", len(self.folds)):
            raise ValueError("When `folds` names columns there is one repeat for each. Remove `repeats`.")
        return self

    @property
    def learners(self) -> dict[str, Learner]:
        return dict(self.learner)

    @property
    def averaged(self) -> bool:
        """Whether the folds' own estimates are averaged."""
        return getattr(self, "pooling", "pooled") == "averaged"

    def for_resample(self, seed: int) -> Self:
        """Overlap is judged once, on the data: refusing the resamples with the least would narrow the interval."""
        return self.model_copy(update={"seed": seed, "waive": (*self.waive, "overlap")})

    def spare_learners(self) -> set[str]:
        """One learner for every role leaves none spare."""
        used = [Auto(), *(self.learners[role] for role in self.learned if len(self.learner.model_fields_set) == 3)]
        return {role for role, learner in self.learner if role not in self.learned and learner not in used}


class PropensityOptions(CrossFitOptions):
    """For the methods that divide by a chance."""

    clip: Literal["auto"] | Annotated[float, Field(ge=0, lt=0.5)] = Field(
        default="auto", description="Keep estimated propensities this far from 0 and 1."
    )

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.propensity is not None and not self.shuffles:
            idle["clip"] = "`clip` has no effect with `propensity`: a known chance is never clipped."
        return idle
