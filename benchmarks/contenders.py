"""Neyman and its peers on the same job: five folds, one split, the same learner and every core on offer.

dml-rs has no logistic lasso, and uses its cross-validated logistic ridge. In DiD the peers fit a propensity for
every cell, and the treated's outcome too; Neyman fits only what the effect needs. A peer is imported when it is used.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from forest_peer import grf
from harness import Timed, warm

import neyman
from neyman.studies.designs import generator

FOREST = {"n_estimators": 100, "min_samples_leaf": 5, "max_features": 7}
LIGHTGBM = {"n_estimators": 100, "learning_rate": 0.1, "num_leaves": 31, "min_child_samples": 20, "max_bin": 255}
LOGISTIC_LASSO = {"Cs": np.logspace(-3, 0, 7), "l1_ratios": (1,), "solver": "liblinear", "scoring": "neg_log_loss"}
"""Without the weakest of scikit-learn's penalties, which slow it."""
OURS = {
    "forest": {"kind": "forest", "trees": 100, "min_leaf": 5, "features": 7},
    "boosting": {"kind": "boosting", "trees": 100, "learning_rate": 0.1, "leaves": 31, "min_leaf": 20, "bins": 255},
}
PATIENCE = 12
"""A peer is stopped after this many times Neyman's seconds, or after as many seconds if that is longer."""


@dataclass(frozen=True)
class Job:
    design: Callable
    """From a generator, rows and controls to a draw."""
    n: int
    p: int
    learner: str | None = None
    keys: dict = field(default_factory=dict)
    peers: tuple[str, ...] = ()

    def draw(self):
        return self.design(generator(0, 0), self.n, self.p)

    def small(self):
        """Of a shape that loads the same kernels and libraries."""
        return self.design(generator(0, 0), *((102, 300) if self.p > self.n else (min(self.n, 2_100), 8)))


def ours(draw, job):
    keys = draw.spec | job.keys | ({"learner": OURS.get(job.learner, job.learner)} if job.learner else {})
    return neyman.estimate(draw.frame, **keys, inline=True, cache=False).findings.effects[0].estimate


def _first_treated(frame):
    return frame["period"].where(frame["d"] == 1).groupby(frame["unit"]).transform("min").fillna(np.inf)


def double_ml(draw, job):
    """Beside the default stack it has a forest alone. Threads go to the learners, which starts no processes."""
    import doubleml
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    from sklearn.linear_model import LassoCV, LogisticRegressionCV

    forest, boosting = FOREST | {"n_jobs": -1}, LIGHTGBM | {"n_jobs": os.cpu_count(), "verbose": -1}
    regressor, classifier = {
        "lasso": (LassoCV(), LogisticRegressionCV(**LOGISTIC_LASSO)),
        "boosting": (LGBMRegressor(**boosting), LGBMClassifier(**boosting)),
    }.get(job.learner, (RandomForestRegressor(**forest), RandomForestClassifier(**forest)))
    frame, controls, method = draw.frame, draw.spec["controls"], draw.spec["method"]
    if method == "did":
        columns = {"y_col": "y", "d_cols": "d", "t_col": "period", "id_col": "unit", "x_cols": controls}
        panel = doubleml.data.DoubleMLPanelData(frame.assign(d=_first_treated(frame)), **columns)
        fitted = doubleml.did.DoubleMLDIDMulti(panel, regressor, classifier).fit()
        return fitted.aggregate("group").overall_aggregated_framework.thetas[0]
    data = doubleml.DoubleMLData(frame, "y", "d", controls, draw.spec.get("instruments"))
    model, *arguments = {
        "plr": (doubleml.DoubleMLPLR, regressor),
        "ate": (doubleml.DoubleMLIRM, classifier),
        "att": (doubleml.DoubleMLIRM, classifier),
        "pliv": (doubleml.DoubleMLPLIV, regressor, regressor),
        "late": (doubleml.DoubleMLIIVM, classifier, classifier),
    }[method]
    return model(data, regressor, *arguments, **({"score": "ATTE"} if method == "att" else {})).fit().coef[0]


def dml_rs(draw, job):
    import dml_rs as peer

    regressor, classifier = {
        "lasso": (peer.LassoCV(), peer.LogisticRegressionCV()),
        "forest": (peer.RandomForestRegressor(**FOREST), peer.RandomForestClassifier(**FOREST)),
    }[job.learner]
    frame, method = draw.frame, draw.spec["method"]
    x, y, d = (frame[key].to_numpy(float) for key in (draw.spec["controls"], "y", "d"))
    if method == "did":
        model = peer.StaggeredDID(regressor, classifier)
        fitted = model.fit(x, y, frame["unit"], frame["period"], _first_treated(frame))
        return fitted.aggregate("group").overall_summary.iloc[0, 0]
    model = {
        "plr": peer.PLR(regressor, regressor),
        "ate": peer.IRM(regressor, classifier),
        "att": peer.IRM(regressor, classifier, score="ATTE"),
        "pliv": peer.PLIV(regressor, regressor, regressor),
        "late": peer.IIVM(regressor, classifier, classifier),
    }[method]
    return np.ravel(model.fit(x, y, d, *([frame["z"].to_numpy()] if "z" in frame else [])).coef_)[0]


def hdm(draw, job):
    import hdmpy

    x, y, d = (draw.frame[key].to_numpy() for key in (draw.spec["controls"], "y", "d"))
    return np.ravel(hdmpy.rlassoEffect(x, y, d)["alpha"])[0]


def pds(draw, job):
    from pdslasso import PDSLasso

    return PDSLasso(draw.frame, y="y", d="d", control_cols=draw.spec["controls"]).fit().params["d"]


def causal_forest(draw, job):
    """R times the fit itself, which leaves out its start and the exchange of data."""
    frame = draw.frame[[*draw.spec["controls"], "d", "y"]]
    found = grf("time", frame, frame[:100], job.keys["trees"], os.cpu_count())
    return Timed(found["fit"], np.nan, float(np.mean(found["cate"])))


PEERS = {"DoubleML": double_ml, "dml-rs": dml_rs, "hdmpy": hdm, "pdslasso": pds, "grf": causal_forest}


def race(job):
    """Neyman's timing, each peer's in words, and the fastest peer's seconds over Neyman's."""
    mine = warm(ours, job)
    limit = PATIENCE * max(mine.seconds, 1)
    found = {name: warm(PEERS[name], job, limit) for name in job.peers}
    said = {name: shown(one) if one else f"over {limit:.0f}" for name, one in found.items()}
    fastest = min((one.seconds if one else limit for one in found.values()), default=None)
    return (
        mine,
        said,
        "" if fastest is None else f"{'' if any(found.values()) else 'over '}{fastest / mine.seconds:.1f}×",
    )


def shown(timing):
    return f"{timing.seconds:.3g} ({timing.output:.2f})"
