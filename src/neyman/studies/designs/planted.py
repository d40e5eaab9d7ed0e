"""A known effect, planted in a user's own data."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from neyman.errors import InputError
from neyman.methods import learners
from neyman.methods.features import Features
from neyman.methods.inference.variance import nested
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.riesz.tracing import frame_of
from neyman.methods.splits import Split, make_splits
from neyman.methods.treatments import regressors
from neyman.options.learners import Boosting
from neyman.sample import Column, Sample, Vector
from neyman.studies.designs import Design, Draw


def plant(sample: Sample, effect: float, method: str, seed: int) -> Design:
    """The real controls, with the treatment and the outcome drawn afresh from boosted fits of the real ones.

    Y = effect × D + g(X) ± u, where u is the row's own residual and its sign is drawn by cluster. So confounding,
    overlap, skew and unequal variances resemble the data's, and the effect is the same in every row.
    """
    if len(regressors(sample)) != 1 or sample.fixed_effects or sample.instruments:
        raise InputError(
            "An effect can be planted for one binary or continuous treatment, with no fixed effects or instruments."
        )
    (treatment,) = sample.treatments
    features, blocks = Features(sample.controls, sample.n, sample.weights), make_splits(sample, 5, seed, 0)[0].blocks
    every = tuple(np.unique(blocks.labels).tolist())
    outcome_mean, treatment_mean = (
        learners.predict(features, Problem(Mean(target, "outcome"), Split(blocks, every, every), seed), Boosting())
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
    return partial(_draw, sample, effect, spec, treatment_mean, outcome_mean - slope * treatment_mean, y - slope * d)


def _draw(sample: Sample, effect: float, spec: dict[str, Any], m: Vector, g: Vector, u: Vector, rng: Generator) -> Draw:
    """m is the treatment's mean given the controls."""
    (treatment,), units = sample.treatments, sample.units
    signs = rng.choice([-1.0, 1.0], (2, sample.unit_count))[:, units]
    if treatment.binary:
        drawn_by = units if nested(Column("unit", units.astype(np.float64)), treatment) else np.arange(sample.n)
        chance = np.bincount(drawn_by, m) / np.bincount(drawn_by)
        d = np.where(rng.random(len(chance)) < chance.clip(0.005, 0.995), 1.0, 0.0)[drawn_by]
    else:
        d = m + signs[0] * (treatment.values - m)
    drawn = Column(treatment.name, d), Column(sample.outcome.name, effect * d + g + signs[1] * u)
    return Draw(frame_of([*sample.columns, *drawn]), effect, spec)
