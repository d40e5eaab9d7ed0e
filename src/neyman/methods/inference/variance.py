"""Robust and clustered covariances, and their combination over repeated splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from neyman.estimation import Index
from neyman.evidence.general import Withheld
from neyman.methods.inference.moment import Moment, Solution, solve
from neyman.sample import Column, Matrix, Sample, Vector

FEWEST_CLUSTERS_IN_ARM = 4


@dataclass(frozen=True)
class Estimates:
    index: tuple[Index, ...]
    estimate: Vector
    covariance: Matrix
    df: float = np.inf
    """Of the t distribution that intervals use."""
    withheld: Withheld | None = None
    influence: Matrix | None = None
    """A row for each of the sample's, if they solve one score. A median over splits has none."""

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
    """
    covariance = np.zeros((len(solution.index),) * 2)
    df, withheld = np.inf, too_few_clusters(sample)
    for cluster in sample.clusters or (None,):
        change = totals(solution.influence, cluster)
        if small_sample:
            count = len(change)
            rest = 1 - totals(solution.leverage, cluster)
            if (alone := np.abs(rest) < 1e-9).any():
                withheld = withheld or Withheld("one_unit", cluster.name if cluster else "")
            change = change / np.where(alone, 1.0, rest) * np.sqrt((count - 1) / count)
            df = min(df, count - 1)
        covariance += change.T @ change
    if small_sample:
        covariance *= absorbed_factor(sample)
    return Estimates(solution.index, solution.estimate, covariance, df, withheld, solution.influence)


def totals(values: Matrix, cluster: Column | None) -> Matrix:
    """The sums of each column by cluster."""
    if cluster is None:
        return values
    codes = cluster.codes
    sums = np.array([np.bincount(codes, column) for column in values.T], dtype=np.float64)
    return sums.T[np.bincount(codes) > 0]


def effective_clusters(solution: Solution, cluster: Column) -> float:
    """How many equally informative clusters the first effect rests on: 1 / Σ(share of information)².

    Under a weak instrument the clusters' totals have both signs and nearly cancel, so shares are of their sizes.
    """
    sizes = np.abs(totals(solution.leverage[:, :1], cluster))
    return float(sizes.sum() ** 2 / np.sum(sizes**2))


def median(splits: Sequence[Estimates]) -> Estimates:
    """The median estimate, with se² = median(seₛ² + (θₛ − θ)²) (Chernozhukov et al. 2018).

    A median has no influence values. Its correlations are taken to be the mean of the splits', which keeps the
    covariance positive semi-definite.
    """
    by_split = np.array([split.estimate for split in splits])
    estimate = np.median(by_split, axis=0)
    se = np.sqrt(np.median(np.array([split.se for split in splits]) ** 2 + (by_split - estimate) ** 2, axis=0))
    covariance = np.mean([split.correlation for split in splits], axis=0) * np.outer(se, se)
    withheld = next((split.withheld for split in splits if split.withheld), None)
    return Estimates(splits[0].index, estimate, covariance, splits[0].df, withheld)


def too_few_clusters(sample: Sample) -> Withheld | None:
    """Why no interval can be given, if an arm of a treatment, or of a lone yes/no instrument, lies in too few."""
    lone = [column for column in sample.instruments if len(sample.instruments) == 1 and column.binary]
    for cluster in sample.clusters:
        for treatment in (*sample.assigned, *sample.treatments, *lone):
            for code in range(len(treatment.levels) or 2 * treatment.binary):
                count = np.count_nonzero(np.bincount(cluster.codes[treatment.values == code]))
                if count < FEWEST_CLUSTERS_IN_ARM:
                    total, arm = int(np.count_nonzero(np.bincount(cluster.codes))), treatment.among(code).name
                    return Withheld("few_clusters", cluster.name, arm, int(count), total, FEWEST_CLUSTERS_IN_ARM)
    return None


def absorbed_factor(sample: Sample) -> float:
    """n / (n − absorbed means), for the fixed effects that no cluster contains, single rows aside."""
    absorbed, single = 0, np.zeros(sample.n, dtype=bool)
    for effect in sample.fixed_effects:
        if not any(nested(effect, cluster) for cluster in sample.clusters):
            sizes = np.bincount(effect.codes)
            absorbed += max(int(np.count_nonzero(sizes > 1)) - 1, 0)
            single |= sizes[effect.codes] == 1
    rows = max(sample.n - int(single.sum()), 1)
    return rows / max(rows - absorbed, 1)


def nested(inner: Column, outer: Column) -> bool:
    """Whether each level of `inner` comes with only one value of `outer`."""
    codes = inner.codes
    seen = np.empty(codes.max() + 1)
    seen[codes] = outer.values
    return bool(np.array_equal(seen[codes], outer.values))
