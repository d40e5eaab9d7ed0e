"""Doubly robust average effects of a discrete treatment."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from neyman.estimation import Estimation, Evidence
from neyman.method import DISCRETE, NO_ABSORPTION, USUAL, WEIGHTED_OUTCOMES, Feature, Method, Roles
from neyman.methods.diagnostics import counterparts
from neyman.methods.nuisance import Mean
from neyman.methods.scores import response
from neyman.methods.scores.doubly_robust import Target, moment, nuisances
from neyman.methods.sensitivity import parts
from neyman.options.cross_fitting import Pooling, PropensityOptions
from neyman.report import estimands
from neyman.sample import Sample
from neyman.tasks.diagnose import diagnose_average
from neyman.tasks.estimate import bootstrap, bound_bias, estimate_score
from neyman.tasks.fit import fit_nuisances
from neyman.tasks.residualize import residualize
from neyman.tasks.response import fit_with_response
from neyman.tasks.split import split_folds


class OnTreatedOptions(PropensityOptions):
    pooling: Pooling = "pooled"
    trim: float = Field(
        default=0.0,
        ge=0,
        lt=0.5,
        description="Estimate the effect on the rows whose propensity is at least this far from 0 and 1.",
    )

    @property
    def target(self) -> Target:
        return Target("treated", self.clip, self.trim)

    @model_validator(mode="after")
    def _fixed_population(self) -> Self:
        if self.confounding and (self.trim or self.target.population == "overlap"):
            raise ValueError(
                "`sensitivity` needs a fixed population; a confounder would change a trimmed or overlap one."
            )
        return self


class AverageOptions(OnTreatedOptions):
    population: Literal["all", "overlap"] = Field(
        default="all", description="`overlap` weights each row by e(1 − e), where e is its propensity."
    )

    @property
    def target(self) -> Target:
        return Target(self.population, self.clip, self.trim)

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.population == "overlap":
            idle["clip"] = "`clip` has no effect with `population: overlap`, which divides by no chance."
        return idle


def average_effect(sample: Sample, options: OnTreatedOptions) -> Estimation:
    """The doubly robust average effect of a treatment with a few levels, on all rows or on the treated."""
    target, evidence = options.target, list[Evidence]()
    if target.within_overlap:
        sample, left_out = counterparts.with_counterparts(sample, on_treated=target.on_treated)
        evidence += left_out
    splits = split_folds(sample, options)
    if sample.outcome.has_gaps:
        sample, known = response.filled(sample)
        crossed, missing = fit_with_response(sample, known, nuisances(sample, Target()), splits, options)
        evidence.append(missing)
    else:
        crossed = residualize(sample, fit_nuisances(sample, _needed(sample, options), splits, options), options)
    solved = estimate_score(sample, crossed, partial(moment, target=target), options)
    effects = bootstrap(solved, options)
    evidence += diagnose_average(solved, target)
    if options.by_row:
        from neyman.tasks.heterogeneity import heterogeneity  # numba is slow to import

        evidence += heterogeneity(solved)
    if options.confounding:
        evidence.append(bound_bias(solved, partial(parts.of_average, target=target)))
    return Estimation(estimands.average(target.population, trim=target.trim), effects, evidence)


def _needed(sample: Sample, options: OnTreatedOptions) -> dict[str, Mean]:
    """The score's nuisances, and for the bounds the outcome in every arm."""
    scored = nuisances(sample, options.target)
    needed = nuisances(sample, Target()) if options.confounding else scored
    return {name: replace(mean, for_bounds=name not in scored) for name, mean in needed.items()}


def _require_counterparts(sample: Sample, options: OnTreatedOptions) -> Iterator[Evidence]:
    if not (target := options.target).within_overlap:
        advice = counterparts.BY_TRIMMING
        yield from counterparts.require_counterparts(sample, options, on_treated=target.on_treated, advice=advice)


ATT = Method(
    name="att",
    options=OnTreatedOptions,
    roles=Roles(treatment=DISCRETE, gaps=WEIGHTED_OUTCOMES),
    supports=USUAL | {Feature.KNOWN_PROPENSITY, Feature.SENSITIVITY, Feature.SHUFFLES},
    waivable=(_require_counterparts,),
    body=average_effect,
    instead={
        "treatment": "Use `method: plr`.",
        "fixed_effects": NO_ABSORPTION,
        "estimand": "Use `method: ate` for the effect on all, and `method: att` for that on the treated.",
    },
)
ATE = replace(ATT, name="ate", options=AverageOptions, supports=ATT.supports | {Feature.GROUPS})
