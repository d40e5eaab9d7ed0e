"""Sums by cluster, and how clusters and fixed effects lie within each other."""

import numpy as np

from neyman.sample import Column, Matrix, Sample


def totals(values: Matrix, cluster: Column | None) -> Matrix:
    """The sums of each column by cluster."""
    if cluster is None:
        return values
    codes = cluster.codes
    sums = np.array([np.bincount(codes, column) for column in values.T], dtype=np.float64)
    return sums.T if cluster.sizes.all() else sums.T[cluster.sizes > 0]


def absorbed_factor(sample: Sample) -> float:
    """n / (n − absorbed means), for the fixed effects that no cluster contains, single rows aside."""
    absorbed, single = 0, np.zeros(sample.n, dtype=bool)
    for effect in sample.fixed_effects:
        if not any(nested(effect, cluster) for cluster in sample.clusters):
            sizes = effect.sizes
            absorbed += max(int(np.count_nonzero(sizes > 1)) - 1, 0)
            if np.any(sizes == 1):
                single |= sizes[effect.codes] == 1
    rows = max(sample.n - int(np.count_nonzero(single)), 1)
    return rows / max(rows - absorbed, 1)


def blocks_of(sample: Sample, cluster: Column | None, clusters: int) -> int:
    """The most levels of a fixed effect that holds whole clusters, several to a level, as a trial's pairs do."""
    most = 0
    for effect in sample.fixed_effects:
        if cluster is not None and effect.name != cluster.name and nested(cluster, effect):
            levels = int(np.count_nonzero(effect.sizes))
            most = max(most, levels if levels < clusters else 0)
    return most


def nested(inner: Column, outer: Column) -> bool:
    """Whether each level of `inner` comes with only one value of `outer`. The first rows settle most pairs."""
    if inner is outer:
        return True
    seen = np.empty(len(inner.sizes))
    for rows in (slice(10_000), slice(None)):
        codes, values = inner.codes[rows], outer.values[rows]
        seen[codes] = values
        if not np.array_equal(seen[codes], values):
            return False
    return True
