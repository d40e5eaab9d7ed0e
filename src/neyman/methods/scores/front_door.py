"""The front-door effect of a yes/no treatment through a yes/no mediator (Pearl 1995).

    E[Y(a)] = E[Σₘ q(m | a, X) Σ_d μ(d, m, X) e(d | X)]

The score is the efficient one of Fulcher, Shpitser, Marealle and Tchetgen Tchetgen (2020). It is right if the
mediator's fit q is, or if both the outcome's μ and the propensity e are.
"""

from functools import partial
from itertools import product

import numpy as np

from neyman.errors import InputError
from neyman.methods.inference import Moment
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, propensity
from neyman.methods.treatments import effects_of
from neyman.sample import Column, Sample, as_tuple

FEWEST_IN_CELL = 10
CELLS = tuple(product((0, 1), repeat=2))


def mediator_of(sample: Sample) -> Column:
    """As 0/1."""
    (given,) = as_tuple(sample.mediator)
    return Column(given.name, 1.0 * (given.values == given.values.max()))


def require_every_cell(sample: Sample, _: object) -> None:
    mediator = mediator_of(sample)
    if (counts := np.bincount(2 * sample.treatments[0].codes + mediator.codes, minlength=4)).min() < FEWEST_IN_CELL:
        raise InputError(
            f"The front door needs {FEWEST_IN_CELL} rows with each value of '{mediator.name}' in each arm, but the "
            f"untreated have {counts[0]:,} and {counts[1]:,}, and the treated {counts[2]:,} and {counts[3]:,}."
        )


def nuisances(sample: Sample) -> dict[str, Mean]:
    treatment, mediator = sample.treatments[0], mediator_of(sample)
    means = {"propensity": Mean(treatment, "treatment", inverted=True)}
    means |= {f"mediator in arm {d}": Mean(mediator, "treatment", treatment.among(d), inverted=True) for d in (0, 1)}
    for d, m in CELLS:
        inside = 1.0 * ((treatment.values == d) & (mediator.values == m))
        cell = Column(f"{treatment.name} = {d} and {mediator.name} = {m}", inside)
        means[f"outcome in arm {d}, mediator {m}"] = Mean(sample.outcome, "outcome", cell)
    return means


def moment(sample: Sample, predictions: Predictions, clip: propensity.Clip) -> Moment:
    """With δ = q(1 | 1) − q(1 | 0) and β(d) = μ(d, 1) − μ(d, 0), the effect is E[δβ(D)], and

    ψ = δβ(D) + (D/e − (1 − D)/(1 − e)) E[β(D) | X] (M − q(1 | D)) + δ(2M − 1)(Y − μ(D, M))/q(M | D) − θ.
    """
    treatment, mediator = sample.treatments[0], mediator_of(sample)
    rows, d, m = np.arange(sample.n), treatment.codes, mediator.codes
    clipped = partial(propensity.both_chances, sample, clip=clip)
    e = predictions["propensity"]
    q = np.column_stack([predictions[f"mediator in arm {arm}"] for arm in (0, 1)])
    mu = np.column_stack([predictions[f"outcome in arm {a}, mediator {b}"] for a, b in CELLS]).reshape(-1, 2, 2)
    delta, beta = q[:, 1] - q[:, 0], mu[:, :, 1] - mu[:, :, 0]
    mean_beta = (1 - e) * beta[:, 0] + e * beta[:, 1]
    offset = (
        delta * beta[rows, d]
        + (2 * d - 1) / clipped(treatment, e)[rows, d] * mean_beta * (m - q[rows, d])
        + delta * (2 * m - 1) / clipped(mediator, q[rows, d])[rows, m] * (sample.outcome.values - mu[rows, d, m])
    )
    return Moment(effects_of(treatment), np.ones((sample.n, 1)), offset[:, None])
