"""A method as one declared value. Its keys, flags, flow, checks and tests all follow from the declaration."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import filterfalse
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic.fields import FieldInfo

from neyman.errors import InputError
from neyman.estimation import Estimation, Evidence
from neyman.options.analysis import AnalysisOptions
from neyman.options.production import RunOptions
from neyman.sample import Column, Sample, as_tuple

Own = TypeVar("Own", bound=AnalysisOptions)


class Feature(Enum):
    """What a method may support, with the keys that ask for it."""

    CLUSTERS = ("cluster",)
    WEIGHTS = ("weights",)
    FIXED_EFFECTS = ("fixed_effects",)
    KNOWN_PROPENSITY = ("propensity",)
    GROUPS = ("modifiers", "groups", "projection", "heterogeneity", "cost")
    NAMED_GROUPS = ("groups",)
    SENSITIVITY = ("sensitivity", "benchmark")
    RESAMPLES = ("resamples",)
    GRAPH = ("graph",)
    PLACEBOS = ("placebo",)
    SHUFFLES = ("shuffles",)
    SAVED_MODEL = ("register_as",)


FEATURE_OF_KEY = {key: feature for feature in Feature for key in feature.value}
USUAL = frozenset({Feature.CLUSTERS, Feature.WEIGHTS, Feature.RESAMPLES, Feature.GRAPH, Feature.PLACEBOS})
"""What nearly every method supports."""
NO_ABSORPTION = "It cannot absorb fixed effects. Use `method: plr`, or give large groups as a categorical control."


@dataclass(frozen=True)
class Takes:
    """The columns that a role accepts."""

    description: str
    several: bool = True
    accepts: Callable[[Column], bool] = lambda _: True

    def problem(self, columns: tuple[Column, ...]) -> str:
        if not self.several and len(columns) != 1:
            return f"there are {len(columns)}"
        if (column := next(filterfalse(self.accepts, columns), None)) is None:
            return ""
        if column.has_gaps:
            return f"'{column.name}' has missing values"
        count = len(column.levels) or len(np.unique(column.values))
        return f"'{column.name}' " + (f"has {count:,} levels" if column.levels or count <= 20 else "is continuous")


ANY = Takes("any columns")
ONE = Takes("one column", several=False)
NUMBER = Takes("one column of numbers", False, lambda column: not (column.levels or column.has_gaps))
YES_NO = Takes("one yes/no column, with two values", False, lambda column: column.two_valued)
YES_NO_OR_NUMBER = Takes("one column, yes/no or a number", False, lambda column: len(column.levels) <= 2)
DISCRETE = Takes("columns with a few levels each", accepts=lambda column: bool(column.levels))
"""A treatment with a few distinct numbers is then read as so many arms."""
ONSET = Takes("one column, yes/no or the first treated period", several=False)
"""Periods are then spelt as those of `time` are, and a blank, infinity or a word can mean never."""


@dataclass(frozen=True)
class Gaps:
    """The missing cells that a method deals with itself. Their rows are kept, and reach its body.

    A missing outcome, treatment or number is NaN there. Any other missing label is the level `(missing)`.
    """

    roles: Set[str] = frozenset()
    """By the keys that name their columns, such as `outcome` and `controls`."""
    weighted: bool = False
    """Whether it weights for them, and so takes `missing: weight`. They still count towards the tenth past which
    `missing: auto` refuses, and `missing: drop` drops their rows."""
    settle: Callable[[Sample, Any], Sample] = lambda sample, _: sample
    """Runs once, on loading. A method that reads only some of these cells applies `missing` to those here."""

    def __bool__(self) -> bool:
        return bool(self.roles)

    @property
    def description(self) -> str:
        return f"dealt with by the method, in {', '.join(sorted(self.roles))}"

    def kept(self, rule: str) -> Set[str]:
        """The roles whose gaps cost no row on loading, under this value of `missing`."""
        return frozenset() if self.weighted and rule == "drop" else self.roles


WEIGHTED_OUTCOMES = Gaps({"outcome"}, weighted=True)
"""For an average effect, whose population would change if the rows without an outcome were dropped."""


@dataclass(frozen=True)
class Roles:
    """The columns that a method needs beside its outcome, which is always a number. None is a role that it lacks."""

    treatment: Takes | None = ANY
    controls: Takes = ANY
    instruments: Takes | None = None
    mediator: Takes | None = None
    time: Takes | None = None
    gaps: Gaps = Gaps()


KEYS_OF_ROLE = {
    "treatment": ("treatment", "treated", "baseline"),
    "instruments": ("instruments",),
    "mediator": ("mediator",),
    "time": (),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(Generic[Own]):
    name: str
    options: type[Own]
    """Its own keys. Any other is refused, unless `roles` or `supports` calls for it."""
    roles: Roles = Roles()
    supports: Set[Feature] = USUAL
    checks: tuple[Callable[[Sample, Own], None], ...] = ()
    """Each raises an InputError for a sample that the method cannot use."""
    waivable: tuple[Callable[[Sample, Own], Iterable[Evidence]], ...] = ()
    """Checks that yield a warning in place of their refusal if the spec waives them. They judge the data as given,
    so they do not run again for a resample or a placebo."""
    body: Callable[[Sample, Own], Estimation]
    instead: Mapping[str, str] = field(default_factory=dict)
    """By key, what to tell a user who gives one that the method does not read, or columns that it does not take."""
    in_logarithms: bool = False
    """Whether its effects are logarithms of ratios of an outcome that is never negative, and so have no units."""
    default_resamples: int = 0
    """For a quick method whose only intervals are the bootstrap's."""

    @cached_property
    def keys(self) -> dict[str, FieldInfo]:
        """Every key that it reads."""
        lacking = FEATURE_OF_KEY.keys() - {key for feature in self.supports for key in feature.value}
        lacking |= {key for role, keys in KEYS_OF_ROLE.items() if getattr(self.roles, role) is None for key in keys}
        fields = RunOptions.model_fields | self.options.model_fields
        return {key: about for key, about in fields.items() if key not in lacking}

    def require_usable(self, sample: Sample, options: Own) -> None:
        """Refuse columns that its roles do not take, and whatever its own checks refuse."""
        for role in ("treatment", "controls", "instruments", "mediator", "time"):
            takes = getattr(self.roles, role)
            columns = sample.treatments if role == "treatment" else as_tuple(getattr(sample, role))
            if takes and (problem := takes.problem(columns)):
                advice = self.instead.get(role, "")
                raise InputError(f"{role}: {self.name} takes {takes.description}, but {problem}. {advice}")
        for check in self.checks:
            check(sample, options)

    def estimate(self, sample: Sample, options: Own) -> Estimation:
        self.require_usable(sample, options)
        return self.body(sample, options)
