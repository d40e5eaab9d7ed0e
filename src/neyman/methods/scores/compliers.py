"""The local average treatment effect (Imbens and Angrist 1994), as a ratio of two doubly robust effects.

They are the effects of a yes/no instrument on the outcome and on the treatment (Chernozhukov et al. 2018).
"""

from dataclasses import replace

import numpy as np

from neyman.errors import InputError
from neyman.methods.inference import Moment
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, propensity
from neyman.methods.treatments import effects_of
from neyman.sample import Column, Matrix, Sample, Vector

FEWEST_IN_ARM = 10


def require_both_arms(sample: Sample, _: object) -> None:
    (z,) = as_assigned(sample).instruments
    if (fewest := np.bincount(z.codes).min()) < FEWEST_IN_ARM:
        raise InputError(f"The instrument '{z.name}' has only {fewest} rows in one arm; {FEWEST_IN_ARM} are needed.")


def as_assigned(sample: Sample) -> Sample:
    """The sample with its instrument as 0/1. Errors count the clusters in each of the instrument's arms."""
    (given,) = sample.instruments
    instruments = (Column(given.name, 1.0 * (given.values == given.values.max()), given.levels),)
    return replace(sample, instruments=instruments, assigned=instruments)


def nuisances(sample: Sample) -> dict[str, Mean]:
    """Under one-sided non-compliance the treatment is constant in one arm, and needs no fit there."""
    (instrument,), (treatment,) = sample.instruments, sample.treatments
    means = {"instrument": Mean(instrument, "instrument", inverted=True)}
    for code, constant in enumerate(constant_treatment(sample)):
        means[f"outcome in arm {code}"] = Mean(sample.outcome, "outcome", instrument.among(code))
        if constant is None:
            means[f"treatment in arm {code}"] = Mean(treatment, "treatment", instrument.among(code))
    return means


def constant_treatment(sample: Sample) -> list[float | None]:
    """For each of the instrument's arms, the treatment's value if it has only one there."""
    arms = (sample.treatments[0].values[sample.instruments[0].values == code] for code in (0, 1))
    return [float(taken[0]) if np.ptp(taken) == 0 else None for taken in arms]


def chances(sample: Sample, predictions: Predictions, clip: propensity.Clip) -> tuple[Matrix, Matrix]:
    """Of each of the instrument's arms, as fitted and as clipped."""
    e = predictions["instrument"].clip(propensity.TINY, 1 - propensity.TINY)
    raw = np.column_stack([1 - e, e])
    return raw, propensity.clipped(raw, propensity.floors(sample, sample.instruments[0], clip))


def moment(sample: Sample, predictions: Predictions, clip: propensity.Clip) -> Moment:
    """ψ = Δ(Y) − θΔ(D), where Δ(V) = g₁ − g₀ + (Z/e − (1 − Z)/(1 − e))(V − g_Z) and g_z = E[V | Z = z, X]."""
    z, chance = sample.instruments[0].values, chances(sample, predictions, clip)[1]
    representer = z / chance[:, 1] - (1 - z) / chance[:, 0]

    def effect_on(values: Vector, low: Vector | float, high: Vector | float) -> Matrix:
        return np.asarray(high - low + representer * (values - np.where(z == 1, high, low)))[:, None]

    taken = [
        predictions[f"treatment in arm {code}"] if constant is None else constant
        for code, constant in enumerate(constant_treatment(sample))
    ]
    offset = effect_on(sample.outcome.values, predictions["outcome in arm 0"], predictions["outcome in arm 1"])
    return Moment(effects_of(*sample.treatments), effect_on(sample.treatments[0].values, *taken), offset)


def residuals(sample: Sample, predictions: Predictions, clip: propensity.Clip) -> tuple[Vector, Matrix, Matrix]:
    """The same moment as a regression of Δ(Y) on Δ(D), with a constant as the instrument."""
    found = moment(sample, predictions, clip)
    return found.offset[:, 0], found.slope, np.ones_like(found.slope)
