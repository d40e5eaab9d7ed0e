"""The default's coverage, beside its own candidates and the peers.

    python benchmarks/coverage_table.py [replications.parquet ...]

Runs the study `coverage.yaml`, unless given the output of runs of it. Writes results/coverage.csv.
"""

import sys

import numpy as np
import pandas as pd
from harness import RESULTS, STUDY_FILES, table

import neyman


def rmse(error: pd.Series) -> float:
    return float(np.sqrt((error**2).mean()))


def summary(rows: pd.DataFrame) -> pd.Series:
    error = rows["estimate"] - rows["truth"]
    alone = rows.filter(like="estimate.").dropna(axis="columns").sub(rows["truth"], axis="index").apply(rmse)
    return pd.Series(
        {
            "replications": len(rows),
            "coverage": rows["covered"].mean(),
            "bias/se": error.mean() / rows["se"].mean(),
            "se/sd": rows["se"].mean() / error.std(),
            "RMSE": rmse(error),
            "best candidate": alone.idxmin().removeprefix("estimate."),
            "RMSE over its": rmse(error) / alone.min(),
        }
    )


def beside_peers(ours: pd.DataFrame) -> pd.DataFrame:
    """Coverage (RMSE). A peer is judged on the first draws, as many as it has finished on every design."""
    peers = pd.read_csv(RESULTS / "coverage_peers.csv")
    finished = peers.groupby(["estimator", "replication"])["design"].transform("size") == peers["design"].nunique()
    peers = peers[finished].assign(covered=(peers["estimate"] - peers["truth"]).abs() <= 1.959964 * peers["se"])
    rows = pd.concat([ours[ours["design"].isin(peers["design"])].assign(estimator="Neyman"), peers])
    cells = rows.groupby(["design", "estimator"], sort=False).apply(
        lambda one: f"{one['covered'].mean():.2f} ({rmse(one['estimate'] - one['truth']):.3f})"
    )
    beside = cells.unstack().loc[peers["design"].unique(), rows["estimator"].unique()]
    beside.loc["mean"] = rows.groupby("estimator")["covered"].mean().map("{:.3f}".format)
    beside.loc["draws of each"] = rows.groupby("estimator")["replication"].nunique().astype(str)
    return beside


if __name__ == "__main__":
    if sys.argv[1:]:
        replications = pd.concat(map(pd.read_parquet, sys.argv[1:]), ignore_index=True)
    else:
        replications = neyman.simulate(STUDY_FILES / "coverage.yaml").findings.tables["replications"]
    found = replications.groupby("design", sort=False).apply(summary).reset_index()
    found.to_csv(RESULTS / "coverage.csv", index=False, float_format="%.4f")
    table(found)
    table(beside_peers(replications).reset_index())
