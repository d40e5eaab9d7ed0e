"""Partialling out when the effect is large.

E[Y | X] = θm + g. Fitted directly, it repeats m with other errors than m̂ has, which biases the estimate by about
−θE[(m̂ − m)²]. Where that matters, g is fitted to Y − Dθ̃ for a first estimate θ̃, and E[Y | X] is taken as θ̃m̂ + ĝ.
"""

import numpy as np

from neyman.methods.crossfit import CrossFit
from neyman.methods.nuisance import Mean
from neyman.methods.scores import partially_linear
from neyman.methods.treatments import regressors
from neyman.sample import Column, Sample, Vector, matrix

NET = "outcome less the effect"
LARGE = 1 / 3
"""The share of the outcome's residual variance that the treatments explain."""


def first_estimate(sample: Sample, crossed: CrossFit) -> Vector | None:
    """θ̃, if it is large. A yes/no outcome keeps its fit, which is a probability."""
    root = np.sqrt(sample.w)
    y, *d = (root * one for one in partially_linear.residuals(sample, crossed.predictions))
    sizes = np.linalg.norm(d, axis=1)
    if sample.outcome.binary or not sizes.all():
        return None
    unit = np.transpose(d) / sizes
    slopes = np.linalg.lstsq(unit, y)[0]
    return np.asarray(slopes / sizes) if np.sum((unit @ slopes) ** 2) >= LARGE * (y @ y) else None


def nuisances(sample: Sample, effects: Vector) -> dict[str, Mean]:
    net = sample.outcome.values - matrix(regressors(sample), sample.n) @ effects
    return {NET: Mean(Column(sample.outcome.name, net), "outcome")}


def restored(sample: Sample, crossed: CrossFit, effects: Vector) -> CrossFit:
    """From fits of `NET` and of the treatments, those that partialling out takes."""
    means = partially_linear.nuisances(sample)
    treatments = list(means)[1:]
    whole = CrossFit(crossed.folds, means, {}, {}, {})
    for name, source in zip(means, (NET, *treatments), strict=True):
        whole.predictions[name], whole.weights[name] = crossed.predictions[source], crossed.weights[source]
        whole.candidates[name] = dict(crossed.candidates[source])
    whole.predictions["outcome"] = crossed.predictions[NET] + effects @ [crossed.predictions[d] for d in treatments]
    for label, net in crossed.candidates[NET].items():
        fitted = [crossed.candidates[d].get(label, crossed.predictions[d]) for d in treatments]
        whole.candidates["outcome"][label] = net + effects @ fitted
    return whole
