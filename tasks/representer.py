"""Fit and stack the Riesz representer."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module

from neyman.estimation import Effect, Evidence
from neyman.methods.crossfit import CrossFit, FoldFit, Solved, features_of
from neyman.methods.diagnostics import counterparts, fits, overlap, representer
from neyman.methods.riesz.functional import Functional, functional_of
from neyman.methods.riesz.score import RepresenterFit, Stacked, stack
from neyman.methods.splits import Split
from neyman.options.riesz import RieszOptions
from neyman.runtime.cache import Arrays
from neyman.sample import Sample
from neyman.tasks.fit import task_name
from neyman.tasks.residualize import residualize
from neyman.tasks.step import cached, gather, measure, step


@step("read functional")
def read_functional(sample: Sample, options: RieszOptions) -> tuple[Functional, Evidence]:
    functional = functional_of(sample, options)
    return functional, representer.require_support(functional, options)


@step("check overlap")
def check_overlap(sample: Sample, of_treatment: Sequence[FoldFit], options: RieszOptions) -> list[Evidence]:
    """As `ate` and `plr` do, from the treatment's fit."""
    (crossed,) = residualize(sample, of_treatment, options, recalibrated=False)
    waived = list(overlap.require_variation(sample, crossed, options))
    if sample.treatments[0].binary and isinstance(options.functional, str):
        waived += counterparts.require_fitted_counterparts(sample, crossed.predictions, options)
    return waived


def fit_representers(functional: Functional, splits: Sequence[Split], options: RieszOptions) -> list[RepresenterFit]:
    """A task for each fold, run in parallel."""
    learners = ("dictionary", "boosting") if options.representer == "auto" else (options.representer,)
    return gather(
        fit_representer.later(task_name("representer", one, splits), functional, one, learners) for one in splits
    )


@step("fit representer")
def fit_representer(functional: Functional, split: Split, learners: Sequence[str]) -> RepresenterFit:
    """It is cached by the functional's points and coefficients. It never sees the outcome."""
    features = features_of(functional.points)
    predictions: Arrays = {}

    def compute(learner: str) -> Arrays:
        return dict(import_module(f"neyman.methods.riesz.{learner}").fit(features, functional, split))

    for learner in learners:
        predictions |= cached(
            partial(compute, learner), learner, features.digest, functional.digest, split.digest, split.fold
        )
    measure({f"loss.{label}": functional.loss(values, split.test_rows) for label, values in predictions.items()})
    return RepresenterFit(split, predictions)


@step("stack representer")
def stack_representers(
    sample: Sample, functional: Functional, outcomes: Sequence[CrossFit], representers: Sequence[RepresenterFit]
) -> tuple[list[Stacked], list[CrossFit]]:
    stacked = [
        stack(sample, functional, outcome, [fit for fit in representers if fit.split.repeat == repeat])
        for repeat, outcome in enumerate(outcomes)
    ]
    return stacked, [one.crossed for one in stacked]


@step("diagnose")
def diagnose_representer(
    solved: Solved, functional: Functional, stacked: Sequence[Stacked], effect: Effect
) -> list[Evidence]:
    return [*representer.evidence(solved.sample, functional, stacked, effect), *fits.evidence(solved)]
