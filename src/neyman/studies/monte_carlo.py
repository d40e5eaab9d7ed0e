"""Judging an estimator against a known truth, in one replication and over many."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from neyman.estimation import Effect
from neyman.methods.inference.intervals import critical_value
from neyman.report.content import Findings
from neyman.studies.designs import Draw

Marks = dict[str, Any]
"""One row of the table of replications."""
CONDITIONAL = ("cate_rmse", "cate_coverage", "cate_interval_score")


def judge(findings: Findings, draw: Draw, level: float, track: Sequence[str]) -> Iterator[Marks]:
    """A row for each effect with a known truth. The first also has what is measured once in a replication."""
    truth = draw.truth(findings) if callable(draw.truth) else draw.truth
    if isinstance(truth, Mapping):
        rows = [_marks(effect, truth[effect.name]) for effect in findings.effects if effect.name in truth]
    else:
        rows = [_marks(effect, truth) for effect in findings.effects[:1]]
    once = {key: float(value) for key in track if not isinstance(value := findings.diagnostics.get(key, ""), str)}
    if draw.new_rows is not None and findings.predictor:
        once |= _conditional(findings.predictor(draw.new_rows), draw.new_rows["effect"].to_numpy(), level)
    if len(rows) > 1 and not any(np.isnan(row["in_joint_band"]) for row in rows):
        once["joint_coverage"] = float(all(row["in_joint_band"] for row in rows))
    for position, row in enumerate(rows or [{"effect": ""}]):
        yield {key: value for key, value in row.items() if key != "in_joint_band"} | (once if position == 0 else {})


def _marks(effect: Effect, truth: float) -> Marks:
    pieces = effect.confidence_set
    if pieces is None and effect.ci_low is not None:
        pieces = [(effect.ci_low, effect.ci_high)]
    ends = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in pieces or ()]

    def covers(value: float) -> float:
        return np.nan if pieces is None else float(any(low <= value <= high for low, high in ends))

    band = (effect.joint_low, effect.joint_high)
    return {
        "effect": effect.name,
        "truth": truth,
        "estimate": np.nan if effect.estimate is None else effect.estimate,
        "se": np.nan if effect.se is None else effect.se,
        "width": np.nan if pieces is None else float(sum(high - low for low, high in ends)),
        "covered": covers(truth),
        "excludes_zero": 1 - covers(0.0),
        "in_joint_band": np.nan if band[0] is None or band[1] is None else float(band[0] <= truth <= band[1]),
    }


def _conditional(predicted: pd.DataFrame, truth: np.ndarray, level: float) -> dict[str, float]:
    """The interval score is the width plus 2/α times the miss (Gneiting and Raftery 2007)."""
    error = np.abs(predicted["cate"].to_numpy() - truth)
    reach = critical_value(level, np.inf) * predicted["se"].to_numpy()
    score = 2 * reach + 2 / (1 - level) * np.maximum(error - reach, 0)
    figures = np.sqrt(np.mean(error**2)), np.mean(error <= reach), score.mean()
    return dict(zip(CONDITIONAL, map(float, figures), strict=True))


def summarise(marks: pd.DataFrame, track: Sequence[str]) -> dict[str, Any]:
    """One design and estimator. Several effects are pooled, and Monte Carlo errors go by replication."""
    found: dict[str, Any] = {}
    known = marks.dropna(axis="columns", how="all").columns
    if "estimate" in known:
        error = marks["estimate"] - marks["truth"]
        found |= {"bias": error.mean(), "rmse": np.sqrt((error**2).mean())}
        found["se_over_sd"] = marks["se"].mean() / error.std()
    if "covered" in known:
        coverage = marks["covered"].mean()
        misses = (marks["covered"] - coverage).groupby(marks["replication"]).sum()
        found |= {
            "width": marks["width"].median() if np.isinf(marks["width"]).any() else marks["width"].mean(),
            "coverage": coverage,
            "coverage_error": np.sqrt((misses**2).sum()) / marks["covered"].count(),
            "excludes_zero": marks["excludes_zero"].mean(),
        }
        if withheld := int((marks["covered"].isna() & marks["estimate"].notna()).sum()):
            found["no_interval"] = withheld
    found |= {key: marks[key].mean() for key in (*CONDITIONAL, "joint_coverage", *track) if key in known}
    if refused := int(marks["refusal"].ne("").sum()):
        found["refused"] = refused
    return {key: value if isinstance(value, int) else float(value) for key, value in found.items()}
