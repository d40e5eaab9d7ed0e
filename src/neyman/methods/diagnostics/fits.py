"""How well the nuisances were learned, and how much the estimate owes to the learner and to the split."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Effect, Evidence
from neyman.evidence.cross_fitting import CandidatesAlone, Learners, ResidualBins, Splits
from neyman.evidence.general import Clusters, RowTable
from neyman.methods.crossfit import CrossFit, Solved, constant_loss, loss, solve_repeats
from neyman.methods.inference import Solution, pointwise
from neyman.methods.inference.variance import effective_clusters
from neyman.sample import Sample

ROWS_PER_BIN = 25


def evidence(solved: Solved) -> Iterator[Evidence]:
    sample, crossed = solved.sample, solved.crossed
    if solved.estimates.withheld:
        yield solved.estimates.withheld
    yield _by_split("predictions", sample, ({"fold": one.folds, **one.predictions} for one in crossed))
    yield influence_table(sample, solved.solutions)
    yield learners(sample, crossed)
    if alone := _candidates_alone(solved):
        yield CandidatesAlone(alone)
    if len(solved.by_split) > 1:
        effects = [pointwise(split, solved.options.level)[0] for split in solved.by_split]
        yield Splits(effects, float(np.std([split.estimate[0] for split in solved.by_split], ddof=1)))
    for position, cluster in enumerate(sample.clusters):
        count = len(np.unique(cluster.values))
        yield Clusters(cluster.name, position, count, effective_clusters(solved.solutions[0], cluster, sample))


def learners(sample: Sample, crossed: Sequence[CrossFit]) -> Learners:
    """Held-out losses and stacking weights, as means over the splits."""
    losses = []
    for name, mean in crossed[0].means.items():
        total = constant_loss(sample, mean)
        labels = list(crossed[0].candidates[name])
        fitted = {label: [one.candidates[name][label] for one in crossed] for label in labels}
        if len(labels) > 1:
            fitted["stack"] = [one.predictions[name] for one in crossed]
        for label, predictions in fitted.items():
            error = float(np.mean([loss(sample, mean, values) for values in predictions]))
            weight = float(np.mean([one.weights[name][label] for one in crossed])) if label in labels else None
            fit = {"rmse": error**0.5, "r_squared": 1 - error / total if total else None}
            losses.append({"nuisance": name, "learner": label, "weight": weight, **fit})
    return Learners(losses, int(crossed[0].folds.max()) + 1, len(crossed))


def influence_table(sample: Sample, solutions: Sequence[Solution], effects: slice = slice(None)) -> RowTable:
    names = [index.name for index in solutions[0].index[effects]]
    splits = (dict(zip(names, one.influence.T[effects] * sample.n, strict=True)) for one in solutions)
    return _by_split("influence", sample, splits)


def residual_bins(sample: Sample, crossed: CrossFit) -> Iterator[ResidualBins]:
    """The outcome's residual against the treatment's, in bins: the effect is the slope."""
    bins = min(20, sample.n // ROWS_PER_BIN)
    if len(crossed.means) != 2 or bins < 3:
        return
    y, d = (mean.target.values - crossed.predictions[name] for name, mean in crossed.means.items())
    edges = np.quantile(d[:: max(1, sample.n // 20_000)], np.arange(1, bins) / bins)
    labels = np.searchsorted(edges, d)
    full = np.bincount(labels) >= ROWS_PER_BIN // 2
    across, up = (np.bincount(labels, sample.w * one)[full] / np.bincount(labels, sample.w)[full] for one in (d, y))
    yield ResidualBins(sample.treatments[0].name, sample.outcome.name, across.tolist(), up.tolist())


def _candidates_alone(solved: Solved) -> dict[str, Effect]:
    """The headline if one candidate had fitted every nuisance that it is a candidate for."""

    def alone(label: str, one: CrossFit) -> CrossFit:
        predictions = {name: one.candidates[name].get(label, values) for name, values in one.predictions.items()}
        return replace(one, predictions=predictions)

    stacks = [candidates for candidates in solved.crossed[0].candidates.values() if len(candidates) > 1]
    effects = {}
    for label in dict.fromkeys(label for labels in stacks for label in labels):
        with suppress(InputError):
            crossed = [alone(label, one) for one in solved.crossed]
            effects[label] = solve_repeats(solved.sample, crossed, solved.score, solved.options).effects[0]
    return effects


def _by_split(name: str, sample: Sample, splits: Iterable[dict[str, Any]]) -> RowTable:
    columns: dict[str, Any] = {}
    for number, split in enumerate(splits, start=1):
        columns |= {f"{key} (split {number})" if number > 1 else key: values for key, values in split.items()}
    return RowTable(name, pd.DataFrame(columns, index=sample.rows, copy=False))
