"""Fit each nuisance on each fold."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np

from neyman.methods import learners
from neyman.methods.crossfit import FoldFit, features_of, loss
from neyman.methods.features import Features
from neyman.methods.learners import stack
from neyman.methods.learners.identity import cacheable, identity
from neyman.methods.nuisance import Mean, Problem, Role
from neyman.methods.splits import Split
from neyman.options.cross_fitting import CrossFitOptions
from neyman.options.estimators import Learner
from neyman.options.learners import Auto
from neyman.runtime.cache import Arrays
from neyman.sample import Sample, Vector
from neyman.tasks.step import cached, current_record, gather, measure, step

Candidates = Mapping[str, tuple[Learner, dict[str, Any]]]
"""Each learner to fit, with its identity."""


def fit_nuisances(
    sample: Sample, nuisances: Mapping[str, Mean], splits: Sequence[Split], options: CrossFitOptions
) -> list[FoldFit]:
    """A task for each nuisance and fold, run in parallel."""
    for mean in nuisances.values():
        learners.require_learnable(mean, splits, options.learners[mean.role], weighted=sample.weights is not None)
    candidates = {name: _candidates(sample, mean, options) for name, mean in nuisances.items()}
    jobs = [(name, mean, split) for split in splits for name, mean in nuisances.items()]
    predictions = gather(
        fit_nuisance.later(task_name(name, split, splits), sample, mean, split, candidates[name], options.seed)
        for name, mean, split in jobs
    )
    if record := current_record():
        record.splits = list(dict.fromkeys([*record.splits, *(split.blocks.digest for split in splits)]))
    return [FoldFit(*job, found) for job, found in zip(jobs, predictions, strict=True)]


def task_name(nuisance: str, split: Split, splits: Sequence[Split]) -> str:
    name = f"fit {nuisance}, fold {split.fold + 1}"
    return f"{name} of split {split.repeat + 1}" if splits[-1].repeat else name


@step("fit nuisance")
def fit_nuisance(sample: Sample, mean: Mean, split: Split, candidates: Candidates, seed: int) -> dict[str, Vector]:
    """Each candidate is cached on its own, by what it depends on: not the score, nor the file, nor any name."""
    features = features_of(sample, mean.also)
    entropy = np.random.SeedSequence([seed, split.repeat, get_args(Role).index(mean.role), split.fold])
    problem = Problem(mean, split, int(entropy.generate_state(1)[0] >> 1))
    predictions = {}
    for label, (learner, described) in candidates.items():
        key = (features.digest, mean.digest, split.digest, problem.seed, json.dumps(described, sort_keys=True))
        found = cached(partial(_predict, features, problem, learner), *key, reusable=cacheable(described))
        predictions[label] = found["test"]
    measure({f"loss.{label}": loss(sample, mean, values, problem.test) for label, values in predictions.items()})
    return predictions


def _predict(features: Features, problem: Problem, learner: Learner) -> Arrays:
    return {"test": learners.predict(features, problem, learner)}


def _candidates(sample: Sample, mean: Mean, options: CrossFitOptions) -> Candidates:
    learner = getattr(options.learner, mean.role)
    chosen = stack.candidates(features_of(sample, mean.also)) if isinstance(learner, Auto) else {learner.kind: learner}
    return {label: (candidate, identity(candidate)) for label, candidate in chosen.items()}
