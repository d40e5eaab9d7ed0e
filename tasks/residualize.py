"""Put the folds' predictions together."""

from collections.abc import Sequence

from neyman.methods import large_effect
from neyman.methods.crossfit import CrossFit, FoldFit, assemble, recalibrate
from neyman.options.cross_fitting import CrossFitOptions
from neyman.options.learners import Auto
from neyman.sample import Sample, Vector
from neyman.tasks.step import step


@step("residualize")
def residualize(
    sample: Sample, fits: Sequence[FoldFit], options: CrossFitOptions, *, recalibrated: bool = True
) -> list[CrossFit]:
    """For each repeat, the out-of-fold prediction of every nuisance, from which its residual follows.

    Recalibration trades noise in each row's prediction for less bias in their averages.
    """
    stacked = {role for role, learner in options.learner if isinstance(learner, Auto)}
    repeats = sorted({fit.split.repeat for fit in fits})
    crossed = [assemble(sample, [fit for fit in fits if fit.split.repeat == repeat], stacked) for repeat in repeats]
    return [recalibrate(sample, one, stacked) for one in crossed] if recalibrated else crossed


@step("residualize again")
def restore_outcome(
    sample: Sample, fits: Sequence[FoldFit], effects: Vector, options: CrossFitOptions
) -> list[CrossFit]:
    return [large_effect.restored(sample, one, effects) for one in residualize(sample, fits, options)]
