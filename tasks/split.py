"""Prepare the sample for cross-fitting."""

from neyman.methods.learners import stack
from neyman.methods.panels import fixed_effects
from neyman.methods.splits import Split, make_splits
from neyman.options.cross_fitting import CrossFitOptions
from neyman.options.learners import Auto, Straight
from neyman.sample import Sample
from neyman.tasks.step import step


@step("absorb fixed effects")
def absorb_fixed_effects(sample: Sample, options: CrossFitOptions) -> Sample:
    straight = isinstance(options.learner.outcome, Straight) and isinstance(options.learner.treatment, Straight)
    return fixed_effects.absorb_for_learners(sample, curved=not straight)


@step("split folds")
def split_folds(sample: Sample, options: CrossFitOptions, repeats: int | None = None) -> list[Split]:
    """Every fold of every repeat. `repeats` overrides the spec's."""
    folds = options.folds if isinstance(options.folds, int) else 0
    count = repeats or _repeats(sample, options)
    return [split for repeat in range(count) for split in make_splits(sample, folds, options.seed, repeat)]


def _repeats(sample: Sample, options: CrossFitOptions) -> int:
    if sample.folds:
        return len(sample.folds)
    if options.repeats != "auto":
        return options.repeats
    return stack.repeats(sample.n) if Auto() in (options.learner.outcome, options.learner.treatment) else 1
