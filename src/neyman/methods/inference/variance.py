"""Robust and clustered covariances, and their combination over repeated splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neyman.estimation import Index
from neyman.evidence.general import Withheld
from neyman.methods.inference.few_clusters import adjustment
from neyman.methods.inference.groupings import absorbed_factor, nested, totals
from neyman.methods.inference.moment import Moment, Solution, solve
from neyman.methods.inference.shares import effective_clusters, lone_switcher
from neyman.methods.inference.small_arms import skews
from neyman.sample import Matrix, Sample, Vector

__all__ = ["Estimates", "absorbed_factor", "effective_clusters", "fewest_clusters", "infer", "infer_splits", "median"]
__all__ += ["nested", "too_few_clusters", "totals", "with_errors"]

FEWEST_CLUSTERS_IN_ARM = 4
"""For the textbook errors."""
MOST_CLUSTERS_FOR_TWO = 8
"""Among more, an arm of two clusters has about one degree of freedom, and its interval says next to nothing."""


@dataclass(frozen=True)
class Estimates:
    index: tuple[Index, ...]
    estimate: Vector
    covariance: Matrix
    df: float = np.inf
    """Of the t distribution that intervals use. If the effects have their own, it is the least of those."""
    withheld: Withheld | None = None
    influence: Matrix | None = None
    """A row for each of the sample's, if they solve one score. A median over splits has none."""
    effective_df: Vector | None = None
    """Each effect's own degrees of freedom, where few clusters carry some effect."""
    skew: Matrix | None = None
    """Where a small arm has a skewed outcome: for each effect, the least and the greatest rate b of `skewness`."""

    @property
    def df_by_effect(self) -> Vector:
        return np.full(len(self.index), float(self.df)) if self.effective_df is None else self.effective_df

    @property
    def skew_by_effect(self) -> Matrix:
        return np.zeros((len(self.index), 2)) if self.skew is None else self.skew

    @property
    def se(self) -> Vector:
        return np.sqrt(np.diag(self.covariance))

    @property
    def correlation(self) -> Matrix:
        scale = np.where(self.se > 0, self.se, 1.0)
        return np.where(np.eye(len(scale), dtype=bool), 1.0, self.covariance / np.outer(scale, scale))


def infer(moment: Moment, sample: Sample, *, small_sample: bool) -> Estimates:
    """Solve a moment with the sample's weights, and find its errors."""
    return with_errors(solve(moment, sample.w), sample, small_sample=small_sample)


def infer_splits(moments: Iterable[Moment], sample: Sample, *, small_sample: bool) -> Estimates:
    """`infer` for the moment of each split, and then their `median`."""
    return median([infer(moment, sample, small_sample=small_sample) for moment in moments])


def with_errors(solution: Solution, sample: Sample, *, small_sample: bool) -> Estimates:
    """The covariance Σcᵍcᵍ' over clusters g; without clusters, each row is its own.

    In the textbook formula cᵍ is the cluster's summed influence. With `small_sample` it is the change in the
    estimate when the cluster is left out of the score, times √((G − 1)/G), and intervals use t(G − 1)
    (MacKinnon, Nielsen and Webb 2023). Two-way clusters add both covariances (Chiang et al. 2022).

    Where few clusters carry an effect, `small_sample` also gives it its own degrees of freedom (`few_clusters`), and
    where a small arm has a skewed outcome, a skew (`small_arms`).
    """
    covariance = np.zeros((len(solution.index),) * 2)
    if not small_sample:
        for cluster in sample.clusters or (None,):
            change = totals(solution.influence, cluster)
            covariance += change.T @ change
        withheld = too_few_clusters(sample)
        return Estimates(solution.index, solution.estimate, covariance, np.inf, withheld, solution.influence)

    df, withheld, ways = np.inf, None, []
    for cluster in sample.clusters or (None,):
        change, leverage = totals(solution.influence, cluster), totals(solution.leverage, cluster)
        count, rest = len(change), 1 - leverage
        alone = np.abs(rest) < 1e-9
        if alone.any() or lone_switcher(sample, cluster, leverage):
            withheld = withheld or Withheld("one_unit", cluster.name if cluster else "")
        change = change / np.where(alone, 1.0, rest)
        covariance += change.T @ change * ((count - 1) / count)
        df = min(df, count - 1)
        ways.append((cluster, leverage))
    covariance *= absorbed_factor(sample)
    withheld = too_few_clusters(sample, fewest_clusters(int(df) + 1, small_sample=True)) or withheld
    found = Estimates(solution.index, solution.estimate, covariance, df, withheld, solution.influence)
    if withheld:
        return found
    if adjusted := adjustment(solution, sample, ways, df):
        effective_df, scale = adjusted
        covariance = covariance * np.outer(scale, scale)
        found = replace(found, covariance=covariance, df=float(effective_df.min()), effective_df=effective_df)
    skew = skews(solution, sample, found.se)
    return found if skew is None else replace(found, skew=skew)


def median(splits: Sequence[Estimates]) -> Estimates:
    """The median estimate, with se² = median(seₛ² + (θₛ − θ)²) (Chernozhukov et al. 2018).

    A median has no influence values. Its correlations are taken to be the mean of the splits', which keeps the
    covariance positive semi-definite. Its degrees of freedom and its skew are the medians of the splits'.
    """
    by_split = np.array([split.estimate for split in splits])
    estimate = np.median(by_split, axis=0)
    se = np.sqrt(np.median(np.array([split.se for split in splits]) ** 2 + (by_split - estimate) ** 2, axis=0))
    covariance = np.mean([split.correlation for split in splits], axis=0) * np.outer(se, se)
    withheld = next((split.withheld for split in splits if split.withheld), None)
    found = Estimates(splits[0].index, estimate, covariance, splits[0].df, withheld)
    if any(split.effective_df is not None for split in splits):
        effective_df = np.median([split.df_by_effect for split in splits], axis=0)
        found = replace(found, df=float(effective_df.min()), effective_df=effective_df)
    if any(split.skew is not None for split in splits):
        skew = np.median([split.skew_by_effect for split in splits], axis=0)
        found = replace(found, skew=skew if skew.any() else None)
    return found


def fewest_clusters(total: int, *, small_sample: bool) -> int:
    """How many of these clusters each arm needs for an interval."""
    if not small_sample:
        return FEWEST_CLUSTERS_IN_ARM
    return 2 if total <= MOST_CLUSTERS_FOR_TWO else 3


def too_few_clusters(sample: Sample, fewest: int = FEWEST_CLUSTERS_IN_ARM) -> Withheld | None:
    """Why no interval can be given, if an arm of a treatment, or of a lone yes/no instrument, lies in too few."""
    lone = [column for column in sample.instruments if len(sample.instruments) == 1 and column.binary]
    for cluster in sample.clusters:
        for treatment in (*sample.assigned, *sample.treatments, *lone):
            for code in range(len(treatment.levels) or 2 * treatment.binary):
                count = np.count_nonzero(np.bincount(cluster.codes[treatment.values == code]))
                if count < fewest:
                    total, arm = int(np.count_nonzero(np.bincount(cluster.codes))), treatment.among(code).name
                    return Withheld("few_clusters", cluster.name, arm, int(count), total, fewest)
    return None
