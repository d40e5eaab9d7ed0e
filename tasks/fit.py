"""Fit each nuisance on each fold."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from neyman.methods import learners
from neyman.methods.crossfit import FoldFit, features_of, loss
from neyman.methods.features import Features
from neyman.methods.learners import race, stack
from neyman.methods.learners.identity import cacheable, identity
from neyman.methods.nuisance import Mean, Problem, Role
from neyman.methods.splits import Split
from neyman.options.cross_fitting import CrossFitOptions
from neyman.options.estimators import Learner
from neyman.options.learners import Auto
from neyman.runtime.cache import Arrays
from neyman.sample import Sample
from neyman.tasks.step import cached, current_record, gather, measure, step


@dataclass(frozen=True)
class Field:
    """The learners to fit for one nuisance, each with its identity."""

    candidates: Mapping[str, tuple[Learner, dict[str, Any]]]
    shortlist: tuple[int, ...] = ()


def fit_nuisances(
    sample: Sample, nuisances: Mapping[str, Mean], splits: Sequence[Split], options: CrossFitOptions
) -> list[FoldFit]:
    """A task for each nuisance and fold, run in parallel. On many rows, a stack's candidates race on the first fold."""
    for mean in nuisances.values():
        learners.require_learnable(mean, splits, options.learners[mean.role], weighted=sample.weights is not None)
    fields = {name: _field(sample, mean, options) for name, mean in nuisances.items()}
    found: dict[tuple[str, Split], dict[str, Arrays]] = {}

    def fit_all(jobs: list[tuple[str, Split]]) -> None:
        calls = (
            fit_nuisance.later(
                task_name(name, split, splits), sample, nuisances[name], split, fields[name], options.seed
            )
            for name, split in jobs
        )
        found.update(zip(jobs, gather(calls), strict=True))

    if sample.n > race.MOST_ROWS_UNRACED:
        raced = [name for name, field in fields.items() if len(field.candidates) > 1]
        fit_all([(name, splits[0]) for name in raced])
        for name in raced:
            fields[name] = _narrowed(sample, nuisances[name], splits[0], fields[name], found[name, splits[0]])
    jobs = [(name, split) for split in splits for name in nuisances]
    fit_all([job for job in jobs if job not in found])
    if record := current_record():
        record.splits = list(dict.fromkeys([*record.splits, *(split.blocks.digest for split in splits)]))
    return [
        FoldFit(
            name,
            nuisances[name],
            split,
            {label: found[name, split][label]["test"] for label in fields[name].candidates},
        )
        for name, split in jobs
    ]


def task_name(nuisance: str, split: Split, splits: Sequence[Split]) -> str:
    name = f"fit {nuisance}, fold {split.fold + 1}"
    return f"{name} of split {split.repeat + 1}" if splits[-1].repeat else name


@step("fit nuisance")
def fit_nuisance(sample: Sample, mean: Mean, split: Split, field: Field, seed: int) -> dict[str, Arrays]:
    """Each candidate is cached on its own, by what it depends on: not the score, nor the file, nor any name."""
    features = features_of(sample, mean.also)
    entropy = np.random.SeedSequence([seed, split.repeat, get_args(Role).index(mean.role), split.fold])
    whole = Problem(mean, split, int(entropy.generate_state(1)[0] >> 1))
    narrowed, found = replace(whole, shortlist=field.shortlist) if field.shortlist else whole, {}
    for label, (learner, described) in field.candidates.items():
        problem = narrowed if label in race.SHORTLISTED else whole
        key = (features.digest, mean.digest, split.digest, problem.seed, problem.shortlist)
        fit = partial(_fit, features, problem, learner)
        found[label] = cached(fit, *key, json.dumps(described, sort_keys=True), reusable=cacheable(described))
    measure({f"loss.{label}": loss(sample, mean, arrays["test"], whole.test) for label, arrays in found.items()})
    return found


def _fit(features: Features, problem: Problem, learner: Learner) -> Arrays:
    fitted = learners.fit(features, problem, learner, once=True)
    predictions = learners.tested(fitted, problem, learner)
    return {"test": predictions, "shortlist": fitted.shortlist, "trees": np.array(fitted.tuned_trees)}


def _field(sample: Sample, mean: Mean, options: CrossFitOptions) -> Field:
    learner = getattr(options.learner, mean.role)
    chosen = stack.candidates(features_of(sample, mean.also)) if isinstance(learner, Auto) else {learner.kind: learner}
    return Field({label: (candidate, identity(candidate)) for label, candidate in chosen.items()})


def _narrowed(sample: Sample, mean: Mean, split: Split, field: Field, found: Mapping[str, Arrays]) -> Field:
    """The candidates that survive the first fold, with the columns and the number of trees that were chosen there."""
    predictions = {label: arrays["test"] for label, arrays in found.items()}
    kept = race.survivors(features_of(sample, mean.also), Problem(mean, split, 0), predictions)
    shortlist = np.unique(np.concatenate([arrays["shortlist"] for arrays in found.values()]))
    candidates = {label: field.candidates[label] for label in kept}
    for label in kept:
        if trees := int(found[label]["trees"]):
            tuned = candidates[label][0].model_copy(update={"trees": trees})
            candidates[label] = tuned, identity(tuned)
    return Field(candidates, tuple(shortlist.tolist()))
