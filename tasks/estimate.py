"""Solve the score, find its intervals, and bound its bias."""

from collections.abc import Callable

from neyman.estimation import Effect
from neyman.evidence.robustness import Sensitivity
from neyman.methods.crossfit import Solved, solve_repeats
from neyman.methods.inference.intervals import joint
from neyman.methods.inference.variance import Estimates
from neyman.methods.scores import Predictions
from neyman.methods.sensitivity.bounds import sensitivity
from neyman.methods.sensitivity.parts import Parts
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Sample
from neyman.tasks.step import Step, step

estimate_score = Step("estimate score", solve_repeats)


@step("bootstrap")
def bootstrap(found: Solved | Estimates, options: AnalysisOptions) -> list[Effect]:
    """Intervals, by the multiplier bootstrap where there are several effects."""
    return joint(found.estimates if isinstance(found, Solved) else found, options.level, options.seed)


@step("bound bias")
def bound_bias(solved: Solved, parts_of: Callable[[Sample, Predictions], Parts]) -> Sensitivity:
    parts = [parts_of(solved.sample, one.predictions) for one in solved.crossed]
    return sensitivity(solved.sample, solved.solutions, parts, solved.options, withheld=bool(solved.estimates.withheld))
