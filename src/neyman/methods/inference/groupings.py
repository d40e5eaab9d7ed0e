"""Sums by cluster, and how clusters and fixed effects lie within each other."""

import numpy as np

from neyman.sample import Column, Matrix, Sample


def totals(values: Matrix, cluster: Column | None) -> Matrix:
    """The sums of each column by cluster."""
    if cluster is None:
        return values
    codes = cluster.codes
    sums = np.array([np.bincount(codes, column) for column in values.T], dtype=np.float64)
    return sums.T[np.bincount(codes) > 0]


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


def blocks_of(sample: Sample, cluster: Column | None, clusters: int) -> int:
    """The most levels of a fixed effect that holds whole clusters, several to a level, as a trial's pairs do."""
    most = 0
    for effect in sample.fixed_effects:
        if (
            cluster is not None
            and effect.name != cluster.name
            and _starts_nested(cluster, effect)
            and nested(cluster, effect)
        ):
            levels = int(np.count_nonzero(np.bincount(effect.codes)))
            most = max(most, levels if levels < clusters else 0)
    return most


def _starts_nested(inner: Column, outer: Column) -> bool:
    """A look at the first rows, which spares most pairs of columns a pass over all."""
    first = np.arange(min(len(inner.values), 10_000))
    return nested(inner.take(first), outer.take(first))


def nested(inner: Column, outer: Column) -> bool:
    """Whether each level of `inner` comes with only one value of `outer`."""
    codes = inner.codes
    seen = np.empty(codes.max() + 1)
    seen[codes] = outer.values
    return bool(np.array_equal(seen[codes], outer.values))
