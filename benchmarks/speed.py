"""The timings in docs/benchmarks.md. It needs the `peers` group, R with grf and fixest, a quiet machine and an hour.

uv run --group peers python benchmarks/speed.py
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for script in (
        "orchestration.py",
        "methods.py",
        "calls.py",
        "forest_speed.py",
        "regression_speed.py",
        "large_parquet.py",
    ):
        print(f"\n## {script}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script)], check=True)
