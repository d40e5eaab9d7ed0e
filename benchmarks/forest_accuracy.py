"""The causal forest's accuracy beside grf's on the same data, its heterogeneity test, and its group effects.

    python benchmarks/forest_accuracy.py [effects] [test] [groups]

grf's scores come from forest_peer.py. Ours are kept in results/forest_neyman.json, and a run resumes from them:
delete that file to measure afresh. IHDP is read from NEYMAN_REFERENCE_DIR, and left out without it.
"""

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from forest_peer import CASES, KEPT, POWER_REPLICATIONS, SEED, draws, judge
from harness import table

import neyman
from neyman.studies.designs import Draw, generator
from neyman.studies.designs.heterogeneous import DESIGNS

OURS = KEPT.with_name("forest_neyman.json")
GROUP_REPLICATIONS = 300
HEADINGS = ("RMSE", "grf's RMSE", "RMSE ratio", "coverage", "grf's coverage", "score", "grf's score", "score ratio")


def measured(
    name: str, cases: Iterable[Draw], marks: Callable[[Draw, neyman.Result], Any], **keys: Any
) -> pd.DataFrame:
    """`marks` of each draw's result, under default settings but for `keys`."""
    kept = json.loads(OURS.read_text()) if OURS.exists() else {}
    done = kept.setdefault(name, [])
    for seed, draw in islice(enumerate(cases), len(done), None):
        result = neyman.estimate(
            draw.frame, **draw.spec, **keys, seed=seed, inline=True, cache=False, threads=1, tree_depth=0
        )
        done.append({key: round(value, 6) for key, value in marks(draw, result).items()})
        shutil.rmtree(result.folder)
        OURS.write_text(json.dumps(kept))
    return pd.DataFrame(done)


def effects() -> None:
    def marks(draw: Draw, result: neyman.Result) -> dict[str, float]:
        found = result.table("cate") if draw.new_rows is None else result.predict(draw.new_rows)
        return judge(draw, found["cate"], found["se"])

    peer, rows = json.loads(KEPT.read_text()), {}
    for case in [*CASES, "ihdp"]:
        if len(found := measured(case, draws(case), marks, heterogeneity=False)):
            ours, theirs = _means(found, case), _means(pd.DataFrame(peer[case]), case)
            rows[case] = pd.concat([ours, theirs.add_prefix("grf's "), (ours / theirs).add_suffix(" ratio")])
    scores = pd.DataFrame(rows).T[list(HEADINGS)]
    ratios = np.exp(np.log(scores.filter(like="ratio")).mean())
    scores.loc["mean, geometric for ratios"] = pd.concat([ratios, scores.filter(like="coverage").mean()])
    table(scores.reset_index(names="design"))


def _means(scores: pd.DataFrame, case: str) -> pd.Series:
    """IHDP's replications differ in scale, and are customarily compared by the mean of their RMSEs."""
    rmse = np.sqrt(scores["mse"]).mean() if case == "ihdp" else np.sqrt(scores["mse"].mean())
    return scores.assign(RMSE=rmse).rename(columns={"interval_score": "score"}).mean()


def grouped(design: str, count: int, test: bool) -> pd.DataFrame:
    """At n = 1,000 with 200 trees, in the six groups that thirds of x1 and halves of x3 make."""

    def labelled(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(g=2 * (3 * frame["x1"]).astype(int) + (frame["x3"] > 0.5))

    cases = [DESIGNS[design](generator(SEED, replication), n=1000) for replication in range(count)]
    truth = labelled(pd.concat(draw.new_rows for draw in cases)).groupby("g")["effect"].mean().to_numpy()

    def marks(_: Draw, result: neyman.Result) -> dict[str, float]:
        table = result.table("groups")
        return {
            "p": result.diagnostics.get("heterogeneity_p_value", 1.0),
            "coverage": np.mean((table.ci_low <= truth) & (truth <= table.ci_high)),
            "joint": float(np.all((table.joint_low <= truth) & (truth <= table.joint_high))),
            "variance": np.mean(table.se**2),
            "squared_error": np.mean((table.estimate - truth) ** 2),
        }

    with_groups = (Draw(labelled(draw.frame), draw.truth, draw.spec) for draw in cases)
    return measured(f"groups {design}", with_groups, marks, trees=200, groups="g", heterogeneity=test)


def test() -> None:
    size, power = (
        np.mean(grouped(*case, test=True).p < 0.05) for case in (("constant", 500), ("weak", POWER_REPLICATIONS))
    )
    peer = np.mean(np.array(json.loads(KEPT.read_text())["weak_rate_z"]) > 1.644854)
    rates = {"constant effect": size, "weak effect": power, "weak effect, by grf's held-out RATE": peer}
    table([{"case": case, "rejected at 5%": f"{rate:.3f}"} for case, rate in rates.items()])


def groups() -> None:
    rows = []
    for design, count in (("constant", 500), ("weak", POWER_REPLICATIONS), ("confounded", GROUP_REPLICATIONS)):
        found = grouped(design, count, test=design != "confounded").mean()
        ratio = np.sqrt(found.variance / found.squared_error)
        figures = {"coverage": found.coverage, "joint coverage": found.joint, "se / RMSE": ratio}
        rows.append({"design": design, "replications": count} | {key: f"{one:.3f}" for key, one in figures.items()})
    table(rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (effects, test, groups)}
    for name in sys.argv[1:] or studies:
        studies[name]()
