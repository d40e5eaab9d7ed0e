"""Every method, on a small and a large input, through the command line and Python, beside its fastest peer.

    python benchmarks/methods.py [small large whole] [METHOD ...]

Commands use the defaults: `cold` starts the server, `warm` finds it running, and `cached` repeats that run. Peers have
no stack, so both sides of a comparison use the lasso, or 500 trees. `whole` puts the whole tracked command beside a
plain DoubleML script.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from contenders import OURS, Job, ours, race
from harness import NEYMAN, confounded, scratch, table, timed, warm

from neyman.studies.designs import Draw

SIZES = {"small": (1_500, 12), "large": (18_000, 30)}
METHODS = {
    **{method: {} for method in ("plr", "ate", "att", "riesz", "matching", "ipw", "causal_forest", "double_selection")},
    **{method: {"instruments": "z"} for method in ("pliv", "late", "lasso_iv")},
    "post_selection": {"treatment": None},
    "cp_selection": {"treatment": None, "controls": "x1", "degree": 5, "at": 1.0},
    "front_door": {"mediator": "m"},
    "did": {"time": "period", "unit": "unit"},
}
GRF_LIKE = {"trees": 500, "learner": {"kind": "forest", "trees": 25}}
"""grf centres with a quarter as many trees, which five folds share."""
RACES = {
    **dict.fromkeys(("plr", "ate", "att", "pliv", "late", "did"), ("lasso", {}, ("DoubleML", "dml-rs"))),
    "causal_forest": (None, GRF_LIKE, ("grf",)),
    "double_selection": (None, {}, ("hdmpy", "pdslasso")),
}
DOUBLEML = """
import sys, doubleml, pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV
forest = dict(n_estimators=100, min_samples_leaf=5, max_features=7, n_jobs=-1)
forests = RandomForestRegressor(**forest), RandomForestClassifier(**forest)
learners = forests if sys.argv[1] == "forest" else (LassoCV(), LassoCV())
print(doubleml.DoubleMLPLR(doubleml.DoubleMLData(pd.read_parquet("data.parquet"), "y", "d"), *learners).fit().summary)
"""


def design(rng, n, p, method):
    """Confounded data, with an instrument, a mediator or a panel of three periods where the method needs one."""
    frame, keys = confounded(n, p, seed=21), METHODS[method]
    controls, untreated = list(frame.columns[:p]), frame.y - frame.d
    if "instruments" in keys:
        frame["z"] = 1.0 * (rng.random(n) < 0.5)
        frame["d"] = 1.0 * (2 * frame.z - 1 + frame.x1 / 2 + rng.normal(size=n) > 0)
    if "mediator" in keys:
        frame["m"] = frame.d + rng.normal(size=n) > 0.5
    if "unit" in keys:
        frame["unit"], frame["period"] = np.divmod(np.arange(n), 3)
        frame[controls] = frame.groupby("unit")[controls].transform("first")  # as dml-rs requires
        frame["d"] = 1.0 * ((frame.unit % 2 == 0) & (frame.period == 2))
    spec = {"method": method, "outcome": "y", "treatment": "d", "controls": controls}
    return Draw(frame.assign(y=untreated + frame.d, d=frame.d.astype(int)), 1.0, spec | keys)


def one_method(method, size):
    job = Job(partial(design, method=method), *SIZES[size])
    draw = job.draw()
    draw.frame.to_parquet("data.parquet")
    Path("analysis.yaml").write_text(json.dumps(draw.spec | {"data": "data.parquet"}))
    run = [*NEYMAN, "run", "analysis.yaml", "--seed", list(METHODS).index(method)]  # so that no two share fits
    row = {"method": f"`{method}`"}
    if size == "small":  # a start takes as long at any size
        timed(*NEYMAN, "stop")
        row["cold"] = f"{timed(*run, '--no-cache').seconds:.1f}"
    first, again, inline = timed(*run), timed(*run), warm(ours, job)
    row |= {"warm": f"{first.seconds:.1f}", "cached": f"{again.seconds:.1f}", "peak GB": f"{first.gigabytes:.2f}"}
    row |= {"Python, inline": f"{inline.seconds:.2f}", "like the peers": "", "peers": "none", "against the fastest": ""}
    if method in RACES:
        mine, peers, row["against the fastest"] = race(Job(job.design, job.n, job.p, *RACES[method]))
        row["like the peers"] = f"{mine.seconds:.3f}"
        row["peers"] = "; ".join(f"{name} {said.split(' (')[0]}" for name, said in peers.items())
    return row


def whole():
    for learner, n, p in (("forest", 10_000, 20), ("lasso", 100_000, 200)):
        confounded(n, p, seed=13).to_parquet("data.parquet")
        keys = {"data": "data.parquet", "outcome": "y", "treatment": "d", "controls": "x*"}
        Path("analysis.yaml").write_text(json.dumps(keys | {"learner": OURS.get(learner, learner)}))
        mine, peer = timed(*NEYMAN, "run", "analysis.yaml"), timed(sys.executable, "-c", DOUBLEML, learner)
        yield {
            "PLR with": f"{learner}, {n:,} × {p}",
            "`neyman run`": f"{mine.seconds:.1f} s, {mine.gigabytes:.2f} GB",
            "DoubleML script": f"{peer.seconds:.1f} s, {peer.gigabytes:.2f} GB",
            "speed-up": f"{peer.seconds / mine.seconds:.1f}×",
        }


if __name__ == "__main__":
    chosen = [method for method in METHODS if method in sys.argv] or METHODS
    with scratch():
        timed(*NEYMAN, "example", "nsw")
        timed(*NEYMAN, "run", "nsw.yaml")  # starts the server
        for part in [word for word in sys.argv[1:] if word in (*SIZES, "whole")] or [*SIZES, "whole"]:
            table(whole() if part == "whole" else (one_method(method, part) for method in chosen))
