"""A causal forest's effects in a few numbers. Averages come from doubly robust scores, not the mean prediction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from neyman.estimation import Index
from neyman.evidence.heterogeneity import Importance, RowEffects
from neyman.methods.inference import Moment, joined
from neyman.methods.inference.intervals import critical_value
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, doubly_robust, partially_linear, propensity
from neyman.methods.scores.doubly_robust import Target
from neyman.sample import Column, Sample, Vector


def nuisances(sample: Sample) -> dict[str, Mean]:
    """Those of `plr`, so the two share their fits, as `ate` shares the propensity."""
    means = partially_linear.nuisances(sample)
    return {"outcome": means["outcome"]} if sample.propensity else means


def by_arm(sample: Sample, predictions: Predictions, cate: Vector) -> dict[str, Vector]:
    """The nuisances of `ate`: with ℓ = E[Y | X], the arms' means are ℓ − eτ and ℓ + (1 − e)τ."""
    chance = sample.propensity.values if sample.propensity else predictions["treatment"]
    arms = predictions["outcome"] + np.array([-chance, 1 - chance]) * cate
    names = doubly_robust.nuisances(sample, Target())
    return dict(zip(names, [*(arms.clip(0, 1) if sample.outcome.binary else arms), chance], strict=False))


def moment(sample: Sample, predictions: Predictions, cate: Vector, clip: propensity.Clip) -> Moment:
    """The average effect, then that on the treated. A continuous treatment gets the variance-weighted effect."""
    if not sample.treatments[0].binary:
        return partially_linear.moment(sample, predictions)
    arms = by_arm(sample, predictions, cate)
    on_all, on_treated = (doubly_robust.moment(sample, arms, Target(whom, clip)) for whom in ("all", "treated"))
    index = (Index(f"{on_all.index[0].name}, on the treated", group="treated"),)
    return joined([on_all, replace(on_treated, index=index)])


def forest_weights(sample: Sample, residual: Vector, clip: propensity.Clip) -> Vector:
    """The weights that the trees use.

    A slope on residuals weights rows by e(1 − e). That is harmless if the trees see every control. If they see only
    some, dividing by it makes their target the plain mean effect given those.
    """
    seen = {column.name for column in sample.effect_modifiers}
    if not sample.treatments[0].binary or all(column.name in seen for column in sample.controls):
        return sample.w
    chance = sample.treatments[0].values - residual
    floors = propensity.floors(sample, sample.treatments[0], clip)
    chances = propensity.clipped(np.column_stack([1 - chance, chance]), np.maximum(floors, 1e-4))
    return np.asarray(sample.w / chances.prod(axis=1))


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
