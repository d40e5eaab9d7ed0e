"""Warm inline calls beside the peers, by learner and by shape of data. Estimates are in brackets.

    python benchmarks/calls.py [GROUP ...]

Neyman's seconds include checking the data, the snapshot, the diagnostics and the report.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from contenders import Job, race, shown
from harness import scratch, table

from neyman.studies.designs import Draw, average, identification

BOTH = ("DoubleML", "dml-rs")


def decaying(rng, n, p, method="plr", curved=False):
    """Controls correlated as 0.5^|j−k|, with slopes 1/j². All but `plr` have a yes/no treatment. The effect is 0.5."""
    x = rng.standard_normal((p, n))
    for j in range(1, p):
        x[j] = 0.5 * x[j - 1] + np.sqrt(0.75) * x[j]
    g = 1 / np.arange(1, p + 1) ** 2 @ x + (np.sin(2 * x[1]) + x[2] * x[3] / 2 if curved else 0)
    d = 0.7 * g + rng.standard_normal(n) if method == "plr" else average.coin(rng, 0.7 * g).astype(int)
    controls = [f"x{j + 1}" for j in range(p)]
    frame = pd.DataFrame(x.T, columns=controls, copy=False).assign(d=d, y=0.5 * d + g + rng.standard_normal(n))
    return Draw(frame, 0.5, {"method": method, "outcome": "y", "treatment": "d", "controls": controls})


def cubic(rng, n, p):
    """Of the size and shape of Efron's cholesterol trial."""
    x = rng.standard_normal(n)
    frame = pd.DataFrame({"x": x, "y": 30 + 25 * x - 3 * x**3 + 22 * rng.standard_normal(n)})
    return Draw(frame, 4.0, {"method": "cp_selection", "outcome": "y", "controls": "x", "degree": 6, "sigma": 22})


def job(method, n, p, learner=None, peers=(), **keys):
    return Job(partial(decaying, method=method, curved=learner in ("boosting", "auto")), n, p, learner, keys, peers)


def identified(learner, *sizes):
    """DiD's rows are units, of six periods each."""
    designs = (partial(identification.instrument, strength=200), identification.compliers, identification.staggered)
    return [Job(design, *size, learner, peers=BOTH) for design, size in zip(designs, sizes, strict=True)]


GROUPS = {
    "lasso": [
        job(method, *shape, "lasso", BOTH)
        for shape in ((1_000, 50), (500, 2_000), (100_000, 200))
        for method in ("plr", "ate")
    ],
    "boosting": [job(method, 10_000, 20, "boosting", ("DoubleML",)) for method in ("plr", "ate")],
    "stack": [job("plr", 10_000, 20, "auto", ("DoubleML",), repeats=1)],
    "identification": [
        *identified("lasso", (10_000, 50), (5_000, 50), (2_000, 20)),
        *identified("forest", (4_000, 20), (4_000, 20), (1_500, 20)),
    ],
    "selection": [
        *(job("double_selection", *shape, peers=("hdmpy", "pdslasso")) for shape in ((5_000, 500), (500, 5_000))),
        job("double_selection", 50_000, 1_000, peers=("hdmpy", "pdslasso")),
        job("double_selection", 1_000_000, 200),
        Job(cubic, 164, 1, keys={"at": -2.0, "resamples": 4000}),
    ],
    "matching": [job("matching", 1_000_000, 10, "linear", estimand=estimand) for estimand in ("att", "ate")],
    "million": [job("plr", 1_000_000, 50, "auto")],
}


def row(one):
    mine, peers, ratio = race(one)
    method = replace(one, n=100, p=5).draw().spec["method"]
    return {
        "call": ", ".join(filter(None, [f"`{method}`", one.keys.get("estimand"), one.learner])),
        "rows × controls": f"{one.n:,} × {one.p:,}",
        "Neyman": shown(mine),
        "peak GB": f"{mine.gigabytes:.2f}",
        "peers": "; ".join(f"{name} {said}" for name, said in peers.items()),
        "against the fastest": ratio,
    }


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"Unknown: {', '.join(unknown)}. The groups are {', '.join(GROUPS)}.")
    with scratch():
        table(row(one) for group in sys.argv[1:] or GROUPS for one in GROUPS[group])
