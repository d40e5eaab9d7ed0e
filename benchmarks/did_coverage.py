"""How often `did`'s 95% intervals cover, on designs without controls whose shocks are serially correlated.

python benchmarks/did_coverage.py [REPLICATIONS]
"""

import sys

import numpy as np
import pandas as pd
from harness import scratch, table

from neyman.api import prepare
from neyman.evidence.parallel_trends import TrendBounds
from neyman.tasks.load import load

PERIODS, START, EFFECT = 10, 7, 1.0
KEYS = {"method": "did", "outcome": "y", "treatment": "d", "unit": "unit", "time": "t", "controls": []}


def panel(rng, units, treated):
    """Each unit's shocks have an autocorrelation of 0.7."""
    shocks = rng.normal(size=(units, PERIODS))
    for period in range(1, PERIODS):
        shocks[:, period] = 0.7 * shocks[:, period - 1] + 0.7 * shocks[:, period]
    unit, t = np.divmod(np.arange(units * PERIODS), PERIODS)
    return pd.DataFrame({"unit": unit, "t": t, "group": unit < treated, "y": shocks.ravel() + unit % 5})


def estimated(frame, **keys):
    plan = prepare(frame.assign(y=frame.y + EFFECT * frame.d), KEYS | keys)
    (sample,), (analysis,) = load(plan), plan.spec.analyses
    return analysis.method.estimate(sample, analysis.options)


def headline(frame):
    effect = estimated(frame).effects[0]
    return effect.ci_low, effect.ci_high


def shifting_shares(rng):
    """40 states whose numbers of rows follow their levels more and more closely."""
    states = panel(rng, 40, 20).eval(f"d = group and t >= {START}")
    rows = states.loc[states.index.repeat(5 + rng.poisson(5 + states.group * states.t * (states.unit % 5)))]
    return headline(rows.assign(y=rows.y + rng.normal(size=len(rows))))


def switching(rng):
    """200 units whose treatment changes with a chance of 0.15 in each period."""
    status = (rng.integers(2, size=(200, 1)) + np.cumsum(rng.random((200, PERIODS)) < 0.15, axis=1)) % 2
    return headline(panel(rng, 200, 0).assign(d=status.ravel()))


def violated(kind, slopes, treated):
    """The treated drift by these slopes, which are the worst that a size of 1, or of 0.1, allows."""

    def interval(rng):
        frame = panel(rng, treated + 100, treated).eval(f"d = group and t >= {START}")
        frame["y"] += frame.group * np.cumsum([0, *slopes])[frame.t]
        found = estimated(frame, trend_bounds={"relative": 1, "smoothness": 0.1 * (kind == "smoothness")})
        (bounds,) = found.of_kind(TrendBounds)
        return getattr(bounds, "relative" if kind == "relative" else "smoothness")[0].interval

    return interval


def measured(replications):
    designs = {"cross-sections, shifting shares": shifting_shares, "treatments that end": switching}
    drifts = {"relative": [0, 0, 0, 0, 0, 1, 1, 1, 1], "smoothness": 0.1 * np.arange(9), "straight line": [0.3] * 9}
    for kind, slopes in drifts.items():
        designs |= {f"{kind}, {treated} treated": violated(kind, slopes, treated) for treated in (12, 100)}
    with scratch():
        for name, design in designs.items():
            ends = np.array([design(np.random.default_rng([1, number])) for number in range(replications)])
            covered = (ends[:, 0] <= EFFECT) & (ends[:, 1] >= EFFECT)
            yield {"design": name, "coverage": f"{covered.mean():.1%}", "mean length": f"{np.diff(ends).mean():.2f}"}


if __name__ == "__main__":
    table(measured(int(sys.argv[1]) if sys.argv[1:] else 300))
