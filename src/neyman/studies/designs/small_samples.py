"""Designs in which few clusters, few treated units or a small arm carry the effect.

Clusters have log-normal sizes, and their shocks follow an autoregression with coefficient 0.8 over time. There are
two standard normal controls, and `effect` is the true effect.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from neyman.sample import Matrix, Rows, Vector
from neyman.studies.designs import Draw, by_name
from neyman.studies.designs.average import normal_controls, observed

PERSISTENCE = 0.8


def _persistent(rng: Generator, units: int, periods: int) -> Matrix:
    """A stationary autoregression with variance 1 for each unit."""
    return normal_controls(rng, units, periods, PERSISTENCE)


def _cells(rng: Generator, clusters: int, periods: int, spread: float) -> tuple[Rows, Rows]:
    """Each row's cluster and period. A cluster has about three rows in a period, and `spread` is their log's sd."""
    sizes = np.ceil(2.5 * rng.lognormal(0, spread, clusters)).astype(np.intp)
    cluster = np.repeat(np.arange(clusters), sizes * periods)
    return cluster, np.arange(len(cluster)) % periods


def unequal_clusters(rng: Generator, clusters: int = 10, spread: float = 0.8, effect: float = 0.0) -> Draw:
    """A continuous treatment over 8 periods. Half of its noise and of the outcome's is a cluster's persistent shock."""
    cluster, period = _cells(rng, clusters, 8, spread)
    x = normal_controls(rng, len(cluster), 2)
    v, u = (_persistent(rng, clusters, 8)[cluster, period] + rng.standard_normal(len(x)) for _ in range(2))
    d = x[:, 0] / 2 + v
    return observed(x, d, effect * d + x[:, 0] + u, effect).with_columns({"site": cluster}, cluster="site")


def treated_clusters(
    rng: Generator, clusters: int = 30, treated: int = 4, spread: float = 0.8, noise: float = 1.0, effect: float = 0.0
) -> Draw:
    """A cluster-randomized trial over 8 periods. The treated clusters' shocks are `noise` times as large."""
    cluster, period = _cells(rng, clusters, 8, spread)
    x, d = normal_controls(rng, len(cluster), 2), np.where(cluster < treated, 1.0, 0.0)
    shocks = np.where(d == 1, noise, 1.0) * _persistent(rng, clusters, 8)[cluster, period]
    y = effect * d + x[:, 0] + shocks + rng.standard_normal(len(x))
    return observed(x, d, y, effect, "ate").with_columns({"site": cluster}, cluster="site")


def paired_clusters(rng: Generator, pairs: int = 10, spread: float = 0.8, effect: float = 0.0) -> Draw:
    """`treated_clusters` with one cluster of each pair treated, and the pair as a fixed effect."""
    draw = treated_clusters(rng, 2 * pairs, pairs, spread, effect=effect)
    pair = draw.frame["site"].to_numpy() % pairs
    draw = replace(draw, frame=draw.frame.assign(y=draw.frame["y"] + rng.standard_normal(pairs)[pair]))
    return draw.with_columns({"pair": pair}, method="plr", fixed_effects="pair")


def encouraged_clusters(rng: Generator, clusters: int = 30, treated: int = 4, effect: float = 0.0) -> Draw:
    """`treated_clusters` as an instrument z: D = [2z − 1 + v > 0], where v is also in the outcome."""
    draw = treated_clusters(rng, clusters, treated)
    z, v = draw.frame["d"].to_numpy(), rng.standard_normal(len(draw.frame))
    d = 1.0 * (2 * z - 1 + v > 0)
    frame = draw.frame.assign(d=d, y=draw.frame["y"] + effect * d + v / 2, z=z)
    return Draw(frame, effect, draw.spec | {"method": "late", "instruments": "z"})


def few_switchers(
    rng: Generator, clusters: int = 30, treated: int = 4, spread: float = 0.8, noise: float = 1.0, effect: float = 0.0
) -> Draw:
    """Sites of several units over 10 periods, with unit and period effects. Treated sites switch after the sixth."""
    cluster, period = _cells(rng, clusters, 10, spread)
    unit = np.arange(len(cluster)) // 10
    x, d = normal_controls(rng, len(cluster), 2), np.where((cluster < treated) & (period >= 6), 1.0, 0.0)
    shocks = np.where(cluster < treated, noise, 1.0) * _persistent(rng, clusters, 10)[cluster, period]
    y = (
        effect * d
        + x[:, 0]
        + rng.standard_normal(unit[-1] + 1)[unit]
        + period / 5
        + shocks
        + rng.standard_normal(len(x))
    )
    columns = {"site": cluster, "unit": unit, "period": period}
    return observed(x, d, y, effect).with_columns(columns, cluster="site", fixed_effects=["unit", "period"])


def few_adopters(
    rng: Generator, clusters: int = 30, treated: int = 4, spread: float = 0.8, noise: float = 1.0, effect: float = 0.0
) -> Draw:
    """`few_switchers` as a difference in differences without controls. The event study has a truth too."""
    draw = few_switchers(rng, clusters, treated, spread, noise, effect)
    keys = {"method": "did", "outcome": "y", "treatment": "d", "controls": [], "unit": "unit", "time": "period"}
    truth = {"d": effect} | {f"d, period {since:+d}": effect * (since >= 0) for since in range(-6, 4) if since != -1}
    return Draw(draw.frame, truth, keys | {"cluster": "site"})


def _small_arm(rng: Generator, n: int, treated: int) -> tuple[Matrix, Vector]:
    """Controls, and a treatment that `treated` rows take, with odds in proportion to exp(0.3x₁)."""
    x, d = normal_controls(rng, n, 2), np.zeros(n)
    d[np.argsort(0.3 * x[:, 0] + rng.logistic(size=n))[-treated:]] = 1
    return x, d


def _with_weights(rng: Generator, draw: Draw, spread: float) -> Draw:
    return draw.with_columns({"w": rng.lognormal(0, spread, len(draw.frame))}, weights="w") if spread else draw


def rare_events(
    rng: Generator, n: int = 1500, treated: int = 50, rate: float = 0.03, weights: float = 0.0, effect: float = 0.0
) -> Draw:
    """A yes/no outcome with the chance 2Λ(x₁) × `rate`, plus the effect. `weights` is the sd of the weights' log."""
    x, d = _small_arm(rng, n, treated)
    y = np.where(rng.random(n) < 2 * rate * expit(x[:, 0]) + effect * d, 1.0, 0.0)
    return _with_weights(rng, observed(x, d, y, effect, "ate"), weights)


def skewed_spending(
    rng: Generator, n: int = 1500, treated: int = 50, rate: float = 0.2, weights: float = 0.0, effect: float = 0.0
) -> Draw:
    """The outcome of `rare_events` times a log-normal amount with mean 1 and a log's sd of 1."""
    draw = rare_events(rng, n, treated, rate, weights, effect)
    return replace(draw, frame=draw.frame.assign(y=draw.frame["y"] * rng.lognormal(-0.5, 1, n)))


def rare_among_offered(rng: Generator, n: int = 1500, offered: int = 80, effect: float = 0.0) -> Draw:
    """Few rows are offered the treatment, and 70% of them take it. The outcome is that of `rare_events`."""
    x, z = _small_arm(rng, n, offered)
    d = z * (rng.random(n) < 0.7)
    y = np.where(rng.random(n) < 0.06 * expit(x[:, 0]) + effect * d, 1.0, 0.0)
    return observed(x, d, y, effect, "late").with_columns({"z": z}, instruments="z")


DESIGNS = by_name(unequal_clusters, treated_clusters, paired_clusters, encouraged_clusters, few_switchers)
DESIGNS |= by_name(few_adopters, rare_events, skewed_spending, rare_among_offered)
