"""The level and the power of the verdict on heterogeneity, beside those of its first split alone.

    python benchmarks/heterogeneity_verdict.py

The nuisances are known, so that only the test is measured. It takes about five minutes on one core.
"""

import numpy as np
from harness import table

from neyman.methods.heterogeneity.scores import Residuals, Scores, training_for
from neyman.methods.trees.training import Growth
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Column, Sample
from neyman.tasks.heterogeneity import held_out

OPTIONS = AnalysisOptions(outcome="y", treatment="d", controls=[])
# design, rows, modifiers, replications
CASES = [
    ("constant", 1000, 6, 300),
    ("constant", 400, 2, 300),
    ("constant, yes/no modifiers", 400, 3, 300),
    ("constant, skewed noise", 400, 4, 300),
    ("constant, 60 clusters", 600, 4, 300),
    ("slope", 1000, 6, 100),
    ("corner", 1000, 6, 100),
]


def draw(design, n, p, rng):
    x, d, noise = rng.normal(size=(n, p)), 1.0 * (rng.random(n) < 0.5), rng.normal(size=n)
    effect = {"slope": 1 + x[:, 0] / 4, "corner": 1 + 0.6 * (x[:, 0] > 0) * (x[:, -1] > 0)}.get(design, 1)
    clusters = ()
    if "yes/no" in design:
        x = 1.0 * (x > 0)
    if "skewed" in design:
        noise = (np.exp(noise) - np.exp(0.5)) * np.exp(x[:, 0] / 2)
    if "clusters" in design:
        group = np.arange(n) // 10
        x, d, noise = x[group], d[group], noise + rng.normal(size=60)[group]
        clusters = (Column("group", 1.0 * group, tuple(map(str, range(60)))),)
    y = (d - 0.5) * effect + noise
    controls = tuple(Column(f"x{j}", values.copy()) for j, values in enumerate(x.T))
    sample = Sample(np.arange(n), Column("y", y), (Column("d", d, ("0", "1")),), controls, clusters=clusters)
    return sample, Residuals(y, d - 0.5)


def measure(design, n, p, replications):
    rng, marks = np.random.default_rng(5), []
    for seed in range(replications):
        sample, residuals = draw(design, n, p, rng)
        scores, training = Scores(sample, [residuals.moment], OPTIONS), training_for(sample, residuals, sample.w)
        test = held_out(scores, residuals, training, Growth(seed=seed))[0]
        first = bool(test.slopes) and test.slopes[0].estimate > 0 and test.slopes[0].p_value < 0.1
        marks.append((test.p_value < 0.05, first, test.dealings))
    figures = zip(("rejected at 5%", "by one split", "mean splits"), np.mean(marks, axis=0), strict=True)
    return {"effect": design, "rows": n, "modifiers": p, "replications": replications} | dict(figures)


if __name__ == "__main__":
    table([measure(*case) for case in CASES])
