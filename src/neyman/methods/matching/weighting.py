"""Inverse probability weighting, with each arm's weights scaled to sum to one (Hájek 1971)."""

import numpy as np

from neyman.methods.inference import Moment
from neyman.methods.matching.logit import Logit
from neyman.methods.scores import propensity
from neyman.methods.treatments import effects_of
from neyman.options.matching import WeightingOptions
from neyman.sample import Mask, Sample, Vector


def weights(sample: Sample, chance: Vector, options: WeightingOptions) -> tuple[Vector, Vector, Mask]:
    """Each row's weight, its derivative in the log odds, and whether its propensity was clipped."""
    d, on_treated = sample.treatments[0].values, options.estimand == "att"
    rest, e = propensity.both_chances(sample, sample.treatments[0], chance, options.clip, on_treated=on_treated).T
    clipped = np.abs(e - chance) > 10 * propensity.TINY
    if on_treated:
        return np.where(d == 1, 1.0, e / rest), np.where((d == 1) | clipped, 0.0, e / rest), clipped
    return np.where(d == 1, 1 / e, 1 / rest), ~clipped * np.where(d == 1, -rest / e, e / rest), clipped


def moment(sample: Sample, chance: Vector, logit: Logit | None, options: WeightingOptions) -> Moment:
    """The weighted difference in means, linearised, with the term for a fitted logit (Lunceford and Davidian 2004)."""
    d, y, w = sample.treatments[0].values, sample.outcome.values, sample.w
    weight, derivative, _ = weights(sample, chance, options)
    arm = d.astype(np.intp)
    totals = np.bincount(arm, w * weight)
    means = np.bincount(arm, w * weight * y) / totals
    pull = (2 * d - 1) * (y - means[arm]) / totals[arm]
    influence = weight * pull
    if logit is not None:
        influence += logit.influence_through((w * derivative * pull) @ logit.x)
    slope = d if options.estimand == "att" else np.ones(sample.n)
    offset = slope * (means[1] - means[0]) + (w @ slope) * (influence - np.average(influence, weights=w))
    return Moment(effects_of(*sample.treatments), slope[:, None], offset[:, None])
