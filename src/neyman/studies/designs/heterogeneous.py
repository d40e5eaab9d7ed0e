"""Designs whose effect τ(x) varies, judged on new rows.

In all of them X is uniform on the unit cube, and Y = baseline + (D − ½)τ + standard normal noise.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from neyman.sample import Matrix, Vector
from neyman.studies.designs import Design, Draw

Surface = Callable[[Matrix], Vector]

NEW_ROWS = 1000


def _design(effect: Surface, average: float, baseline: Surface, propensity: Surface, rows: int, columns: int) -> Design:
    def draw(rng: np.random.Generator, n: int = rows, p: int = columns) -> Draw:
        names = [f"x{j + 1}" for j in range(p)]
        x, new = rng.random((n, p)), rng.random((NEW_ROWS, p))
        d = (rng.random(n) < propensity(x)).astype(np.float64)
        y = baseline(x) + (d - 0.5) * effect(x) + rng.standard_normal(n)
        return Draw(
            frame=pd.DataFrame(x, columns=names).assign(d=d, y=y),
            truth=average,
            spec={"method": "causal_forest", "outcome": "y", "treatment": "d", "controls": names},
            new_rows=pd.DataFrame(new, columns=names).assign(effect=effect(new)),
        )

    return draw


def _observational(effect: Surface, average: float, confounding: float = 1.0, rows: int = 2000) -> Design:
    """The baseline b = k(x₃ − x₄) also sets the chance of treatment, Λ(b)."""

    def baseline(x: Matrix) -> Vector:
        return confounding * (x[:, 2] - x[:, 3])

    return _design(effect, average, baseline, lambda x: expit(baseline(x)), rows, 10)


def _experiment(effect: Surface, average: float, rows: int, columns: int) -> Design:
    return _design(effect, average, _constant(0.0), _constant(0.5), rows, columns)


def _constant(value: float) -> Surface:
    return lambda x: np.full(len(x), value)


def _steep(x: Matrix) -> Vector:
    return np.asarray(np.prod(1 + expit(20 * (x[:, :2] - 1 / 3)), axis=1))


def _sharp(x: Matrix) -> Vector:
    return np.asarray(np.prod(2 * expit(12 * (x[:, :2] - 1 / 2)), axis=1))


def _beta_propensity(x: Matrix) -> Vector:
    """A quarter of one plus the Beta(2, 4) density at x₁."""
    return (1 + 20 * x[:, 0] * (1 - x[:, 0]) ** 3) / 4


# The integral of Λ is log(1 + eᵗ).
_STEEP_MEAN = float(1 + (np.logaddexp(0, 40 / 3) - np.logaddexp(0, -20 / 3)) / 20) ** 2


def _described(design: Design, text: str) -> Design:
    design.__doc__ = text
    return design


DESIGNS: dict[str, Design] = {
    "steep": _described(_observational(_steep, _STEEP_MEAN), "τ = s(x₁)s(x₂), with s(t) = 1 + Λ(20(t − ⅓))."),
    "constant": _described(_observational(_constant(1.0), 1.0), "τ = 1."),
    "jump": _described(
        _observational(lambda x: 2.0 * (x[:, 0] > 0.5) * (x[:, 1] > 0.3), 0.7), "τ = 2[x₁ > 0.5][x₂ > 0.3]."
    ),
    "spread": _described(_observational(lambda x: x[:, :5].sum(axis=1) - 2.5, 0.0), "τ = x₁ + … + x₅ − 2.5."),
    "confounded": _described(
        _observational(lambda x: 2 * x[:, 2] * np.sin(np.pi * x[:, 0]), 2 / np.pi, confounding=4.0),
        "τ = 2x₃ sin πx₁, with four times the confounding.",
    ),
    "weak": _described(_observational(lambda x: 0.5 + x[:, 0], 1.0, rows=1000), "τ = 0.5 + x₁."),
    "wager_athey_confounded": _described(
        _design(_constant(0.0), 0.0, lambda x: 2 * x[:, 0] - 1, _beta_propensity, 500, 10),
        "Wager and Athey (2018): no effect, and x₁ confounds.",
    ),
    "wager_athey_smooth": _described(
        _experiment(_steep, _STEEP_MEAN, 5000, 8), "Wager and Athey (2018): an experiment with the τ of `steep`."
    ),
    "wager_athey_sharp": _described(
        _experiment(_sharp, 1.0, 10_000, 2), "Wager and Athey (2018): the same, with s(t) = 2Λ(12(t − ½))."
    ),
}
