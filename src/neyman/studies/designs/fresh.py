"""Average-effect designs that resemble applications. No tuning has seen `clinic`, `factors` or `harvest`."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from neyman.studies.designs import Draw, by_name
from neyman.studies.designs.average import coin, normal_controls, observed, with_category


def earnings(rng: Generator, n: int = 1500) -> Draw:
    """Like a survey: age, skewed past income, schooling, two marks and a region; skewed noise. The ATE is 2."""
    z = normal_controls(rng, n, 4, 0.4)
    age, income, school = rng.integers(20, 65, n), np.exp(10 + 0.7 * z[:, 0]), np.round(12 + 2.5 * z[:, 1])
    married, urban, region = z[:, 2] > 0, z[:, 3] > -0.5, rng.integers(12, size=n)
    prime, rich, local = 1 - ((age - 45) / 20) ** 2, np.log(income) - 10, np.cos(2 * region)
    d = coin(rng, -0.6 - 0.6 * rich - 0.7 * prime + 0.5 * (school < 12) + 0.3 * local + 0.3 * urban)
    untreated = 10 + 3 * rich + 2 * prime + (school >= 16) * (1 + urban) + married + local
    noise = (2 + np.abs(rich)) * (rng.gamma(4, 0.5, n) - 2)
    x = np.column_stack([age, income, school, married, urban])
    return with_category(observed(x, d, untreated + d * (2 - rich) + noise, 2.0, "ate"), "region", "r", region)


def radial(rng: Generator, n: int = 1000, p: int = 15) -> Draw:
    """Distances, and θ = −1: ρ = 0.3, r = √(x₁² + x₂²), m = r + x₄/2, g = 2exp(−r²/2) + ln(1 + exp(x₃ − x₄))."""
    x = normal_controls(rng, n, p, 0.3)
    r = np.hypot(x[:, 0], x[:, 1])
    d = r + x[:, 3] / 2 + rng.standard_normal(n)
    g = 2 * np.exp(-(r**2) / 2) + np.logaddexp(0, x[:, 2] - x[:, 3])
    return observed(x, d, g - d + rng.standard_normal(n), -1.0)


def diagnoses(rng: Generator, n: int = 800, p: int = 150) -> Draw:
    """Many yes/no records, of which eight and one pair matter. The effect on the treated is 0.5."""
    x = (normal_controls(rng, n, p, 0.4) > np.linspace(0.2, 1.6, p)).astype(np.float64)
    risk = x[:, :32:4] @ np.linspace(1, 0.3, 8) + x[:, 0] * x[:, 8]
    d = coin(rng, 0.6 * risk - 2 + 0.5 * x[:, 2])
    return observed(x, d, risk + d / 2 + rng.standard_normal(n), 0.5, "att")


def prices(rng: Generator, n: int = 800, p: int = 12) -> Draw:
    """A demand curve with θ = −1.5: the month, a skewed cost and the dearer of two rivals move price and sales."""
    x = normal_controls(rng, n, p, 0.2)
    x[:, 0], x[:, 1] = rng.integers(1, 13, n), np.exp(x[:, 1])
    season, cost, rival = 2 * np.pi * x[:, 0] / 12, np.log1p(x[:, 1]), np.maximum(x[:, 2], x[:, 3])
    d = 0.5 * np.sin(season) + cost + 0.4 * rival + 0.8 * rng.standard_normal(n)
    g = np.sin(season + 0.5) - 0.5 * cost + 0.6 * rival + 0.3 * x[:, 4]
    return observed(x, d, g - 1.5 * d + rng.laplace(size=n), -1.5)


def clinic(rng: Generator, n: int = 1500, p: int = 25) -> Draw:
    """Five measures and 20 marks decide who is treated and who relapses. Treatment lowers the risk by 0.08."""
    x = normal_controls(rng, n, p, 0.3)
    x[:, 5:] = x[:, 5:] > 0.8
    frailty = 0.6 * x[:, 0] + 0.3 * (x[:, 1] ** 2 - 1) + 0.8 * (x[:, 2] > 1) + 0.5 * x[:, 5:9].sum(axis=1) - 0.5
    d = coin(rng, 0.7 * frailty - 0.5 + 0.3 * x[:, 3])
    relapsed = rng.random(n) < 0.1 + 0.7 * expit(frailty - 1) - 0.08 * d
    return observed(x, d, 1.0 * relapsed, -0.08, "ate")


def factors(rng: Generator, n: int = 600, p: int = 60) -> Draw:
    """Nothing is sparse: every control measures one of three traits, and each trait's mean score confounds. θ = 1."""
    x = (np.tile(rng.standard_normal((n, 3)), p // 3) + 1.5 * rng.standard_normal((n, p // 3 * 3))) / 1.8
    first, second, third = (1.6 * x[:, trait::3].mean(axis=1) for trait in range(3))
    d = coin(rng, 0.7 * first - 0.5 * second)
    return observed(x, d, d + first - 0.5 * second + np.tanh(third) + rng.standard_normal(n), 1.0)


def harvest(rng: Generator, n: int = 1200, p: int = 8) -> Draw:
    """Fertiliser, with θ = 3: rain has a best level, heat harms past a point, and soils and weather set the dose."""
    x = normal_controls(rng, n, p, 0.3)
    soil = rng.integers(6, size=n)
    rain, heat, fertile = np.exp(-((x[:, 0] - 0.5) ** 2) / 2), np.maximum(x[:, 1] - 0.5, 0), np.sin(1.3 * soil)
    d = 2 + rain - 0.4 * heat - 0.5 * fertile + 0.3 * x[:, 2] + 0.6 * rng.standard_normal(n)
    y = 3 * d + 2 * rain * (1 + 0.3 * fertile) - 1.5 * heat + fertile + 0.4 * x[:, 3] + rng.standard_normal(n)
    return with_category(observed(x, d, y, 3.0), "soil", "s", soil)


DESIGNS = by_name(earnings, radial, diagnoses, prices, clinic, factors, harvest)
