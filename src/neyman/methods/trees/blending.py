"""Weights for a forest's candidates, from their out-of-bag loss Σw(y − τ̂·d)²; and a whole forest in one call."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neyman.methods.trees import trend
from neyman.methods.trees.causal import CANDIDATES, LEAVES_ONLY, Blend, Forest
from neyman.methods.trees.honest import Group, Nursery
from neyman.methods.trees.training import BLEND, Growth, Training, at_most, halve
from neyman.sample import Vector

HALF_SAMPLES = 40
MOST_ROWS = 100_000
PRIOR, PRECISION = np.array([0.2, 0.3, 0.4, 0, 0, 0, 0]), 3.0
"""A weak prior, on each weight and on their sum, that leans to the plain forest where the data say little."""


def nursery_for(training: Training, growth: Growth) -> Nursery:
    terms = trend.short_list(training, growth) if growth.kind == "adaptive" else trend.constant()
    return Nursery(training, growth, terms)


def unblended(nursery: Nursery, groups: Sequence[Group]) -> Forest:
    return Forest(groups, nursery.terms, nursery.training.scale, LEAVES_ONLY)


def blend_for(forest: Forest, training: Training, growth: Growth) -> Blend:
    """Non-negative least squares on half-samples: their mean, and their covariance, which estimates its own.

    The weights need not sum to one, so they can stretch a forest that is too flat, or shrink one that fits noise.
    """
    if growth.kind != "adaptive":
        return forest.blend
    from scipy.optimize import nnls

    rng = growth.generator(BLEND)
    rows = at_most(len(training.y), MOST_ROWS, rng)
    readings = forest.readings(training.bins[rows], training.units[rows])
    table = np.vstack([np.column_stack([one.contrasts, one.constant]) for one in readings])
    training = training.take(rows)
    table *= training.d[:, None]
    table[:, -1] = training.y - table[:, -1]
    table *= np.sqrt(2 * training.w / training.noise(table[:, -1]))[:, None]
    prior = np.sqrt(PRECISION) * np.vstack([np.eye(CANDIDATES), np.ones(CANDIDATES)])
    prior = np.column_stack([prior, prior @ PRIOR])
    draws = []
    for _ in range(HALF_SAMPLES // 2):
        drawn = halve(training.unit_count, rng)[training.units]
        for half in (table[drawn], table[~drawn]):
            root = np.asarray(np.linalg.qr(np.vstack([half, prior]), mode="r"))
            draws.append(nnls(root[:, :-1], root[:, -1])[0])
    return Blend(np.mean(draws, axis=0), np.cov(np.transpose(draws)))


def grow_forest(training: Training, growth: Growth, target: Vector | None = None) -> Forest:
    """On one thread, and uncached."""
    nursery = replace(nursery_for(training, growth), target=target)
    forest = unblended(nursery, [nursery.group(number) for number in range(growth.groups)])
    return replace(forest, blend=blend_for(forest, training, growth))
