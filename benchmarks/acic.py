"""The default `att` on the 77 settings of the 2016 Atlantic Causal Inference Conference's competition.

NEYMAN_REFERENCE_DIR=... python benchmarks/acic.py [--every 1] [--seed 0] [--keep FILE]

Errors are in units of the outcome's standard deviation. With `--keep`, an interrupted run resumes from that file.
"""

import argparse
import os
import time
from pathlib import Path

import pandas as pd
from harness import scratch, table

import neyman


def estimated(frame, controls, seed):
    start = time.process_time()
    keys = {"method": "att", "outcome": "y", "treatment": "z", "controls": controls, "seed": seed, "threads": 1}
    try:
        effect = neyman.estimate(frame, inline=True, cache=False, **keys).findings.effects[0]
    except neyman.InputError:
        return {"seconds": time.process_time() - start}
    figures = {key: getattr(effect, key) for key in ("estimate", "se", "ci_low", "ci_high")}
    return figures | {"seconds": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=lambda name: Path(name).absolute())
    given = parser.parse_args()
    folder = Path(os.environ["NEYMAN_REFERENCE_DIR"]) / "acic2016"
    x, outcomes = pd.read_parquet(folder / "x.parquet"), pd.read_parquet(folder / "outcomes.parquet")
    truth = pd.read_csv(folder / "truth.csv").iloc[:: given.every]
    rows = pd.read_csv(given.keep).to_dict("records") if given.keep and given.keep.exists() else []
    with scratch():
        for setting in sorted(set(truth.setting) - {row["setting"] for row in rows}):
            own = outcomes[outcomes.setting == setting].reset_index(drop=True)
            rows.append({"setting": setting, **estimated(x.assign(z=own.z, y=own.y), list(x.columns), given.seed)})
            if given.keep:
                pd.DataFrame(rows).to_csv(given.keep, index=False)
    every = truth.merge(pd.DataFrame(rows))
    found = every.dropna()
    errors = (found.estimate - found.satt) / found.sd_y
    summary = {
        "settings": len(every),
        "refused": len(every) - len(found),
        "RMSE": f"{(errors**2).mean() ** 0.5:.4f}",
        "bias": f"{errors.mean():.4f}",
        "coverage": found.satt.between(found.ci_low, found.ci_high).mean(),
        "mean se": f"{(found.se / found.sd_y).mean():.4f}",
        "CPU seconds": found.seconds.mean(),
    }
    table([summary])


if __name__ == "__main__":
    main()
