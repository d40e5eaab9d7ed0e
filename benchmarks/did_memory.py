"""The peak memory of `did` on 180,000 rows of repeated cross-sections: 50 states, 12 years, 4 cohorts, 5 controls.

python benchmarks/did_memory.py [LEARNER ...]
"""

import sys

import numpy as np
import pandas as pd
from harness import NEYMAN, scratch, table, timed

ROWS, STATES, YEARS = 180_000, 50, 12
FLAGS = ["--method", "did", "--data", "data.parquet", "--outcome", "y", "--treatment", "first", "--time", "year"]
FLAGS += ["--controls", "x*", "--inline", "--threads", "1"]


def survey():
    """The effect is 1."""
    rng = np.random.default_rng(0)
    state, year = rng.integers(STATES, size=ROWS), 2001 + rng.integers(YEARS, size=ROWS)
    first = np.array([0, 2004, 2006, 2008, 2010])[state % 5]
    x = rng.normal(size=(ROWS, 5)) + 0.2 * (first > 0)[:, None]
    y = rng.normal(size=STATES)[state] + x[:, 0] * (year - 2000) / 10 + x[:, 1] + rng.normal(size=ROWS)
    controls = {f"x{number + 1}": values for number, values in enumerate(x.T)}
    return pd.DataFrame(
        {"state": state, "year": year, "first": first, "y": y + ((first > 0) & (year >= first))} | controls
    )


def measured(learners):
    with scratch():
        survey().to_parquet("data.parquet")
        for learner in learners:
            for errors, flags in (("by state", ["--unit", "state"]), ("by row", [])):
                done = timed(*NEYMAN, "run", *FLAGS, *flags, "--learner", learner)
                yield {
                    "learner": learner,
                    "errors": errors,
                    "seconds": f"{done.seconds:.0f}",
                    "peak GB": f"{done.gigabytes:.2f}",
                }


if __name__ == "__main__":
    table(measured(sys.argv[1:] or ["linear", "lasso", "auto"]))
