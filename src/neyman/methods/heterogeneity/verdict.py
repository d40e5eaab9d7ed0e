"""The verdict on heterogeneity, over several dealings of the rows into sequential folds.

One dealing's z-statistic moves by about 0.8 with the seed, so those of several are averaged. Under a constant effect
each is standard normal, and with correlation ρ their mean over R dealings has variance ρ + (1 − ρ)/R.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from neyman.evidence.heterogeneity import HeterogeneityTest
from neyman.methods.heterogeneity.ranking import FOLDS, sequential_folds
from neyman.methods.trees.blending import nursery_for, unblended
from neyman.methods.trees.causal import CANDIDATES, Blend
from neyman.methods.trees.training import Growth, Training
from neyman.sample import Rows, Vector

MOST_DEALINGS, TREES = 8, 40
WITH_ONE, WITH_MANY = 0.75, 0.5
"""Bounds on ρ, found by simulation. With one modifier all forests learn the same; with many, each its own noise."""
FEW_ROWS, FEW_COLUMNS = 2_000, 100
NOISE, CLEAR = 0.8, 0.005
"""The sd of one dealing's z about their mean, and the p-value below which its exact size hardly matters."""
BLEND = Blend(np.array([0.05, 0.15, 0.3, 0.05, 0.15, 0.3, 0.0]), np.zeros((CANDIDATES, CANDIDATES)))
"""Of a further dealing's forests. The test ignores a prediction's scale, so tuning would cost more than it gains."""


def dealt_again(growth: Growth, number: int) -> Growth:
    """Each dealing has its own random numbers, for its folds and for each of its forests."""
    return replace(growth, kind="adaptive", trees=TREES, errors=False, stream=number * FOLDS)


def predict_dealing(training: Training, growth: Growth) -> dict[str, Vector | Rows]:
    """The folds, and each row's effect by a small forest on the folds before its own."""
    folds, effects = sequential_folds(training, growth), np.zeros(len(training.y))
    for fold in range(1, FOLDS):
        earlier = training.take(np.flatnonzero(folds < fold))
        nursery = nursery_for(earlier, replace(growth, stream=growth.stream + fold))
        forest = replace(unblended(nursery, [nursery.group(number) for number in range(growth.groups)]), blend=BLEND)
        effects[folds == fold] = forest.effects(training.bins[folds == fold], errors=False)[0]
    return {"folds": folds, "effects": effects}


def correlation_bound(training: Training) -> float:
    """By the effective number of modifiers, (Σλ)²/Σλ² of their correlations. It owes nothing to the outcome."""
    bins = training.bins[:: max(len(training.bins) // FEW_ROWS, 1), :FEW_COLUMNS].astype(np.float64)
    if (varied := np.ptp(bins, axis=0) > 0).sum() < 2:
        return WITH_ONE
    effective = varied.sum() ** 2 / np.sum(np.corrcoef(bins[:, varied].T) ** 2)
    return float(WITH_MANY + (WITH_ONE - WITH_MANY) / effective)


def settled(tests: Sequence[HeterogeneityTest], correlation: float, level: float) -> bool:
    """Whether more dealings would change little, since even a chance error in these leaves the answer clear."""
    if len(tests) >= MOST_DEALINGS or not any(test.slopes for test in tests):
        return True
    mean, error, scale = _mean_z(tests), 2 * NOISE / sqrt(len(tests)), _scale(MOST_DEALINGS, correlation)
    return bool((mean + error) / scale < ndtri(level) or (mean - error) / scale > ndtri(max(level, 1 - CLEAR)))


def combined(tests: Sequence[HeterogeneityTest], correlation: float) -> HeterogeneityTest:
    """With the slopes of the first dealing, which the other tables use too."""
    if len(tests) == 1:
        return tests[0]
    p_value = float(ndtr(-_mean_z(tests) / _scale(len(tests), correlation)))
    return HeterogeneityTest(p_value, tests[0].slopes, len(tests))


def _mean_z(tests: Sequence[HeterogeneityTest]) -> float:
    """A dealing whose forests predict no differences has no slopes, and says nothing either way."""
    return float(np.mean([-ndtri(np.clip(test.p_value, 1e-300, 1 - 1e-15)) if test.slopes else 0.0 for test in tests]))


def _scale(dealings: int, correlation: float) -> float:
    return sqrt(correlation + (1 - correlation) / dealings)
