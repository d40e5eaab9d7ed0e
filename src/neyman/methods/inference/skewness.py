"""Intervals for a small arm with a rare or skewed outcome.

When such an arm happens to miss its large values, the estimate and its error are both too small. The variance grows
with the true effect at the rate b = κ₃/κ₂, the estimate's third cumulant over its second. So the interval holds each
effect, at a distance δ from the estimate, for which

    δ² ≤ t²se² + δb(2z² + 1)/3,

where t and z are Student's and the normal critical value. This has the form of Wilson's (1927) score interval, with
the coefficient that removes the skewness term from the Edgeworth expansion of the t statistic (Hall 1992). With no
event among n rows it reaches 2.9/n, which is the rule of three.

An arm that has missed its large values cannot show its own skewness. So b is found twice, from the influence values
and from the shape of the outcome in the larger arm, and each end of the interval takes the one that puts it further.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from neyman.methods.inference.arms import Arms, arms_of
from neyman.methods.inference.moment import Solution
from neyman.sample import Matrix, Sample, Vector

UNEQUAL = 1.5
"""Arms whose sizes are within this ratio have skews that all but cancel."""
NEGLIGIBLE = 0.15
"""An estimate's skewness, b/se, that costs a 95% interval about half a point of coverage."""
FURTHEST = 30.0
"""In normal deviates. The p-value beyond it is taken as zero."""


@dataclass(frozen=True)
class SkewedError:
    """The law of an estimate's error, for a rate b between `least` and `most`. At zero it is Student's."""

    se: float
    df: float
    least: float
    most: float

    def reach(self, level: float) -> tuple[float, float]:
        """The interval's ends, less the estimate."""
        square = (float(stdtrit(self.df, (1 + level) / 2)) * self.se) ** 2
        low, high = (coefficient(level) * rate / 2 for rate in (self.least, self.most))
        return low - sqrt(low**2 + square), high + sqrt(high**2 + square)

    def p_value(self, distance: float) -> float:
        """One less the level at which the interval reaches this far from the estimate."""
        pull = max(distance * self.least, distance * self.most)
        if distance**2 <= pull / 3:
            return 1.0
        if not pull:
            return float(2 * stdtr(self.df, -abs(distance) / self.se)) if self.se else 0.0
        from scipy.optimize import brentq

        def margin(z: float) -> float:
            t = min(abs(float(stdtrit(self.df, float(ndtr(-z))))), 1e50)
            return ((t * self.se) ** 2 + pull * (2 * z**2 + 1) / 3) / distance**2 - 1

        return 0.0 if margin(FURTHEST) <= 0 else float(2 * ndtr(-brentq(margin, 0.0, FURTHEST)))


def coefficient(level: float) -> float:
    """(2z² + 1)/3."""
    return float(2 * ndtri((1 + level) / 2) ** 2 + 1) / 3


def skews(solution: Solution, sample: Sample, se: Vector) -> Matrix | None:
    """For each effect, b from its influence values and b from the larger arm; None if no effect needs them."""
    if not sample.treatments:
        return None
    found = np.zeros((len(se), 2))
    for position, error in enumerate(se.tolist()):
        if (arms := arms_of(solution, sample, position)) is None:
            continue
        treated, baseline = map(np.count_nonzero, arms)
        if max(treated, baseline) < UNEQUAL * min(treated, baseline):
            continue
        influence = solution.influence[:, position]
        squares = influence * influence
        own = float(squares @ influence) / max(error**2, float(squares.sum())) if error else 0.0
        outcome = sample.outcome.values if solution.residual is None else solution.residual
        borrowed = _from_larger_arm(
            arms if treated < baseline else Arms(*arms[::-1]), influence, outcome, sample.w, error
        )
        if max(abs(own), abs(borrowed)) > NEGLIGIBLE * error:
            found[position] = own, borrowed
    return found if found.any() else None


def _from_larger_arm(arms: Arms, influence: Vector, outcome: Vector, weights: Vector, se: float) -> float:
    """b if the small arm, which is the first, had the other's shape: k(m₃/m₂)(1/n − 1/N), for effective sizes n and N.

    k is how far the estimate moves when the small arm's outcomes all rise by one: ±1 for a difference in means, and
    more for an effect on compliers. It is the opposite of the same in the large arm, where it can be measured.
    """
    small, large = arms
    w, values, pulls = weights[large], outcome[large], influence[large]
    values = values - w @ values / w.sum()
    weighted = w * values
    if np.ptp(values) == 0:
        return 0.0
    response = -(pulls @ np.sign(values)) * w.sum() / np.abs(weighted).sum()
    rate = float(response * (weighted * values) @ values / (weighted @ values))
    per_row = _concentration(weights[small])
    if abs(rate) * per_row <= NEGLIGIBLE * se / 2:
        return rate * per_row
    clear = np.abs(values) >= np.abs(values).mean() / 4  # where influence over outcome shows the row's weight
    in_large = _concentration(np.abs(pulls[clear] / values[clear]), order=2) * float(clear.mean())
    return rate * max(per_row - in_large, 0.0)


def _concentration(weights: Vector, order: int = 3) -> float:
    """1/n for n equal weights."""
    lower = weights ** (order - 1)
    return float(lower @ weights / (lower.sum() * weights.sum())) if weights.any() else 0.0
