"""How an effect's information is shared among the clusters. That depends on the design, and not on the outcome.

In least squares a cluster's share is its leverage. Other scores hide where their noise comes from: every row has the
same leverage in an average effect, and under instruments the leverage is as noisy as the first stage. So shares are
also found from the sizes of the two arms, or from the instruments.
"""

from dataclasses import dataclass

import numpy as np

from neyman.methods.features import numeric
from neyman.methods.inference.arms import Arms, arms_of
from neyman.methods.inference.groupings import totals
from neyman.methods.inference.moment import Solution
from neyman.sample import Column, Mask, Matrix, Sample, Vector


@dataclass(frozen=True)
class Shares:
    values: Vector
    """One for each cluster. They sum to one."""
    apart: Mask | None = None
    """The clusters that have a fitted mean of their own: those with rows of the smaller arm."""

    @property
    def effective(self) -> float:
        """The number of equal clusters that would be as concentrated."""
        return float(1 / (self.values @ self.values))


def shares_of(solution: Solution, sample: Sample, position: int, cluster: Column | None, leverage: Vector) -> Shares:
    """The more concentrated of the shares by leverage, which is given by cluster, and the shares by arm."""
    if sample.instruments:
        leverage = _by_cluster(_instrument_leverage(sample), cluster)
    sizes = np.abs(leverage)
    plain = Shares(sizes / sizes.sum())
    if sample.fixed_effects or (arms := arms_of(solution, sample, position)) is None:
        return plain
    on_treated = not (sample.instruments or np.any(arms.baseline & (solution.leverage[:, position] != 0)))
    by_arm = _by_arm(arms, sample.w, cluster, plain.values if on_treated or not sample.treatments else None)
    if on_treated or not sample.treatments or by_arm.effective <= plain.effective:
        return by_arm
    return Shares(plain.values, by_arm.apart)


def effective_clusters(solution: Solution, cluster: Column, sample: Sample | None = None) -> float:
    """How many equally informative clusters the first effect rests on: 1 / Σ(share of information)².

    Without the sample, shares are by leverage alone.
    """
    leverage = totals(solution.leverage[:, :1], cluster)[:, 0]
    if sample is None:
        return Shares(np.abs(leverage) / np.abs(leverage).sum()).effective
    return shares_of(solution, sample, 0, cluster, leverage).effective


def switchers(sample: Sample, cluster: Column, position: int) -> Mask | None:
    """Under fixed effects: the clusters within which this effect's treatment changes."""
    treatments = sample.assigned or sample.treatments
    if not (sample.fixed_effects and treatments):
        return None
    values, codes = treatments[position if position < len(treatments) else 0].values, cluster.codes
    last = np.empty(codes.max() + 1)
    last[codes] = values
    return _by_cluster(1.0 * (values != last[codes]), cluster) > 0


def lone_switcher(sample: Sample, cluster: Column | None, leverage: Matrix) -> bool:
    """Whether an effect rests on the one cluster whose treatment changes. The fit absorbs all of its noise."""
    if cluster is None or not sample.fixed_effects:
        return False
    for position in np.flatnonzero(leverage.max(axis=0) >= 0.5).tolist():
        changing = switchers(sample, cluster, position)
        if changing is not None and changing.sum() == 1 and leverage[changing, position] >= 0.5:
            return True
    return False


def _by_arm(arms: Arms, weights: Vector, cluster: Column | None, treated_shares: Vector | None) -> Shares:
    """The leverage of a difference in means: each arm has as much of it as the other has of the weight."""
    treated, baseline = (_by_cluster(weights * rows, cluster) for rows in arms)
    treated_total, baseline_total = treated.sum(), baseline.sum()
    if treated_shares is None:
        treated_shares = treated / treated_total
    values = baseline_total * treated_shares + baseline * (treated_total / baseline_total)
    return Shares(
        values / (treated_total + baseline_total), (treated if treated_total < baseline_total else baseline) > 0
    )


def _instrument_leverage(sample: Sample) -> Vector:
    """Each row's share of the instruments' variation."""
    leverage = np.zeros(sample.n)
    for part in (part for column in sample.instruments for part in numeric(column)):
        shifted = part.values - part.values[0]
        squares = sample.w * (shifted - np.average(shifted, weights=sample.w)) ** 2
        leverage += squares / (squares.sum() or 1.0)
    return leverage


def _by_cluster(values: Vector, cluster: Column | None) -> Vector:
    return totals(values[:, None], cluster)[:, 0]
