"""Designs for instruments, Riesz representers, the front door and difference-in-differences.

All have standard normal controls and the confounder h of `varied`; u and v are standard normal, and θ = 0.5.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from neyman.sample import Vector
from neyman.studies.designs import Draw, by_name
from neyman.studies.designs.average import EFFECT, coin, confounder, expectation, normal_controls, observed, varied

COHORTS = (3, 5)
PERIODS = 6


def _errors(rng: Generator, n: int, correlation: float) -> tuple[Vector, Vector]:
    v = rng.standard_normal(n)
    return correlation * v + np.sqrt(1 - correlation**2) * rng.standard_normal(n), v


def instrument(rng: Generator, n: int = 1000, p: int = 10, strength: float = 10, instruments: int = 1) -> Draw:
    """z = h/2 + ζ, D = ζ√(F/n) + h/2 + v, Y = θD + h + u, corr(u, v) = 0.9. `strength` is F, for each instrument."""
    x = normal_controls(rng, n, p)
    h, own, (u, v) = confounder(x), rng.standard_normal((instruments, n)), _errors(rng, n, 0.9)
    d = own.sum(axis=0) * np.sqrt(strength / n) + h / 2 + v
    columns = {f"z{j + 1}" if instruments > 1 else "z": h / 2 + values for j, values in enumerate(own)}
    return observed(x, d, EFFECT * d + h + u, EFFECT, "pliv").with_columns(columns, instruments=list(columns))


def compliers(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """P(z = 1) = Λ(h/2), D = [2z − 1 + h/2 + v > 0], Y = θD + h + u, corr(u, v) = 0.5."""
    x = normal_controls(rng, n, p)
    h, (u, v) = confounder(x), _errors(rng, n, 0.5)
    z = coin(rng, h / 2)
    d = np.where(2 * z - 1 + h / 2 + v > 0, 1.0, 0.0)
    return observed(x, d, EFFECT * d + h + u, EFFECT, "late").with_columns({"z": z}, instruments="z")


def dose(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """D = h/2 + v(0.5 + Λ(x₁)), Y = D + D²x₁/4 + h + u. The average derivative is 1 + E[x₁ sin x₁]/4."""
    x = normal_controls(rng, n, p)
    h = confounder(x)
    d = h / 2 + rng.standard_normal(n) * (0.5 + expit(x[:, 0]))
    return observed(x, d, d + d**2 * x[:, 0] / 4 + h + rng.standard_normal(n), 1 + np.exp(-0.5) / 4, "riesz")


def thin(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """`varied` with thin overlap: P(D = 1) = Λ(2h)."""
    draw = varied(rng, n, p, slope=2.0)
    return replace(draw, spec=draw.spec | {"method": "riesz"})


def mediated(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """An unseen v confounds: P(D = 1) = Λ(h/2 + v), P(M = 1) = Λ(2D − 1 + x₁/2), Y = M + h + v + u."""
    x = normal_controls(rng, n, p)
    h, v = confounder(x), rng.standard_normal(n)
    d = coin(rng, h / 2 + v)
    m = coin(rng, 2 * d - 1 + x[:, 0] / 2)
    draw = observed(x, d, m + h + v + rng.standard_normal(n), _mediated_effect(), "front_door")
    return draw.with_columns({"m": m}, mediator="m")


def moderated(rng: Generator, n: int = 1000, p: int = 10) -> Draw:
    """`mediated` with a varying effect: P(M = 1) = Λ(1.5D − 1 + h/2), Y = M(1 + x₁/2 + v/2) + h + v + u."""
    x = normal_controls(rng, n, p)
    h, v = confounder(x), rng.standard_normal(n)
    d = coin(rng, h / 2 + v)
    m = coin(rng, 1.5 * d - 1 + h / 2)
    y = m * (1 + x[:, 0] / 2 + v / 2) + h + v + rng.standard_normal(n)
    return observed(x, d, y, _moderated_effect(), "front_door").with_columns({"m": m}, mediator="m")


def staggered(rng: Generator, units: int = 500, p: int = 10) -> Draw:
    """First treated in period 3, 5 or never of 6, with odds exp(h/2) : 1 : 1.

    In period t, Y = unit effect + t·h/4 + θ × periods treated so far + u. The truth is of the overall effect and of
    each point of the event study.
    """
    x = normal_controls(rng, units, p)
    h = confounder(x)
    early = coin(rng, h / 2 - np.log(2)) == 1
    first = np.where(early, COHORTS[0], np.where(rng.random(units) < 0.5, COHORTS[1], np.inf))
    unit, period = np.divmod(np.arange(units * PERIODS), PERIODS)
    treated_for = np.maximum(period + 2 - first[unit], 0)
    y = rng.standard_normal(units)[unit] + (period + 1) * h[unit] / 4 + EFFECT * treated_for
    draw = observed(x[unit], 1.0 * (treated_for > 0), y + rng.standard_normal(len(unit)), 0.0, "did")
    truth = {"d": _staggered_effect()} | {f"d, period {e:+d}": EFFECT * max(e + 1, 0) for e in range(-4, 4)}
    return replace(draw, truth=truth).with_columns({"unit": unit, "period": period + 1}, unit="unit", time="period")


@cache
def _mediated_effect() -> float:
    return expectation(lambda x: expit(1 + x[:, 0] / 2) - expit(x[:, 0] / 2 - 1))


@cache
def _moderated_effect() -> float:
    return expectation(lambda x: (expit(confounder(x) / 2 + 0.5) - expit(confounder(x) / 2 - 1)) * (1 + x[:, 0] / 2))


@cache
def _staggered_effect() -> float:
    """The mean over all treated periods of all units."""
    share = expectation(lambda x: expit(confounder(x) / 2 - np.log(2)))
    shares, lengths = np.array([share, (1 - share) / 2]), PERIODS + 1 - np.array(COHORTS)
    return float(EFFECT * np.average((lengths + 1) / 2, weights=shares * lengths))


DESIGNS = by_name(instrument, compliers, dose, thin, mediated, moderated, staggered)
