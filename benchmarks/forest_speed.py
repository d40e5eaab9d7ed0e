"""The forests' speed beside grf, EconML, DoubleML and dml-rs, in one run, with the same trees and threads.

    python benchmarks/forest_speed.py [CASE ...] [--threads 2] [--shrink 1]

`million`, which measures memory and has no peer, runs only when named.
grf needs `Rscript` on the PATH, with grf and jsonlite. Times are of warm, inline, uncached calls. A fit includes
centring and out-of-bag effects. grf centres with max(50, trees/4) trees a nuisance; we spread as many over five folds.
"""

import argparse
import os
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from contenders import FOREST
from forest_peer import SEED, grf
from harness import confounded, scratch, table, timed

import neyman
from neyman.studies.designs import generator
from neyman.studies.designs.heterogeneous import DESIGNS

CAUSAL = {
    "small": (2_000, 10, 2000),
    "medium": (10_000, 20, 2000),
    "econml": (10_000, 20, 400),
    "tall": (100_000, 20, 100),
    "wide": (10_000, 200, 500),
}
"""Rows, columns and trees. EconML runs in the first and the third."""
NEW_ROWS = 5_000


def clock(work):
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def centring_trees(trees):
    return max(50, trees // 4) // 5


def ours(draw, trees, threads, **keys):
    keys |= {"learner": {"kind": "forest", "trees": centring_trees(trees)}, "trees": trees, "threads": threads}
    return neyman.estimate(draw.frame, **draw.spec, **keys, inline=True, cache=False)


def econml(draw, trees, threads):
    from econml.dml import CausalForestDML
    from sklearn.ensemble import RandomForestRegressor

    centring = RandomForestRegressor(centring_trees(trees), min_samples_leaf=5, max_features=0.5, n_jobs=threads)
    model = CausalForestDML(
        model_y=centring, model_t=centring, cv=5, n_estimators=trees, n_jobs=threads, random_state=0
    )
    return model.fit(draw.frame["y"], draw.frame["d"], X=draw.frame[draw.spec["controls"]].to_numpy())


def causal(case, threads, shrink):
    n, p, trees = CAUSAL[case]
    n, trees = max(n // shrink, 300), max(trees // shrink // 4 * 4, 16)
    draw = DESIGNS["steep"](generator(SEED, 0), n=n, p=p)
    new = pd.concat(DESIGNS["steep"](generator(SEED, part + 1), n=10, p=p).new_rows for part in range(NEW_ROWS // 1000))

    def rmse(cate):
        return f"{np.sqrt(np.mean((np.asarray(cate) - new['effect'].to_numpy()) ** 2)):.3f}"

    fit, result = clock(partial(ours, draw, trees, threads, heterogeneity=False, tree_depth=0))
    predict, found = clock(partial(result.predict, new))
    whole, _ = clock(partial(ours, draw, trees, threads))
    peer = grf("time", draw.frame, new, trees, threads)
    row = {
        "rows × columns, trees": f"{n:,} × {p}, {trees:,}",
        "fit, s": f"{fit:.2f}",
        "grf": f"{peer['fit']:.1f} ({peer['fit'] / fit:.1f}×)",
        "with every heterogeneity tool": f"{whole:.2f} ({peer['fit'] / whole:.1f}×)",
        f"{NEW_ROWS:,} effects and errors, s": f"{predict:.2f}",
        "grf's": f"{peer['predict']:.2f} ({peer['predict'] / predict:.1f}×)",
        "RMSE": rmse(found["cate"]),
        "grf's RMSE": rmse(peer["cate"]),
        "EconML's fit": "",
        "EconML's RMSE": "",
    }
    if case in ("small", "econml"):
        econml(DESIGNS["steep"](generator(SEED, 0), n=200), 8, threads)
        seconds, model = clock(partial(econml, draw, trees, threads))
        row["EconML's fit"] = f"{seconds:.1f} ({seconds / fit:.1f}×)"
        row["EconML's RMSE"] = rmse(model.effect(new[draw.spec["controls"]].to_numpy()))
    return row


def plr(threads, shrink):
    import dml_rs
    import doubleml
    from sklearn.ensemble import RandomForestRegressor

    frame = confounded(max(10_000 // shrink, 300), 20)

    def with_neyman():
        learner = {"kind": "forest", "trees": 100, "min_leaf": 5, "features": 7}
        keys = {"outcome": "y", "treatment": "d", "controls": "x*", "learner": learner, "threads": threads}
        return neyman.estimate(frame, **keys, inline=True, cache=False).predictions[["outcome", "treatment"]].T.values

    def with_doubleml():
        forest = RandomForestRegressor(**FOREST, n_jobs=threads, random_state=0)
        return doubleml.DoubleMLPLR(doubleml.DoubleMLData(frame, "y", "d"), forest, forest).fit().predictions.values()

    def with_dml_rs():
        model = dml_rs.PLR(dml_rs.RandomForestRegressor(**FOREST), dml_rs.RandomForestRegressor(**FOREST))
        return map(model.fit(dml_rs.DmlData(frame, "y", "d")).result_.predictions, ("ml_l", "ml_m"))

    rows, ours_seconds = [], None
    for name, work in (("Neyman", with_neyman), ("DoubleML", with_doubleml), ("dml-rs", with_dml_rs)):
        seconds, fitted = clock(work)
        ours_seconds = ours_seconds or seconds
        errors = {
            f"held-out MSE of {key}": f"{np.mean((frame[key] - np.ravel(values)) ** 2):.4f}"
            for key, values in zip("yd", fitted, strict=True)
        }
        rows.append(
            {f"PLR, {len(frame):,} × 20": name, "s": f"{seconds:.2f} ({seconds / ours_seconds:.1f}×)", **errors}
        )
    return rows


def million(threads, shrink):
    """A whole command, in its own process, so that its peak memory is its own."""
    n = 1_000_000 // shrink
    DESIGNS["steep"](generator(SEED, 0), n=n, p=20).frame.to_parquet("million.parquet")
    flags = "--data million.parquet --method causal_forest --outcome y --treatment d --controls x* --trees 500 --inline"
    settings = ["--set", "learner={kind: forest, trees: 10}", f"threads={threads}"]
    run = timed(sys.executable, "-P", "-m", "neyman", "run", *flags.split(), *settings)
    return [{"rows × columns, trees": f"{n:,} × 20, 500", "s": f"{run.seconds:.0f}", "peak GB": f"{run.gigabytes:.2f}"}]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CAUSAL, "plr"], help=", ".join([*CAUSAL, "plr", "million"]))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--shrink", type=int, default=1, help="Divide the sizes by this, for a quick check.")
    given = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(given.threads)  # dml-rs
    with scratch():
        warm = DESIGNS["steep"](generator(SEED, 0), n=300)
        ours(warm, 16, given.threads).predict(warm.new_rows)
        if chosen := [case for case in given.cases if case in CAUSAL]:
            table([causal(case, given.threads, given.shrink) for case in chosen])
        for study in (plr, million):
            if study.__name__ in given.cases:
                table(study(given.threads, given.shrink))


if __name__ == "__main__":
    main()
