"""Poisson pseudo-maximum likelihood: the outcome's mean is e^η, with η linear in the terms and the fixed effects.

It needs only that mean to be right, so the outcome may be any amount that is never negative (Gourieroux, Monfort and
Trognon 1984; Santos Silva and Tenreyro 2006). Newton's method is least squares of η + y/e^η − 1 with weights e^η.
"""

from collections.abc import Callable

import numpy as np

from neyman.errors import InputError
from neyman.methods.regression.coefficients import Regression
from neyman.methods.regression.terms import Terms
from neyman.sample import Mask, Rows, Sample, Vector

Regress = Callable[[Sample, Terms, Vector, Vector], Regression]
"""Of an outcome, with weights."""
MOST_ITERATIONS = 200


def require_counts(sample: Sample, _: object) -> None:
    if negative := np.count_nonzero(sample.outcome.values < 0):
        raise InputError(
            f"poisson needs an outcome of 0 or more, but '{sample.outcome.name}' is negative in {negative:,} rows."
        )
    if sample.exposure and (none := np.count_nonzero(sample.exposure.values <= 0)):
        raise InputError(f"exposure: '{sample.exposure.name}' must be above zero, but is not in {none:,} rows.")


def fitted(sample: Sample, terms: Terms, regress: Regress) -> tuple[Rows, Vector]:
    """The rows that have a finite η, and their η.

    Zeros that some term or effect predicts perfectly have none, and tell nothing of the others (Correia, Guimarães
    and Zylkin 2021). Their η is still falling when the likelihood has stopped rising.
    """
    rows, separated = np.arange(sample.n), False
    while True:
        if not (lost := _without_information(sample)).any():
            try:
                index, lost = _maximum(sample, terms, regress)
            except InputError as refusal:
                if not separated:
                    raise
                cause = f"The effect is infinite: it rests on rows where '{sample.outcome.name}' is always zero."
                raise InputError(f"{cause} Without those, {refusal}") from None
            separated = True
            if not lost.any():
                return rows, index
        if not sample.outcome.values[kept := np.flatnonzero(~lost)].any():
            raise InputError(f"No group of the fixed effects has two rows and a '{sample.outcome.name}' above zero.")
        rows, sample, terms = rows[kept], sample.take(kept), terms.take(kept)


def newton_step(sample: Sample, terms: Terms, index: Vector, regress: Regress) -> tuple[Regression, Vector]:
    """The regression, and its outcome."""
    mean = np.exp(index)
    working = index - _offset(sample) + sample.outcome.values / mean - 1
    return regress(sample, terms, working, sample.w * mean / mean.mean()), working


def _offset(sample: Sample) -> Vector | float:
    return np.log(sample.exposure.values) if sample.exposure else 0.0


def _without_information(sample: Sample) -> Mask:
    """The rows of groups that are all zeros, or that have one row."""
    lost = np.zeros(sample.n, dtype=bool)
    for effect in sample.fixed_effects:
        codes = effect.codes
        lost |= ((np.bincount(codes, sample.outcome.values) == 0) | (np.bincount(codes) == 1))[codes]
    return lost


def _maximum(sample: Sample, terms: Terms, regress: Regress) -> tuple[Vector, Mask]:
    y, w = sample.outcome.values, sample.w
    index, loss = np.log((y + y.mean()) / 2), np.inf
    for _ in range(MOST_ITERATIONS):
        regression, working = newton_step(sample, terms, index, regress)
        step = working + _offset(sample) - regression.residual / np.sqrt(regression.partialled.weights) - index
        if (w * np.exp(index)) @ step**2 < 1e-12 * (w @ y) and not np.any(np.abs(step[y > 0]) > 1e-3):
            return index + step, (y == 0) & (step < -0.1)
        for _ in range(40):
            moved = (index + step).clip(np.log(y.mean()) - 200, np.log(y.mean()) + 200)
            if (new_loss := w @ (np.exp(moved) - y * moved)) <= loss + 1e-12 * abs(loss):
                break
            step /= 2
        index, loss = moved, new_loss
    raise InputError("poisson does not converge. Look for a control with extreme values, or use its logarithm.")
