"""A known effect, planted in a user's own data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.methods import learners
from neyman.methods.features import Features
from neyman.methods.inference.variance import nested
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.splits import Split, make_splits
from neyman.options.learners import Boosting
from neyman.sample import Column, Sample, Vector
from neyman.studies.designs import Draw


@dataclass(frozen=True, eq=False)
class Planted:
    """The real controls, with the treatment and the outcome drawn afresh from boosted fits of the real ones.

    Y = effect × D + g(X) ± u, where u is the row's own residual and its sign is drawn by cluster. So confounding,
    overlap, skew and unequal variances resemble the data's, and the effect is the same in every row.
    """

    sample: Sample
    effect: float
    spec: dict[str, Any]
    treatment_mean: Vector
    baseline: Vector
    residual: Vector

    def __call__(self, rng: np.random.Generator) -> Draw:
        sample, (treatment,) = self.sample, self.sample.treatments
        units = sample.units
        signs = rng.choice([-1.0, 1.0], (2, sample.unit_count))[:, units]
        if treatment.binary:
            drawn_by = units if nested(Column("unit", units.astype(np.float64)), treatment) else np.arange(sample.n)
            chance = np.bincount(drawn_by, self.treatment_mean) / np.bincount(drawn_by)
            d = 1.0 * (rng.random(len(chance)) < chance.clip(0.005, 0.995))[drawn_by]
        else:
            d = self.treatment_mean + signs[0] * (treatment.values - self.treatment_mean)
        frame = {
            column.name: pd.Categorical.from_codes(column.codes, pd.Index(column.levels))
            if column.levels
            else column.values
            for column in sample.columns
        }
        drawn = {
            treatment.name: d,
            sample.outcome.name: self.effect * d + self.baseline + signs[1] * self.residual,
        }
        return Draw(pd.DataFrame(frame | drawn), self.effect, self.spec)


def plant(sample: Sample, effect: float, method: str, seed: int) -> Planted:
    if (
        len(sample.treatments) != 1
        or len(sample.treatments[0].levels) > 2
        or sample.fixed_effects
        or sample.instruments
    ):
        raise InputError(
            "An effect can be planted for one binary or continuous treatment, with no fixed effects or instruments."
        )
    (treatment,) = sample.treatments
    features, blocks = (
        Features(sample.controls, sample.n, sample.weights),
        make_splits(sample, 5, seed, 0)[0].blocks,
    )
    everything = tuple(np.unique(blocks.labels).tolist())
    outcome_mean, treatment_mean = (
        learners.predict(
            features,
            Problem(Mean(target, "outcome"), Split(blocks, everything, everything), seed),
            Boosting(),
        )
        for target in (sample.outcome, treatment)
    )
    y, d = sample.outcome.values - outcome_mean, treatment.values - treatment_mean
    slope = (sample.w * d) @ y / ((sample.w * d) @ d)
    spec = {
        "method": method,
        "outcome": sample.outcome.name,
        "treatment": treatment.name,
        "controls": [column.name for column in sample.controls],
        "cluster": [column.name for column in sample.clusters],
        "weights": sample.weights and sample.weights.name,
        "missing": "indicator",
    }
    return Planted(sample, effect, spec, treatment_mean, outcome_mean - slope * treatment_mean, y - slope * d)
