"""How an effect varies: the same steps for every method that supports groups."""

import numpy as np

from neyman.estimation import Evidence
from neyman.evidence.heterogeneity import HeterogeneityTest, Untested
from neyman.methods.crossfit import Solved
from neyman.methods.heterogeneity import ranking, verdict
from neyman.methods.heterogeneity.groups import group_effects
from neyman.methods.heterogeneity.policy import policy
from neyman.methods.heterogeneity.projection import projection
from neyman.methods.heterogeneity.scores import Residuals, Scores, training_for
from neyman.methods.trees.training import Growth, Training
from neyman.sample import Rows, Vector
from neyman.tasks.step import Step, cached, gather, step

bin_modifiers = Step("bin modifiers", training_for)


def heterogeneity(solved: Solved) -> list[Evidence]:
    """What the options ask for, after an estimator that grows no forest of its own."""
    sample, scores, evidence = solved.sample, Scores.of(solved), []
    if solved.options.ranked:
        residuals = Residuals.of(sample, [one.predictions for one in solved.crossed])
        evidence = held_out(
            scores, residuals, bin_modifiers(sample, residuals, sample.w), Growth(seed=solved.options.seed)
        )
    return evidence + by_columns(scores)


@step("effects by column")
def by_columns(scores: Scores) -> list[Evidence]:
    evidence: list[Evidence] = [group_effects(scores)] if scores.sample.groups else []
    if scores.sample.projection or scores.options.ranked:
        evidence.append(projection(scores))
    return evidence


def held_out(scores: Scores, residuals: Residuals, training: Training, growth: Growth) -> list[Evidence]:
    """A task for each sequential fold's forest, run in parallel, then everything that is judged on held-out rows."""
    if training.unit_count < ranking.FEWEST_UNITS:
        return [Untested(fewest_units=ranking.FEWEST_UNITS)]
    folds = ranking.sequential_folds(training, growth)
    largest_first = range(ranking.FOLDS - 1, 0, -1)
    found = gather(rank_fold.later(f"rank fold {fold + 1}", training, folds, fold, growth) for fold in largest_first)
    of_residuals, by_fold = (
        Scores(scores.sample, [residuals.moment], scores.options),
        zip(largest_first, found, strict=True),
    )
    test, *evidence = judge_ranking(scores, of_residuals, training, growth, folds, dict(by_fold))
    if isinstance(test, HeterogeneityTest):
        test = _over_dealings(test, of_residuals, training, growth)
    return [test, *evidence]


def _over_dealings(
    first: HeterogeneityTest, of_residuals: Scores, training: Training, growth: Growth
) -> HeterogeneityTest:
    """A task for each further dealing, for as long as the verdict could still hang on the seed."""
    tests, correlation = [first], verdict.correlation_bound(training)
    while not verdict.settled(tests, correlation, of_residuals.options.level):
        again = verdict.dealt_again(growth, len(tests))
        tests += gather([test_again.later(f"test on split {len(tests) + 1}", of_residuals, training, again)])
    return verdict.combined(tests, correlation)


@step("test again")
def test_again(of_residuals: Scores, training: Training, growth: Growth) -> HeterogeneityTest:
    found = cached(lambda: dict(verdict.predict_dealing(training, growth)), "dealing", training.digest, growth)
    ranked = ranking.Ranking(found["folds"], found["effects"], of_residuals.sample.w, growth.seed)
    test = ranking.verdict(of_residuals, ranked)
    return test if isinstance(test, HeterogeneityTest) else HeterogeneityTest(1.0, [])


@step("rank fold")
def rank_fold(training: Training, folds: Rows, fold: int, growth: Growth) -> Vector:
    key = ("ranks", training.digest, fold, growth)
    return cached(lambda: {"effects": ranking.predict_fold(training, folds, fold, growth)}, *key)["effects"]


@step("judge ranking")
def judge_ranking(
    scores: Scores, of_residuals: Scores, training: Training, growth: Growth, folds: Rows, by_fold: dict[int, Vector]
) -> list[Evidence]:
    sample, predicted = scores.sample, np.zeros(len(folds))
    for fold, effects in by_fold.items():
        predicted[folds == fold] = effects
    ranked = ranking.Ranking(folds, predicted, sample.w, scores.options.seed)
    test = ranking.verdict(of_residuals, ranked)
    evidence: list[Evidence] = [test, *ranking.sorted_groups(scores, ranked), ranking.rate(scores, ranked)]
    return [*evidence, policy(scores, training, growth)] if sample.treatments[0].binary else evidence
