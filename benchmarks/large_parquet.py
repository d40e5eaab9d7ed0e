"""Loading and checking Parquet, and a whole lasso run, at 1,000,000 and 10,000,000 rows of 20 columns.

python benchmarks/large_parquet.py [ROWS ...]
"""

import json
import multiprocessing
import sys

from harness import NEYMAN, confounded, scratch, table, timed

FLAGS = ["--data", "data.parquet", "--outcome", "y", "--treatment", "d", "--controls", "x*"]
CHECKS = """
import time
from neyman.api import prepare
from neyman.inputs import checks
from neyman.tasks.load import load
plan = prepare("data.parquet", {"outcome": "y", "treatment": "d", "controls": "x*"})
(sample,), start = load(plan), time.perf_counter()
checks.check(sample, plan.spec.analyses[0].options)
print(time.perf_counter() - start)
"""


def write(n):
    confounded(n, 18).to_parquet("data.parquet")


def main(sizes):
    rows = []
    for n in sizes:
        with scratch():
            # In another process, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write, args=(n,))
            writer.start()
            writer.join()
            size = n * 20 * 8 / 1e9
            commands = {
                "`neyman check`": ["check"],
                "`neyman run`, PLR with lasso": ["run", "--learner", "lasso", "--inline"],
            }
            for name, words in commands.items():
                done = timed(*NEYMAN, *words, *FLAGS)
                memory = f"{done.gigabytes:.2f} GB ({done.gigabytes / size:.1f}× the data)"
                rows.append({"rows": f"{n:,}", "what": name, "seconds": f"{done.seconds:.1f}", "peak memory": memory})
            alone = json.loads(timed(sys.executable, "-c", CHECKS).output)
            rows.append({"rows": f"{n:,}", "what": "the checks alone", "seconds": f"{alone:.2f}", "peak memory": ""})
    table(rows)


if __name__ == "__main__":
    main([int(n) for n in sys.argv[1:]] or [1_000_000, 10_000_000])
