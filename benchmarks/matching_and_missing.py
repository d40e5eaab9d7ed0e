"""Coverage of the kinds of matching, and of weighting for missing outcomes. The effect is 1 throughout.

python benchmarks/matching_and_missing.py
"""

import numpy as np
from harness import table
from scipy.special import expit

from neyman import InputError, registry
from neyman.sample import Column, Sample

ROWS, REPLICATIONS = 1000, 300
MATCHINGS = [
    {"match_on": "mahalanobis"},
    {"exact": "site"},
    {"exact": "site", "bias_correction": False},
    {"replacement": False},
    {"replacement": False, "bias_correction": False},
    {"replacement": False, "match_on": "mahalanobis"},
    {"replacement": False, "neighbours": 2, "exact": "site"},
]


def sample_of(y, d, x, *categories):
    controls = (*(Column(f"x{j}", values.copy()) for j, values in enumerate(x.T)), *categories)
    return Sample(np.arange(ROWS), Column("y", y), (Column("d", 1.0 * d, ("0", "1")),), controls)


def curved(rng):
    """An eighth of the rows are treated, and the outcome has a square that the linear correction misses."""
    x, site = rng.normal(size=(ROWS, 3)), rng.integers(3, size=ROWS)
    d = rng.random(ROWS) < expit(-2.2 + x[:, 0] / 2 + site / 4)
    y = x[:, 0] + x[:, 0] ** 2 / 2 + x[:, 1] + site + d * (1 + x[:, 1]) + rng.normal(size=ROWS)
    return sample_of(y, d, x, Column("site", 1.0 * site, ("a", "b", "c")))


def with_gaps(rng):
    """A quarter of the outcomes are lost, most of them where the effect is large."""
    x = rng.normal(size=(ROWS, 2))
    d = rng.random(ROWS) < expit(x[:, 1] / 2)
    y = x.sum(axis=1) + d * (1 + 2 * x[:, 0]) + rng.normal(size=ROWS)
    return sample_of(np.where(rng.random(ROWS) < expit(-1.5 + x[:, 0] + d / 2), np.nan, y), d, x)


def measure(design, name, keys):
    (method,) = (one for one in registry.every_method() if one.name == name)
    options, effects = method.options(outcome="y", treatment="d", controls=[], learner="linear", **keys), []
    for seed in range(REPLICATIONS):
        try:
            effects.append(method.estimate(design(np.random.default_rng(seed)), options).effects[0])
        except InputError:
            continue
    estimates = np.array([effect.estimate for effect in effects])
    return {
        "method": name,
        "keys": ", ".join(f"{key}: {value}" for key, value in keys.items()),
        "refused": REPLICATIONS - len(effects),
        "coverage": np.mean([effect.ci_low < 1 < effect.ci_high for effect in effects]),
        "bias": estimates.mean() - 1,
        "se ÷ sd": np.mean([effect.se for effect in effects]) / estimates.std(),
    }


if __name__ == "__main__":
    table([measure(curved, "matching", keys) for keys in MATCHINGS])
    table([measure(with_gaps, name, {}) for name in ("ate", "att", "ipw", "matching")])
