"""Intervals for a small arm with a rare or skewed outcome.

When such an arm happens to miss its large values, the estimate and its error are both too small. The variance grows
with the true effect at the rate b = κ₃/κ₂, the estimate's third cumulant over its second. So the interval holds each
effect, at a distance δ from the estimate, for which

    δ² ≤ t²se² + δb(2z² + 1)/3,

where t and z are Student's and the normal critical value. This has the form of Wilson's (1927) score interval, with
the coefficient that removes the skewness term from the Edgeworth expansion of the t statistic (Hall 1992). With no
event among n rows it reaches 2.9/n, which is the rule of three.
`small_arms` finds b.
"""

from dataclasses import dataclass
from math import sqrt

from scipy.special import ndtr, ndtri, stdtr, stdtrit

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
