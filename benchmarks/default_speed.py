"""The default `ate` and `plr` beside DoubleML with stock LightGBM, in CPU seconds on one thread.

python benchmarks/default_speed.py [ROWSxCONTROLS ...]

Each shape takes the next of three designs in turn, since what the stack keeps depends on the design.
"""

import sys
import time
import warnings
from itertools import cycle

import doubleml
import numpy as np
import pandas as pd
from harness import scratch, table
from lightgbm import LGBMClassifier, LGBMRegressor
from threadpoolctl import threadpool_limits

import neyman

SHAPES = ["2000x8", "3000x150", "8000x15", "12000x50", "30000x5", "50000x100", "300000x12", "1000000x5"]
STOCK = {"verbose": -1, "n_jobs": 1}


def curves(x):
    return np.cos(2 * x[:, 0]) + np.maximum(x[:, 1], 0) - x[:, 2] * x[:, 3] / 2


def index(x):
    return 2 * np.tanh(x @ (0.7 ** np.arange(x.shape[1]))) + x[:, 1] ** 2 / 4


def boxes(x):
    return 1.5 * (x[:, 0] > 0.3) * (x[:, 1] < 0.5) - (np.abs(x[:, 2]) > 1) + (x[:, 3] > 0) * np.sin(x[:, 4])


def drawn(design, rows, controls):
    """The effect is 1 in every row."""
    rng = np.random.default_rng([rows, controls])
    x = rng.standard_normal((rows, controls))
    level = design(x)
    d = 1.0 * (rng.random(rows) < 1 / (1 + np.exp((level.mean() - level) * 0.6)))
    names = [f"x{j + 1}" for j in range(controls)]
    return pd.DataFrame(x, columns=names).assign(d=d, y=d + level + rng.standard_normal(rows)), names


def ours(frame, controls, method):
    keys = {"method": method, "outcome": "y", "treatment": "d", "controls": controls, "threads": 1}
    effect = neyman.estimate(frame, inline=True, cache=False, **keys).findings.effects[0]
    return (effect.estimate - 1) / effect.se


def theirs(frame, controls, method):
    model = {"ate": doubleml.DoubleMLIRM, "plr": doubleml.DoubleMLPLR}[method]
    fitted = model(doubleml.DoubleMLData(frame, "y", "d", controls), LGBMRegressor(**STOCK), LGBMClassifier(**STOCK))
    fitted.fit()
    return (fitted.coef[0] - 1) / fitted.se[0]


def timed(contender, *arguments):
    start = time.process_time()
    error = contender(*arguments)
    return time.process_time() - start, error


def compared(shapes, ratios):
    for shape, design in zip(shapes, cycle([curves, index, boxes])):
        frame, controls = drawn(design, *map(int, shape.split("x")))
        for method in ("ate", "plr"):
            (own, own_error), (other, other_error) = (timed(one, frame, controls, method) for one in (ours, theirs))
            ratios.append(other / own)
            yield {
                "rows × controls": f"{len(frame):,} × {len(controls)}",
                "design": design.__name__,
                "method": method,
                "Neyman": f"{own:.1f}",
                "DoubleML": f"{other:.1f}",
                "speed-up": f"{ratios[-1]:.1f}×",
                "errors, in standard errors": f"{own_error:+.1f}; {other_error:+.1f}",
            }


def main():
    warnings.simplefilter("ignore")
    ratios = []
    with scratch(), threadpool_limits(1):
        for rows in (500, 12_000):  # loads the kernels
            ours(*drawn(curves, rows, 5), "plr")
        table(compared(sys.argv[1:] or SHAPES, ratios))
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.2f}×")


if __name__ == "__main__":
    main()
