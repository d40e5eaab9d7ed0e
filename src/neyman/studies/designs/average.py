"""Designs for average effects. Each defeats at least one popular learner.

Controls are standard normal with correlation ρ^|j−k|, and u and v are standard normal. The partially linear
designs have D = m + v and Y = θD + g + u; the others have a yes/no treatment.
"""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from neyman.sample import Matrix, Vector
from neyman.studies.designs import Draw, by_name

EFFECT = 0.5


def normal_controls(rng: Generator, n: int, p: int, rho: float = 0.0) -> Matrix:
    """Standard normal columns with correlation ρ^|j−k|."""
    x = rng.standard_normal((n, p))
    for j in range(1, p):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    return x


def observed(x: Matrix, d: Vector, y: Vector, truth: float, method: str = "plr") -> Draw:
    """A draw with the outcome `y`, the treatment `d` and the controls `x1`, `x2`, ..."""
    controls = [f"x{j + 1}" for j in range(x.shape[1])]
    frame = pd.DataFrame(np.column_stack([y, d, x]), columns=["y", "d", *controls])
    return Draw(frame, truth, {"method": method, "outcome": "y", "treatment": "d", "controls": controls})


def partially_linear(rng: Generator, x: Matrix, m: Vector, g: Vector) -> Draw:
    d = m + rng.standard_normal(len(x))
    return observed(x, d, EFFECT * d + g + rng.standard_normal(len(x)), EFFECT)


def cos2(rng: Generator, n: int = 500, p: int = 10) -> Draw:
    """Waves along one index: s = Σxⱼ/j, m = sin s + cos s, g = cos²s."""
    x = normal_controls(rng, n, p)
    s = x @ (1 / np.arange(1, p + 1))
    return partially_linear(rng, x, np.sin(s) + np.cos(s), np.cos(s) ** 2)


def sparse(rng: Generator, n: int = 200, p: int = 100, strength: float = 0.7) -> Draw:
    """Many controls, few of which matter: ρ = 0.5, g = Σxⱼ/j², m = strength × g."""
    x = normal_controls(rng, n, p, 0.5)
    g = x @ (1 / np.arange(1, p + 1) ** 2)
    return partially_linear(rng, x, strength * g, g)


def logistic(rng: Generator, n: int = 500, p: int = 20) -> Draw:
    """Chernozhukov et al. (2018): ρ = 0.7, m = x₁ + Λ(x₃)/4, g = Λ(x₁) + x₃/4."""
    x = normal_controls(rng, n, p, 0.7)
    return partially_linear(rng, x, x[:, 0] + expit(x[:, 2]) / 4, expit(x[:, 0]) + x[:, 2] / 4)


def squares(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """No linear signal at all: g = x₁² + x₂x₃, m = g/2."""
    x = normal_controls(rng, n, p)
    g = x[:, 0] ** 2 + x[:, 1] * x[:, 2]
    return partially_linear(rng, x, g / 2, g)


def steps(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """Jumps: g = m = [x₁ > 0] + [x₂ > 0.5][x₃ > 0]."""
    x = normal_controls(rng, n, p)
    g = 1.0 * (x[:, 0] > 0) + (x[:, 1] > 0.5) * (x[:, 2] > 0)
    return partially_linear(rng, x, g, g)


def _saturating(x: Matrix) -> Vector:
    return np.tanh(2 * x[:, 0]) + x[:, 1] / 2


def heavy(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """Heavy-tailed, heteroskedastic noise: g = tanh 2x₁ + x₂/2, m = g/2, u = t₅(1 + |x₁| + |v|)/3."""
    x = normal_controls(rng, n, p)
    g, v = _saturating(x), rng.standard_normal(n)
    u = rng.standard_t(5, n) * (1 + np.abs(x[:, 0]) + np.abs(v)) / 3
    d = g / 2 + v
    return observed(x, d, EFFECT * d + g + u, EFFECT)


def categories(rng: Generator, n: int = 1000, p: int = 10, levels: int = 30) -> Draw:
    """A further control c = 1, 2, ... with chances ∝ 1/c: g = sin c + x₁/2, m = g/2."""
    x = normal_controls(rng, n, p)
    chances = 1 / np.arange(1, levels + 1)
    c = 1 + rng.choice(levels, n, p=chances / chances.sum())
    g = np.sin(c) + x[:, 0] / 2
    return with_category(partially_linear(rng, x, g / 2, g), "c", "level ", c)


def clusters(rng: Generator, groups: int = 40, size: int = 25, p: int = 10) -> Draw:
    """g and m as in `heavy`; half the variance of u and of v is shared within a cluster."""
    group = np.repeat(np.arange(groups), size)
    x = normal_controls(rng, len(group), p)
    u, v = (rng.standard_normal((2, groups))[:, group] + rng.standard_normal((2, len(group)))) / np.sqrt(2)
    g = _saturating(x)
    d = g / 2 + v
    return observed(x, d, EFFECT * d + g + u, EFFECT).with_columns({"group": group}, cluster="group")


def panel(rng: Generator, units: int = 100, periods: int = 10, p: int = 10) -> Draw:
    """g and m as in `heavy`, plus one standard normal unit effect in both; the unit is absorbed."""
    unit = np.repeat(np.arange(units), periods)
    x = normal_controls(rng, len(unit), p)
    g, shared = _saturating(x), rng.standard_normal(units)[unit]
    draw = partially_linear(rng, x, g / 2 + shared, g + shared)
    return draw.with_columns({"unit": unit}, cluster="unit", fixed_effects=["unit"])


def with_category(draw: Draw, name: str, prefix: str, codes: Iterable[int]) -> Draw:
    """With a further control, whose levels are labels."""
    return draw.with_columns({name: [f"{prefix}{code}" for code in codes]}, controls=[*draw.spec["controls"], name])


def confounder(x: Matrix) -> Vector:
    """h = sin x₁ + |x₂| + x₃/2 − 0.8."""
    return np.asarray(np.sin(x[:, 0]) + np.abs(x[:, 1]) + x[:, 2] / 2 - 0.8)


def coin(rng: Generator, log_odds: Vector) -> Vector:
    """1 with chance Λ(log_odds), else 0."""
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(np.float64)


def varied(rng: Generator, n: int = 1000, p: int = 10, slope: float = 0.8) -> Draw:
    """An effect that varies: P(D = 1) = Λ(slope × h), Y = h + D(1 + x₁/2) + u. The ATE is 1."""
    return observed(*_varied(rng, n, p, slope, 0.0), 1.0, "ate")


def rare(rng: Generator, n: int = 2000, p: int = 10) -> Draw:
    """`varied` with about 4% treated, P(D = 1) = Λ(0.8h − 3.3), for the effect on the treated."""
    return observed(*_varied(rng, n, p, 0.8, -3.3), _rare_effect(), "att")


def yes_no(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """A yes/no outcome: D as in `varied`, P(Y = 1) = Λ(h − 2 + 0.7D)."""
    x = normal_controls(rng, n, p)
    h = confounder(x)
    d = coin(rng, 0.8 * h)
    return observed(x, d, coin(rng, h - 2 + 0.7 * d), _yes_no_effect(), "ate")


def _varied(rng: Generator, n: int, p: int, slope: float, shift: float) -> tuple[Matrix, Vector, Vector]:
    x = normal_controls(rng, n, p)
    h = confounder(x)
    d = coin(rng, slope * h + shift)
    return x, d, h + d * (1 + x[:, 0] / 2) + rng.standard_normal(n)


def expectation(function: Callable[[Matrix], Vector]) -> float:
    """The mean over three standard normal controls, on a grid that is finest across the kink in x₂."""
    coarse, fine = np.linspace(-6, 6, 25), np.linspace(-6, 6, 600)
    x = np.stack(np.meshgrid(coarse, fine, coarse), axis=-1).reshape(-1, 3)
    return float(np.average(function(x), weights=np.exp(-0.5 * (x**2).sum(axis=1))))


@cache
def _rare_effect() -> float:
    def chance(x: Matrix) -> Vector:
        return expit(0.8 * confounder(x) - 3.3)

    return expectation(lambda x: chance(x) * (1 + x[:, 0] / 2)) / expectation(chance)


@cache
def _yes_no_effect() -> float:
    return expectation(lambda x: expit(confounder(x) - 1.3) - expit(confounder(x) - 2))


DESIGNS = by_name(cos2, sparse, logistic, squares, steps, heavy, categories, varied, rare, yes_no, clusters, panel)
