"""Coverage, length and power of 95% intervals with few clusters, few treated units and small arms.

    python benchmarks/small_samples.py [--replications N] [--seed S] [CASE ...]

Each case is run with no effect, and again with one that the oracle finds about four times in five. The oracle knows
the estimator's sampling distribution, which is taken from the runs with no effect. Each finished case is a row of
results/small_samples.csv, and is not run again unless it is named.
"""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import RESULTS, scratch

from neyman.errors import InputError
from neyman.methods.inference import variance
from neyman.options.study import Study
from neyman.studies.designs import generator
from neyman.studies.plan import plan

KEPT = RESULTS / "small_samples.csv"
LINEAR = {"learner": "linear", "repeats": 1}
WEBB = np.sqrt([0.5, 1.0, 1.5, 0.5, 1.0, 1.5]) * [1, 1, 1, -1, -1, -1]


def case(design, keys=LINEAR, **parameters):
    return {"design": design, **parameters}, keys


def by(method, **keys):
    return LINEAR | {"method": method} | keys


CASES = {
    **{f"plr, {count} clusters": case("unequal_clusters", clusters=count) for count in (5, 10, 20, 50)},
    **{
        f"plr with fixed effects, {treated} of {count}": case("few_switchers", clusters=count, treated=treated)
        for treated, count in ((2, 5), (2, 30), (3, 12), (4, 30), (6, 50))
    },
    "plr with fixed effects, 4 of 30, twice as noisy": case("few_switchers", noise=2),
    **{
        f"did, {treated} of {count}": case("few_adopters", {}, clusters=count, treated=treated)
        for treated, count in ((4, 8), (4, 30), (6, 50))
    },
    **{
        f"ate, {treated} of {count}": case("treated_clusters", clusters=count, treated=treated)
        for treated, count in ((2, 5), (3, 20), (4, 30), (6, 12))
    },
    "plr, 10 pairs of clusters": case("paired_clusters"),
    "plr, 4 of 30, five splits": case("treated_clusters", by("plr", repeats=5)),
    "ipw, 4 of 30": case("treated_clusters", {"learner": "linear", "method": "ipw"}),
    "late, 6 of 30": case("encouraged_clusters", treated=6),
    **{f"{method}, rare": case("rare_events", by(method)) for method in ("ate", "att", "plr")},
    "ate, rare, 50 untreated": case("rare_events", treated=1450),
    "ate, rare, weighted": case("rare_events", weights=0.7),
    "ate, rare, in a group": case("rare_events", by("ate", groups="x2"), treated=200),
    "late, rare": case("rare_among_offered"),
    **{f"{method}, skewed": case("skewed_spending", by(method)) for method in ("ate", "plr")},
    "att, skewed, 50 untreated": case("skewed_spending", by("att"), treated=1450),
    "ipw, skewed": case("skewed_spending", {"learner": "linear", "method": "ipw"}),
    "corrected matching, rare": case("rare_events", by("matching", bias_correction=True, estimand="ate")),
    "double_selection, skewed": case("skewed_spending", {"method": "double_selection"}),
}


def wild_bootstrap_rejects(draw, rng):
    """The restricted wild cluster bootstrap of least squares' t statistic, with Webb's weights and 399 draws."""
    frame = draw.frame
    columns = frame[["y", "d", *draw.spec["controls"]]].assign(constant=1.0)
    if "unit" in frame:
        columns = columns.join(pd.get_dummies(frame.period, dtype=float))
        columns -= columns.groupby(frame.unit).transform("mean")
    if "pair" in frame:
        columns -= columns.groupby(frame.pair).transform("mean")
    (y, d), x = columns[["y", "d"]].to_numpy().T, columns.drop(columns=["y", "d"]).to_numpy()
    members, inverse = pd.get_dummies(frame.site, dtype=float).to_numpy(), np.linalg.pinv(x)
    y, d = y - x @ (inverse @ y), d - x @ (inverse @ d)
    weights = np.column_stack([np.ones(members.shape[1]), rng.choice(WEBB, (members.shape[1], 399))])
    outcomes = members * y[:, None]
    outcomes -= x @ (inverse @ outcomes)
    slopes = d @ outcomes / (d @ d)
    scores = (members * d[:, None]).T @ (outcomes - np.outer(d, slopes))
    statistics = np.abs(slopes @ weights) / np.linalg.norm(scores @ weights, axis=0)
    return np.mean(statistics >= statistics[0] * (1 - 1e-9)) <= 0.05


def replications(design, keys, effect, count, seed):
    """A row for each: the headline, or the first group's effect."""
    (cell,) = plan(Study(designs=[design | {"effect": effect}], estimators={"own": keys}))
    rows = []
    for number in range(count):
        rng = generator(seed, number)
        draw = cell.design(rng)
        try:
            findings = cell.estimate(draw, int(rng.integers(2**31)))
        except InputError:
            rows.append({})
            continue
        found = findings.sections["groups"].table[0] if "groups" in keys else vars(findings.effects[0])
        row = {"estimate": found["estimate"], "se": found["se"]}
        if pieces := found.get("confidence_set") or [(found["ci_low"], found["ci_high"])] * (found["se"] is not None):
            ends = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in pieces]
            row["length"] = sum(high - low for low, high in ends)
            row["covers"] = any(low <= effect <= high for low, high in ends)
            row["rejects"] = not any(low <= 0 <= high for low, high in ends)
        if isinstance(draw.truth, dict) and found["joint_low"] is not None:
            row["band"] = all(one.joint_low <= draw.truth[one.name] <= one.joint_high for one in findings.effects)
        if "site" in draw.frame and "z" not in draw.frame:
            row["wild"] = wild_bootstrap_rejects(draw, rng)
        rows.append(row)
    return pd.DataFrame(rows, columns=["estimate", "se", "length", "covers", "rejects", "band", "wild"], dtype=float)


def measure(design, keys, count, seed):
    null = replications(design, keys, 0.0, count, seed)
    low, high = null.estimate.quantile([0.025, 0.975])
    effect = float(f"{(high - low) * 2.8 / 3.92:.2g}")
    moved = replications(design, keys, effect, count, seed + 1)
    with patch.object(variance, "adjustment", return_value=None), patch.object(variance, "skews", return_value=None):
        plain = replications(design, keys, 0.0, count, seed)
    return {
        "replications": count,
        "with_interval": null.covers.notna().mean(),
        "coverage": null.covers.mean(),
        "coverage_with_effect": moved.covers.mean(),
        "joint_coverage": null.band.mean(),
        "plain_jackknife_coverage": plain.covers.mean(),
        "wild_bootstrap_coverage": 1 - null.wild.mean(),
        "se_over_sd": null.se.mean() / null.estimate.std(),
        "length_over_oracle": null.length.median() / (high - low),
        "effect": effect,
        "power": moved.rejects.mean(),
        "oracle_power": 1 - moved.estimate.dropna().between(low, high).mean(),
        "wild_bootstrap_power": moved.wild.mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--replications", type=int, default=300)
    parser.add_argument("--seed", type=int, default=500)
    given = parser.parse_args()
    done = pd.read_csv(KEPT, index_col="case").to_dict("index") if KEPT.exists() else {}
    with scratch():
        for name in given.cases or [name for name in CASES if name not in done]:
            done[name] = measure(*CASES[name], given.replications, given.seed + 2 * list(CASES).index(name))
            pd.DataFrame.from_dict(done, orient="index").round(3).to_csv(KEPT, index_label="case")
    print(pd.read_csv(KEPT).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
