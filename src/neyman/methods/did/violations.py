"""Bounds on the overall effect where trends are not quite parallel (Rambachan and Roth 2023).

Let s₁ … sₚ be the slopes of the difference in trends between the periods up to the base, which the event study
estimates, and sₚ₊₁ … those after it. The estimate θ is biased by Σcⱼsⱼ over the later ones, where cⱼ is the length
of stretch j times the weight of the periods from its end on. Write C for Σcⱼ.

Relative magnitudes: no later slope exceeds M times the largest earlier one, in size. The effect then lies within
θ ± MC·max|sⱼ|, whose ends are the least and the greatest of the θ ± MC·sⱼ. The union of the ordinary intervals of
those contrasts covers any point between them at least as often as one of them does its own target.

Smoothness: no slope differs from the one before by more than M. For weights a with Σaⱼ = C on the earlier slopes,
θ − Σaⱼsⱼ is biased by at most M(Σₖ|a₁ + … + aₖ| + Σₖ(cₖ + cₖ₊₁ + …)), with k over the earlier slopes but the last, and
then over the later ones. The interval allows for that bias, and the weights make it as short as they can.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from neyman.estimation import Effect, named
from neyman.methods.inference import Estimates, pointwise
from neyman.methods.inference.contrasts import contrasts
from neyman.sample import Matrix, Vector

Interval = tuple[float, float]
CLUSTERS_PER_WEIGHT, MOST_WEIGHTS = 5, 12
"""Weights are chosen on an estimated covariance, so few clusters bear few of them."""


@dataclass(frozen=True, eq=False)
class Trends:
    estimates: Estimates
    """The effect θ, and then the earlier slopes, from the earliest."""
    exposure: Vector
    """c, for each later slope."""
    clusters: int
    level: float

    @property
    def slopes(self) -> Vector:
        return self.estimates.estimate[1:]

    @cached_property
    def bending(self) -> float:
        """The bias if every later slope were 1 above the one before."""
        return float(np.cumsum(self.exposure[::-1]).sum())

    def combined(self, on_slopes: Matrix) -> list[Effect]:
        """θ plus a weighted sum of the slopes, for each row."""
        weights = np.column_stack([np.ones(len(on_slopes)), on_slopes])
        return pointwise(contrasts(self.estimates, named(*map(str, range(len(weights)))), weights), self.level)


def relative_bounds(trends: Trends, multiple: float) -> Interval:
    reach = multiple * trends.exposure.sum() * np.abs(trends.slopes).max()
    return float(trends.estimates.estimate[0] - reach), float(trends.estimates.estimate[0] + reach)


def relative_interval(trends: Trends, multiple: float) -> Interval:
    each = multiple * trends.exposure.sum() * np.eye(len(trends.slopes))
    ends = np.array([(one.ci_low, one.ci_high) for one in trends.combined(np.vstack([each, -each]))], dtype=np.float64)
    return float(ends.min()), float(ends.max())


def smooth_bounds(trends: Trends, change: float) -> Interval | None:
    if np.any(np.abs(np.diff(trends.slopes)) > change):
        return None
    centre = float(trends.estimates.estimate[0] - trends.exposure.sum() * trends.slopes[-1])
    return centre - change * trends.bending, centre + change * trends.bending


def smooth_interval(trends: Trends, change: float) -> Interval:
    """The fixed-length interval. Its error allows for the weights having been fitted, as a regression's would."""
    free = min(len(trends.slopes) - 1, (trends.clusters - 2) // CLUSTERS_PER_WEIGHT, MOST_WEIGHTS)
    running = _shortest(trends, change, free) if free > 0 else np.empty(0)
    (effect,) = trends.combined(-_weights(trends, running)[None])
    centre, high = np.array([effect.estimate, effect.ci_high], dtype=np.float64).tolist()
    se = (high - centre) / ndtri((1 + trends.level) / 2)  # that of a normal with the same interval
    if free > 0:
        se *= (trends.clusters - 1.5) / (trends.clusters - 1.5 - free)
    reach = half_length(se, change * (trends.bending + np.abs(running).sum()), trends.level)
    return centre - reach, centre + reach


def half_length(se: float, bias: float, level: float) -> float:
    """The quantile of |N(bias, se²)|."""
    from scipy.optimize import brentq

    if not bias < 1e6 * se:
        return float(bias)
    shift = bias / se
    beyond = brentq(lambda z: ndtr(z) - ndtr(-z - 2 * shift) - level, -1.0, 10.0)
    return float(bias + se * beyond)


def _weights(trends: Trends, running: Vector) -> Vector:
    """From the running sums a₁ + … + aₖ of the last few weights."""
    unused = np.zeros(len(trends.slopes) - len(running))
    return np.diff(np.concatenate([unused, running, [trends.exposure.sum()]]))


def _shortest(trends: Trends, change: float, free: int) -> Vector:
    """The running sums, found as their positive and negative parts, in which the length is convex and smooth."""
    from scipy.optimize import minimize

    total, covariance = trends.exposure.sum(), trends.estimates.covariance

    def length(parts: Vector) -> float:
        weights = np.append(1.0, -_weights(trends, total * (parts[:free] - parts[free:])))
        se = np.sqrt(max(weights @ covariance @ weights, 0.0))
        return half_length(se, change * (trends.bending + total * parts.sum()), trends.level)

    start = np.zeros(2 * free)
    if not (scale := length(start)):
        return start[:free]

    def relative_length(parts: Vector) -> float:
        return length(parts) / scale

    parts = minimize(relative_length, start, method="L-BFGS-B", bounds=[(0.0, None)] * len(start)).x
    return np.asarray(total * (parts[:free] - parts[free:]))


def breakdown(interval: Callable[[float], Interval], scale: float) -> float | None:
    """The least M at which the interval holds 0. `scale` is a likely size for it. None if there is no such M."""
    from scipy.optimize import brentq

    def margin(size: float) -> float:
        low, high = interval(size)
        return max(low, -high)

    if margin(0.0) <= 0:
        return 0.0
    below = 0.0
    for above in (scale * 2.0 ** np.arange(-4, 30)).tolist():
        if margin(above) <= 0:
            return float(brentq(margin, below, above, xtol=1e-6 * above))
        below = above
    return None
