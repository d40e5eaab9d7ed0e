"""From a moment to estimates, errors, intervals and joint bands. The usual way there is importable from here."""

from neyman.methods.inference.intervals import bonferroni, joint, pointwise
from neyman.methods.inference.moment import Moment, Solution, joined, solve
from neyman.methods.inference.variance import Estimates, infer, infer_splits, median, with_errors

__all__ = ["Estimates", "Moment", "Solution", "bonferroni", "infer", "infer_splits"]
__all__ += ["joined", "joint", "median", "pointwise", "solve", "with_errors"]
