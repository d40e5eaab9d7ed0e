"""The mean outcome under each arm, and for a yes/no outcome the risk ratio."""

import math

from neyman.estimation import Effect
from neyman.evidence.cross_fitting import Arms
from neyman.methods.crossfit import Solved
from neyman.methods.inference.contrasts import logarithms, ratios
from neyman.methods.inference.intervals import pointwise
from neyman.methods.inference.moment import joined
from neyman.methods.inference.variance import median
from neyman.methods.scores.doubly_robust import Target, arm_means


def arms(solved: Solved, target: Target) -> Arms:
    """A risk ratio's interval is symmetric in logarithms."""
    means = solved.with_score(lambda sample, predictions: joined(arm_means(sample, predictions, target)))
    effects, risk_ratios = means.effects, []
    count = len(effects) // 2
    if solved.sample.outcome.binary and all((split.estimate > 0).all() for split in means.by_split):
        by_split = [logarithms(ratios(split, range(count), range(count, 2 * count))) for split in means.by_split]
        for log in pointwise(median(by_split), solved.options.level):
            ratio, low, high = (
                None if end is None else math.exp(end) for end in (log.estimate, log.ci_low, log.ci_high)
            )
            risk_ratios.append(Effect(log.name, ratio, None, low, high))
    return Arms(effects[:count], effects[count:], risk_ratios)
