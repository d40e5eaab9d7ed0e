"""Runs grf on the accuracy and power studies, and keeps its scores in results/forest_grf.json.

    python benchmarks/forest_peer.py

Needs `Rscript` on the PATH, with grf and jsonlite. It resumes where it stopped, and takes about half an hour.
IHDP is read from NEYMAN_REFERENCE_DIR, and left out without it.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neyman.studies.designs import Draw, generator
from neyman.studies.designs.heterogeneous import DESIGNS

HERE = Path(__file__).resolve().parent
KEPT = HERE / "results" / "forest_grf.json"
SEED = 2027

CASES: dict[str, tuple[str, dict[str, int], int]] = {
    **{name: (name, {}, 20) for name in ("steep", "constant", "jump", "spread", "confounded")},
    "wager_athey_confounded_d2": ("wager_athey_confounded", {"p": 2}, 20),
    "wager_athey_confounded_d10": ("wager_athey_confounded", {"p": 10}, 20),
    "wager_athey_smooth_d2": ("wager_athey_smooth", {"p": 2}, 5),
    "wager_athey_smooth_d8": ("wager_athey_smooth", {"p": 8}, 5),
    "wager_athey_sharp_d2": ("wager_athey_sharp", {"p": 2}, 5),
}
"""By name: the design, its parameters and the number of replications."""

POWER_REPLICATIONS = 300


def draws(case: str, seed: int = SEED) -> Iterator[Draw]:
    """The replications of a case. IHDP has no new rows: it is judged out of bag, against `effect`."""
    if case != "ihdp":
        design, parameters, count = CASES[case]
        yield from (DESIGNS[design](generator(seed, r), **parameters) for r in range(count))
    elif folder := os.environ.get("NEYMAN_REFERENCE_DIR"):
        table = pd.read_parquet(Path(folder) / "data" / "ihdp.parquet")
        names = [f"x{j + 1}" for j in range(25)]
        spec = {"method": "causal_forest", "outcome": "y", "treatment": "d", "controls": names}
        for _, rows in table.rename(columns={"treatment": "d", "tau": "effect"}).groupby("replication"):
            yield Draw(rows[[*names, "d", "y", "effect"]].reset_index(drop=True), rows["effect"].mean(), spec)


def judge(draw: Draw, cate: Any, se: Any = None) -> dict[str, float]:
    """The mean squared error and, given errors, the 95% intervals' coverage and interval score."""
    truth = (draw.frame if draw.new_rows is None else draw.new_rows)["effect"].to_numpy()
    miss = np.abs(np.asarray(cate) - truth)
    scores = {"mse": float(np.mean(miss**2))}
    if se is not None and draw.new_rows is not None:
        reach = 1.959964 * np.asarray(se)
        scores["coverage"] = float(np.mean(miss <= reach))
        scores["interval_score"] = float(np.mean(2 * reach + 40 * np.maximum(miss - reach, 0)))
    return scores


def grf(job: str, train: pd.DataFrame, new: pd.DataFrame | None, trees: int, threads: int = 1) -> Any:
    """One job of forest_peer.R."""
    with tempfile.TemporaryDirectory() as folder:
        train.drop(columns="effect", errors="ignore").to_csv(Path(folder) / "train.csv", index=False)
        if new is not None:
            new.to_csv(Path(folder) / "new.csv", index=False)
        command = ["Rscript", str(HERE / "forest_peer.R"), job, folder, str(trees), str(threads)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def main() -> None:
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    for case in [*CASES, "ihdp"]:
        done = kept.setdefault(case, [])
        for draw in list(draws(case))[len(done) :]:
            job = "out_of_bag" if draw.new_rows is None else "new_rows"
            done.append(judge(draw, **grf(job, draw.frame, draw.new_rows, trees=2000)))
            KEPT.write_text(json.dumps(kept))
    if "weak_rate_z" not in kept:
        frames = (DESIGNS["weak"](generator(SEED, r)).frame for r in range(POWER_REPLICATIONS))
        stacked = pd.concat(frame.assign(replication=r) for r, frame in enumerate(frames))
        kept["weak_rate_z"] = grf("rate", stacked, None, trees=200)["z"]
        KEPT.write_text(json.dumps(kept))


if __name__ == "__main__":
    main()
