"""The keys that decide a result and that methods share. A method's `roles` and `supports` say which it reads."""

from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from neyman.options import Names, Options, listed
from neyman.options.estimators import Learner
from neyman.options.graph import Graph

FEWEST_RESAMPLES = 50
Check = Literal[
    "copied_column", "cut_off", "identifier", "identity", "nested_control", "overlap", "repeated_rows", "small_arm",
    "split", "staggered", "stray_codes",
]  # fmt: skip
Expression = Annotated[str, Field(max_length=10_000)]
Level = Annotated[
    str,
    BeforeValidator(
        lambda value: str(value) if isinstance(value, bool | date) else value, json_schema_input_type=str | float | bool
    ),
]


class Confounding(Options):
    """How strong the omitted confounders might be."""

    cf_y: float = Field(default=0.03, ge=0, lt=1, description="The share of the outcome's residual that they explain.")
    cf_d: float = Field(default=0.03, ge=0, lt=1, description="Their share of the treatment's, or representer's.")
    rho: float = Field(default=1.0, ge=-1, le=1, description="How well the two align. 1 is the worst case.")
    null_effect: float = Field(default=0.0, description="The effect that robustness values are measured against.")


def _confounding(given: Any) -> Any:
    if isinstance(given, bool):
        return {} if given else None
    return given


class AnalysisOptions(Options):
    fits_exactly: ClassVar[bool] = False
    """Whether every control gets a coefficient of its own, from all rows, so that none needs to be learned."""

    outcome: str = Field(description="The outcome's column.")
    treatment: Names = Field(default=(), description="The treatment's column, or several, estimated jointly.")
    controls: Names = Field(
        description="The controls' columns. Globs are allowed, as is an empty list, or `auto` with a `graph`."
    )
    exclude: Names = Field(default=(), description="Columns to leave out of the controls.")
    instruments: Names = Field(default=(), description="The instruments' columns.")
    mediator: str | None = Field(default=None, description="The yes/no column through which the whole effect passes.")
    time: str | None = Field(default=None, description="The period's column, for `did` and for lags.")
    unit: str | None = Field(
        default=None,
        description="The column of what is followed over time. Errors are clustered by it, unless `cluster` is given.",
    )
    define: dict[str, Expression] = Field(
        default={}, max_length=1_000, description="New columns, each an expression such as `ln(wage)` or `lag(sales)`."
    )
    counts: str | None = Field(default=None, description="A column that says how many rows each row stands for.")
    identifiers: Names = Field(default=(), description="Columns that are never controls, and label per-row outputs.")
    numeric: Names = Field(default=(), description="Columns that hold amounts, although they look like codes.")
    categorical: Names = Field(default=(), description="Columns of numbers that are really categories.")
    treated: Level | None = Field(default=None, description="Which of a treatment's two levels is the treated one.")
    baseline: Level | None = Field(default=None, description="The level that the others are compared with.")
    fixed_effects: Names = Field(
        default=(),
        description="Groups to absorb: `firm`, crossed as `region^year`, or with their own slopes as `state[year]`.",
    )
    cluster: Names = Field(
        default=(),
        max_length=2,
        description="One column or two; errors allow for dependence within them. By default `unit`, or a "
        "fixed effect; `none` turns that off.",
    )
    weights: str | None = Field(default=None, description="A column of sampling weights.")
    propensity: float | str | None = Field(
        default=None, description="The known chance of treatment: a number or a column."
    )
    rows: Expression | None = Field(
        default=None, description="A filter, such as `age >= 25 and state in ['CA', 'NY']`."
    )
    missing: Literal["auto", "drop", "indicator", "weight"] = Field(
        default="auto",
        description="Drop incomplete rows (`auto`: up to a tenth of them), mark missing controls, or weight for "
        "missing outcomes.",
    )
    decimal: Literal["auto", ".", ","] = Field(
        default="auto", description="The decimal mark of numbers stored as text."
    )
    dates: Literal["auto", "day_first", "month_first"] = Field(
        default="auto", description="How to read a date such as 01/02/2024."
    )
    small_sample: bool = Field(
        default=True, description="Jackknife errors and t quantiles; false gives the textbook ones."
    )
    level: float = Field(default=0.95, ge=0.5, lt=1, description="The confidence level.")
    seed: int = Field(default=0, ge=0, description="Decides folds, learners and bootstrap draws.")
    waive: Annotated[tuple[Check, ...], BeforeValidator(listed)] = Field(
        default=(), description="Checks that should warn instead of refusing."
    )
    modifiers: Names = Field(
        default=(), description="The columns that the effect may vary with. By default, the controls."
    )
    groups: Names = Field(
        default=(), description="Estimate the effect at each level of these columns, or in each quarter of a number."
    )
    projection: Names = Field(
        default=(), description="Project the effect on these columns. By default on the modifiers, if they are few."
    )
    heterogeneity: bool | None = Field(
        default=None,
        description="Test for heterogeneity, rank rows and learn a policy, on held-out rows. By default, for a causal "
        "forest or if `modifiers` are given.",
    )
    cost: float = Field(
        default=0.0, description="The cost of treating a row, in the outcome's units, for the policy tree."
    )
    resamples: int | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Bootstrap the whole analysis this many times. By default 0, or 4,000 for `cp_selection`.",
    )
    graph: Annotated[Graph | None, WithJsonSchema({"type": ["string", "array", "object", "null"]})] = Field(
        default=None, description="A causal graph, as edges or dagitty's text, to check the analysis against."
    )
    sensitivity: Annotated[
        Confounding | None, BeforeValidator(_confounding, json_schema_input_type=Confounding | bool | None)
    ] = Field(default=None, description="Bound the bias from omitted confounders: `true`, or `{cf_y: ..., cf_d: ...}`.")
    benchmark: Names = Field(
        default=(), description="Controls, each of which is left out in turn to show how strong a confounder can be."
    )
    placebo: Names = Field(
        default=(), description="Outcomes that the treatment cannot have affected. Their effects should be zero."
    )
    shuffles: int = Field(
        default=0, ge=0, le=1000, description="Repeat the analysis this many times with the treatment shuffled."
    )

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        if isinstance(self.propensity, float) and not 0 < self.propensity < 1:
            raise ValueError(f"`propensity` must lie between 0 and 1, found {self.propensity}.")
        if self.resamples and self.resamples < FEWEST_RESAMPLES:
            raise ValueError(f"resamples: Expected 0 or at least {FEWEST_RESAMPLES}, found {self.resamples}.")
        return self

    def columns_in(self, role: str) -> tuple[str, ...]:
        """The names and globs that were given for a role."""
        names: tuple[str, ...] = listed(getattr(self, role, ()))
        return () if role == "cluster" and [name.lower() for name in names] == ["none"] else names

    @property
    def clusters_by_default(self) -> bool:
        """Whether the choice of clusters is left to the data."""
        return not self.cluster

    @property
    def waived(self) -> tuple[Check, ...]:
        return self.waive

    @property
    def confounding(self) -> Confounding | None:
        """What the bounds assume, if any are asked for."""
        return self.sensitivity or (Confounding() if self.benchmark else None)

    @property
    def ranked(self) -> bool:
        """Whether rows are ranked by their predicted effect, and the ranking judged."""
        return bool(self.modifiers) if self.heterogeneity is None else self.heterogeneity

    @property
    def by_row(self) -> bool:
        """Whether any heterogeneity tool is asked for."""
        return self.ranked or bool(self.groups or self.projection)

    @property
    def learners(self) -> dict[str, Learner]:
        """By role."""
        return {}

    @property
    def holds_own_function(self) -> bool:
        """Whether they hold code, other than a learner's, that their JSON cannot stand for."""
        return False

    def idle_keys(self) -> dict[str, str]:
        """The keys that the others leave without effect, each with the refusal for giving it."""
        idle = {}
        if not self.ranked:
            idle["cost"] = "`cost` is for the policy tree, which needs `heterogeneity: true`."
            if self.modifiers:
                idle["modifiers"] = "`modifiers` has no effect with `heterogeneity: false`. For effects, use `groups`."
        return idle

    def spare_learners(self) -> set[str]:
        """The roles that were given a learner of their own, but for which no model is fitted."""
        return set()

    def for_resample(self, seed: int) -> Self:
        """The options of one bootstrap resample, which needs the estimates only."""
        return self.model_copy(update={"seed": seed})
