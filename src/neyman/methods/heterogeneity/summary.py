"""A forest's effects by row, in a few numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neyman.evidence.heterogeneity import Importance, RowEffects
from neyman.methods.inference.intervals import critical_value
from neyman.sample import Column, Sample, Vector


def row_effects(sample: Sample, table: pd.DataFrame, trees: int, level: float) -> RowEffects:
    cate, se = table["cate"].to_numpy(), table["se"].to_numpy()
    reach = critical_value(level, np.inf) * se
    low, high = np.quantile(cate, [0.005, 0.995])
    shares, edges = np.histogram(cate.clip(low, high), np.linspace(low, high, 26), weights=sample.w / sample.w.sum())
    return RowEffects(
        trees=trees,
        spread=float(np.sqrt(np.cov(cate, aweights=sample.w, ddof=0))),
        typical_se=float(np.median(se)),
        above_zero=float(np.average(cate > reach, weights=sample.w)),
        below_zero=float(np.average(-cate > reach, weights=sample.w)),
        histogram=(((edges[1:] + edges[:-1]) / 2).tolist(), shares.tolist()),
        rows=sample.n,
        unsupported=int((~table["supported"]).sum()),
        clusters=[column.name for column in sample.clusters],
        units=sample.unit_count,
    )


def importance(columns: Sequence[Column], shares: Vector) -> Importance:
    return Importance({columns[j].name: float(shares[j]) for j in np.argsort(-shares, kind="stable")})
