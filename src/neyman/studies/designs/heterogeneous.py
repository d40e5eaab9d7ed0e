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


def _design(
    about: str, effect: Surface, average: float, baseline: Surface, propensity: Surface, rows: int, columns: int = 10
) -> Design:
    def draw(rng: np.random.Generator, n: int = rows, p: int = columns) -> Draw:
        x, new = rng.random((n, p)), rng.random((NEW_ROWS, p))
        d = (rng.random(n) < propensity(x)).astype(np.float64)
        y = baseline(x) + (d - 0.5) * effect(x) + rng.standard_normal(n)
        names = [f"x{j + 1}" for j in range(p)]
        spec = {"method": "causal_forest", "outcome": "y", "treatment": "d", "controls": names}
        new_rows = pd.DataFrame(new, columns=names).assign(effect=effect(new))
        return Draw(pd.DataFrame(x, columns=names).assign(d=d, y=y), average, spec, new_rows)

    draw.__doc__ = about
    return draw


def _observational(about: str, effect: Surface, average: float, confounding: float = 1.0, rows: int = 2000) -> Design:
    """The baseline b = k(x₃ − x₄) also sets the chance of treatment, Λ(b)."""

    def baseline(x: Matrix) -> Vector:
        return confounding * (x[:, 2] - x[:, 3])

    return _design(about, effect, average, baseline, lambda x: expit(baseline(x)), rows)


def _experiment(about: str, effect: Surface, average: float, rows: int, columns: int) -> Design:
    return _design(f"Wager and Athey (2018): {about}", effect, average, _constant(0.0), _constant(0.5), rows, columns)


def _constant(value: float) -> Surface:
    return lambda x: np.full(len(x), value)


def _steep(x: Matrix) -> Vector:
    return np.asarray(np.prod(1 + expit(20 * (x[:, :2] - 1 / 3)), axis=1))


def _sharp(x: Matrix) -> Vector:
    return np.asarray(np.prod(2 * expit(12 * (x[:, :2] - 1 / 2)), axis=1))


def _wave(x: Matrix) -> Vector:
    return 2 * x[:, 2] * np.sin(np.pi * x[:, 0])


def _ramp(x: Matrix) -> Vector:
    return 2 * x[:, 0] - 1


def _beta_propensity(x: Matrix) -> Vector:
    """A quarter of one plus the Beta(2, 4) density at x₁."""
    return (1 + 20 * x[:, 0] * (1 - x[:, 0]) ** 3) / 4


# The integral of Λ is log(1 + eᵗ).
_STEEP_MEAN = float(1 + (np.logaddexp(0, 40 / 3) - np.logaddexp(0, -20 / 3)) / 20) ** 2

DESIGNS: dict[str, Design] = {
    "steep": _observational("τ = s(x₁)s(x₂), with s(t) = 1 + Λ(20(t − ⅓)).", _steep, _STEEP_MEAN),
    "constant": _observational("τ = 1.", _constant(1.0), 1.0),
    "jump": _observational("τ = 2[x₁ > 0.5][x₂ > 0.3].", lambda x: 2.0 * (x[:, 0] > 0.5) * (x[:, 1] > 0.3), 0.7),
    "spread": _observational("τ = x₁ + … + x₅ − 2.5.", lambda x: x[:, :5].sum(axis=1) - 2.5, 0.0),
    "confounded": _observational("τ = 2x₃ sin πx₁, with four times the confounding.", _wave, 2 / np.pi, confounding=4),
    "weak": _observational("τ = 0.5 + x₁.", lambda x: 0.5 + x[:, 0], 1.0, rows=1000),
    "wager_athey_confounded": _design(
        "Wager and Athey (2018): no effect, and x₁ confounds.", _constant(0.0), 0.0, _ramp, _beta_propensity, 500
    ),
    "wager_athey_smooth": _experiment("an experiment with the τ of `steep`.", _steep, _STEEP_MEAN, 5000, 8),
    "wager_athey_sharp": _experiment("the same, with s(t) = 2Λ(12(t − ½)).", _sharp, 1.0, 10_000, 2),
}
