"""DoubleML and EconML on the average-effect designs, as in the study `coverage.yaml` but on other draws.

    python benchmarks/coverage_peers.py [--replications 100] [--peers "DoubleML lasso" EconML]

Appends to results/coverage_peers.csv, and resumes from it. Both peers get categories as dummies, and a panel
demeaned by unit. DoubleML is told the clusters; EconML keeps them whole in its folds, but has no clustered error.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import doubleml
import numpy as np
import pandas as pd
from econml.dml import LinearDML
from econml.dr import LinearDRLearner
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from threadpoolctl import threadpool_limits

from neyman.studies.designs import Draw, generator
from neyman.studies.designs.average import DESIGNS

SEED = 1
OUTPUT = Path(__file__).parent / "results" / "coverage_peers.csv"
FOREST = {"n_estimators": 100, "min_samples_leaf": 5, "max_features": 1 / 3}
BOOSTING = {"n_estimators": 100, "learning_rate": 0.05, "num_leaves": 8, "n_jobs": 1, "verbose": -1}
LOGISTIC_LASSO = {"l1_ratios": (1,), "solver": "liblinear", "scoring": "neg_log_loss"}
LEARNERS = {
    "forest": (RandomForestRegressor(**FOREST), RandomForestClassifier(**FOREST)),
    "lasso": (LassoCV(), LogisticRegressionCV(**LOGISTIC_LASSO)),
    "LightGBM": (LGBMRegressor(**BOOSTING), LGBMClassifier(**BOOSTING)),
}


def as_numbers(draw: Draw) -> pd.DataFrame:
    table = pd.get_dummies(draw.frame[["y", "d", *draw.spec["controls"]]], dtype=float)
    for name in draw.spec.get("fixed_effects", ()):
        table -= table.groupby(draw.frame[name]).transform("mean")
    return table


def double_ml(draw: Draw, learner: str) -> tuple[float, float]:
    table, cluster = as_numbers(draw), draw.spec.get("cluster")
    regressor, classifier = LEARNERS[learner]
    if cluster:
        table[cluster] = draw.frame[cluster]
    data = doubleml.DoubleMLData(table, "y", "d", cluster_cols=cluster)
    if draw.spec["method"] == "plr":
        model = doubleml.DoubleMLPLR(data, regressor, regressor)
    else:
        outcome = classifier if table["y"].nunique() == 2 else regressor
        score = "ATE" if draw.spec["method"] == "ate" else "ATTE"
        model = doubleml.DoubleMLIRM(data, outcome, classifier, score=score)
    model.fit()
    return model.coef[0], model.se[0]


def econ_ml(draw: Draw) -> tuple[float, float]:
    table, cluster = as_numbers(draw), draw.spec.get("cluster")
    y, d, controls = table["y"], table["d"], table.drop(columns=["y", "d"]).to_numpy()
    if draw.spec["method"] == "plr":
        model = LinearDML().fit(y, d, W=controls, groups=draw.frame[cluster] if cluster else None)
        found = model.ate_inference()
    elif draw.spec["method"] == "ate":
        found = LinearDRLearner(discrete_outcome=y.nunique() == 2).fit(y, d, W=controls).ate_inference()
    else:  # its route to the effect on the treated: a linear effect model, averaged over them
        found = LinearDML(discrete_treatment=True).fit(y, d, X=controls).ate_inference(controls[d == 1])
    return np.ravel(found.mean_point)[0], np.ravel(found.stderr_mean)[0]


PEERS = {f"DoubleML {name}": partial(double_ml, learner=name) for name in LEARNERS} | {"EconML": econ_ml}


def main(replications: int, peers: list[str]) -> None:
    if not OUTPUT.exists():
        OUTPUT.write_text("replication,design,estimator,truth,estimate,se\n")
    done = set(pd.read_csv(OUTPUT).iloc[:, :3].itertuples(index=False, name=None))
    for replication in range(replications):
        for name, design in DESIGNS.items():
            draw = design(generator(SEED, replication))
            for peer in peers:
                if (replication, name, peer) not in done:
                    np.random.seed(replication)  # noqa: NPY002 (both peers draw from the global state)
                    estimate, se = PEERS[peer](draw)
                    with OUTPUT.open("a") as file:
                        file.write(f"{replication},{name},{peer},{draw.truth:.5f},{estimate:.5f},{se:.5f}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
