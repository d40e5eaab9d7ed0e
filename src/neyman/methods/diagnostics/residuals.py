"""The outcome's residual against the treatment's, in bins: the effect is the slope."""

from collections.abc import Iterator

import numpy as np

from neyman.evidence.cross_fitting import ResidualBins
from neyman.methods.crossfit import CrossFit
from neyman.sample import Sample

ROWS_PER_BIN = 25


def binned(sample: Sample, crossed: CrossFit) -> Iterator[ResidualBins]:
    bins = min(20, sample.n // ROWS_PER_BIN)
    if len(crossed.means) != 2 or bins < 3:
        return
    y, d = (mean.target.values - crossed.predictions[name] for name, mean in crossed.means.items())
    edges = np.quantile(d[:: max(1, sample.n // 20_000)], np.arange(1, bins) / bins)
    labels = np.searchsorted(edges, d)
    full = np.bincount(labels) >= ROWS_PER_BIN // 2
    across, up = (
        np.bincount(labels, sample.w * values)[full] / np.bincount(labels, sample.w)[full] for values in (d, y)
    )
    yield ResidualBins(sample.treatments[0].name, sample.outcome.name, across.tolist(), up.tolist())
