"""`ols` with two and three fixed effects, beside pyfixest and fixest, with errors clustered by worker.

    python benchmarks/regression_speed.py [ROWS ...]

Workers are seen for ten years, and there is a firm for every 23. Times are of warm calls on data in memory, with
every core on offer. Neyman's include its checks, snapshot and report. fixest needs `Rscript`, with data.table.
"""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from harness import Timed, scratch, table, warm

import neyman

DESIGNS = {
    "two": "worker, year",
    "mixed": "worker, year, firm; a new firm each year",
    "ring": "worker, year, firm; each year to the next firm",
    "few": "worker, year, firm; 1% move each year",
}
PATIENCE = 6
FIXEST = """
library(fixest); setFixest_nthreads({threads}); setFixest_notes(FALSE); rows <- data.table::fread("rows.csv")
invisible(feols(y ~ d | worker + year, rows[1:5000]))
seconds <- c(); while (sum(seconds) < 1) seconds <- c(seconds, system.time(fit <- feols({formula}, rows, ~worker))[3])
cat(median(seconds), format(coef(fit)[1], digits = 15))
"""


@dataclass(frozen=True)
class Job:
    design: str
    n: int

    @property
    def effects(self):
        return ["worker", "year"] if self.design == "two" else ["worker", "year", "firm"]

    @property
    def formula(self):
        return f"y ~ d + x | {' + '.join(self.effects)}"

    def small(self):
        return Job("mixed", 30_000).draw()

    def draw(self):
        rng, workers, firms = np.random.default_rng(0), self.n // 10, self.n // 230
        worker, year = np.repeat(np.arange(workers), 10), np.tile(np.arange(2010, 2020), workers)
        if self.design == "ring":
            firm = np.arange(self.n) % firms
        else:
            moves = (year == 2010) | (rng.random(self.n) < (0.01 if self.design == "few" else 1))
            firm = rng.integers(firms, size=moves.sum())[np.cumsum(moves) - 1]
        level = rng.normal(size=workers)[worker] + rng.normal(size=firms)[firm] * (self.design != "two")
        x = rng.normal(size=self.n)
        d = level + x + rng.normal(size=self.n)
        y = d / 2 + x + level + (year - 2010) / 10 + rng.normal(size=self.n)
        return pd.DataFrame({"y": y, "d": d, "x": x, "worker": worker, "year": year, "firm": firm}, copy=False)


def ours(frame, job):
    keys = {"outcome": "y", "treatment": "d", "controls": "x", "fixed_effects": job.effects, "cluster": "worker"}
    return neyman.estimate(frame, method="ols", **keys, inline=True, cache=False).findings.effects[0].estimate


def py_fixest(frame, job):
    import pyfixest

    return pyfixest.feols(job.formula, frame, vcov={"CRV1": "worker"}).coef().iloc[0]


def fixest(job, limit):
    pl.from_pandas(job.draw()).write_csv("rows.csv")
    script = FIXEST.format(threads=os.cpu_count(), formula=job.formula)
    try:
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True, timeout=limit + job.n / 1e6)
    except subprocess.TimeoutExpired:
        return None
    seconds, estimate = map(float, done.stdout.split())
    return Timed(seconds, np.nan, estimate)


def row(job):
    mine = warm(ours, job)
    limit = PATIENCE * max(mine.seconds, 1)
    line = {"fixed effects": DESIGNS[job.design], "rows": f"{job.n:,}"}
    line |= {"Neyman": f"{mine.seconds:.2f}", "peak GB": f"{mine.gigabytes:.1f}"}
    for name, peer in (("pyfixest", warm(py_fixest, job, limit)), ("fixest", fixest(job, limit))):
        line[name] = f"{peer.seconds:.2f} ({peer.seconds / mine.seconds:.1f}×)" if peer else f"over {limit:.0f}"
        if peer and abs(peer.output - mine.output) > 1e-5:
            line[name] += f", off by {abs(peer.output - mine.output):.1g}"
    return line


if __name__ == "__main__":
    with scratch():
        table(
            row(Job(design, n)) for n in list(map(int, sys.argv[1:])) or (1_000_000, 10_000_000) for design in DESIGNS
        )
