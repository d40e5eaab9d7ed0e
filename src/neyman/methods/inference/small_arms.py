"""How fast an estimate's variance would grow with the true effect, where an arm is small and the outcome skewed.

An arm that has missed its large values cannot show its own skewness, so the outcome's shape is taken from both arms
together. The mean of n rows has the rate (m₃/m₂)/n. An effect is larger if one arm's mean is higher, which adds to
the variance, or if the other's is lower, which takes from it, but no more than that arm has. So the two rates cancel
in equal arms with many events, and do not where an arm has next to none, as in Newcombe's (1998) interval.

The influence values give a rate of their own. Each end of the interval takes the one that puts it further out.
"""

from typing import NamedTuple

import numpy as np

from neyman.methods.inference.arms import Arms, arms_of
from neyman.methods.inference.moment import Solution
from neyman.methods.inference.skewness import SkewedError
from neyman.sample import Mask, Matrix, Sample, Vector

NEGLIGIBLE = 0.15
"""An estimate's skewness, b/se, that costs a 95% interval about half a point of coverage."""
PLENTY = 100
"""With this many rows in each arm, an outcome that is all but symmetric is looked at no further."""
UNEQUAL = 1.5
"""In arms whose sizes are within this ratio, skewed influence values alone call for no correction."""


class Arm(NamedTuple):
    weights: Vector
    centred: Vector
    """The outcome, less its mean in the arm."""
    influence: Vector

    @classmethod
    def of(cls, rows: Mask, outcome: Vector, influence: Vector, weights: Vector) -> "Arm":
        positions = np.flatnonzero(rows)
        own, values = weights[positions], outcome[positions] - outcome[positions[0]]
        return cls(own, values - own @ values / own.sum(), influence[positions])


def skews(solution: Solution, sample: Sample, se: Vector) -> Matrix | None:
    """For each effect, the least and the greatest rate b; None if no effect needs them."""
    if not sample.treatments:
        return None
    outcome = sample.outcome.values if solution.residual is None else solution.residual
    found, skewness = np.zeros((len(se), 2)), None
    for position, error in enumerate(se.tolist()):
        if (arms := arms_of(solution, sample, position)) is None:
            continue
        smaller, larger = sorted(int(np.count_nonzero(rows)) for rows in arms)
        influence, in_group = solution.influence[:, position], solution.index[position].group is not None
        squares = influence * influence
        own = float(squares @ influence) / max(error**2, float(squares.sum())) if error else 0.0
        needed = larger >= UNEQUAL * smaller and abs(own) > NEGLIGIBLE * error
        skewness = _skewness(outcome) if skewness is None else skewness
        rows = smaller if sample.weights is None else smaller / float(sample.w.max())
        if not (needed or in_group) and rows >= PLENTY and abs(skewness) < NEGLIGIBLE / 2 * rows**0.5:
            continue
        least, most = _from_outcome(arms, outcome, influence, sample.w, error, in_group=in_group)
        if needed or max(-least, most) > NEGLIGIBLE * error:
            found[position] = min(least, own), max(most, own)
    return found if found.any() else None


def _skewness(values: Vector) -> float:
    centred = values - values.mean()
    squares = centred * centred
    total = float(squares.sum())
    return float(squares @ centred) / total * (len(values) / total) ** 0.5 if total else 0.0


def _from_outcome(
    arms: Arms, outcome: Vector, influence: Vector, weights: Vector, se: float, *, in_group: bool
) -> tuple[float, float]:
    """The rates below and above the estimate. A group in which nothing happened borrows the whole sample's shape."""
    treated, baseline = (Arm.of(rows, outcome, influence, weights) for rows in arms)
    if treated.centred.any() or baseline.centred.any():
        rate = _response(treated, baseline) * _shape(treated, baseline)
    elif in_group:
        rate = _shape(Arm.of(np.ones(len(outcome), dtype=bool), outcome, influence, weights))
    else:
        return 0.0, 0.0
    rising, falling = (treated, baseline) if rate > 0 else (baseline, treated)
    up, down = abs(rate) * _per_row(rising, falling), abs(rate) * _per_row(falling, rising)
    if max(up, down) == 0:
        return 0.0, 0.0
    below, above = SkewedError(se, np.inf, -down, up).reach(0.95)
    least = min(up, float(rising.influence @ rising.influence) / -below) - down if below else up - down
    most = up - min(down, float(falling.influence @ falling.influence) / above) if above else up - down
    return least, most


def _response(treated: Arm, baseline: Arm) -> float:
    """How far the estimate moves with the gap between the arms' outcomes: 1 for a difference in means.

    It is more for an effect on compliers, and less by the share of the outcome that the controls explain.
    """
    moved = [arm.weights.sum() * (arm.influence @ np.sign(arm.centred)) for arm in (treated, baseline)]
    return float((moved[0] - moved[1]) / sum(arm.weights @ np.abs(arm.centred) for arm in (treated, baseline)))


def _shape(*arms: Arm) -> float:
    """m₃/m₂, or 3E[y|y|]/E|y| if that is smaller.

    For a mild skew the two agree. In a heavy tail the first is set by the few largest values, far beyond those whose
    absence moves a small arm's mean.
    """
    weights, values = np.concatenate([arm.weights for arm in arms]), np.concatenate([arm.centred for arm in arms])
    weighted, sizes = weights * values, np.abs(values)
    if not sizes.any():
        return 0.0
    usual = float((weighted * values) @ values / (weighted @ values))
    return min(usual, float(3 * (weighted @ sizes) / (weights @ sizes)), key=abs)


def _per_row(arm: Arm, other: Arm) -> float:
    """One over the arm's effective size.

    Matching or weighting may use few of the larger arm's rows. Their weights show as influence over outcome, in the
    rows whose outcome is clear of the mean.
    """
    plain = _concentration(arm.weights, order=3)
    if len(arm.weights) <= len(other.weights) or not arm.centred.any():
        return plain
    sizes = np.abs(arm.centred)
    clear = sizes >= sizes.mean() / 4
    used = _concentration(np.abs(arm.influence[clear]) / sizes[clear], order=2) * float(clear.mean())
    return max(plain, min(used, _concentration(other.weights, order=3)))


def _concentration(weights: Vector, order: int) -> float:
    """Σwᵏ / (Σwᵏ⁻¹Σw), which is 1/n for n equal weights."""
    lower = weights ** (order - 1)
    return float(lower @ weights / (lower.sum() * weights.sum())) if weights.any() else 0.0
