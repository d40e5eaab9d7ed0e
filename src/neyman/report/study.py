"""What a Monte Carlo study reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from neyman.errors import counted
from neyman.options.study import Study
from neyman.report.content import Chart, Findings, Section, Series
from neyman.sample import Vector


def describe_study(
    marks: pd.DataFrame, summary: Sequence[dict[str, Any]], study: Study, baselines: Sequence[str], *, cached: bool
) -> Findings:
    """`marks` has a row for each replication and effect, and `summary` one for each design and estimator."""
    warnings = [
        f"{estimator} refused {len(refusals)} draws of {design}, such as: {refusals.iloc[0]}"
        for (design, estimator), refusals in marks[marks["refusal"] != ""].groupby(["design", "estimator"], sort=False)[
            "refusal"
        ]
    ]
    if not cached:
        warnings.append("Batches that use your own code are not cached unless it is given a `cache_key`.")
    text = f"Over {study.replications:,} replications, with {study.level:.0%} intervals."
    text += " Coverage error is the Monte Carlo standard error."
    if baselines:
        text += f" Baselines, shown for comparison only: {', '.join(baselines)}."
    sections = {"summary": Section("Summary", text, summary, printed=True)}
    for design, own in marks.groupby("design", sort=False):
        if chart := _against_normal({str(label): part for label, part in own.groupby("estimator", sort=False)}):
            text = "An estimator whose intervals cover follows the normal curve."
            sections[f"design {design}"] = Section(str(design), text, charts=[chart])
    figures = {
        f"{key}.{line['design']}.{line['estimator']}": value
        for line in summary
        for key, value in line.items()
        if not isinstance(value, str)
    }
    size = f"{counted(len(study.estimators), 'estimator')} on {counted(marks['design'].nunique(), 'design')}"
    return Findings(
        warnings, figures, sections, {"replications": marks}, estimand=f"Monte Carlo study of {size}", effects=[]
    )


def _against_normal(by_estimator: Mapping[str, pd.DataFrame]) -> Chart | None:
    """The density of (estimate − truth)/se, smoothed with a normal kernel, beside the standard normal's."""
    scores = {}
    for label, marks in by_estimator.items():
        z = ((marks["estimate"] - marks["truth"]) / marks["se"]).to_numpy() if "se" in marks else np.empty(0)
        if len(z := z[np.isfinite(z)][:5_000]) > 1 and z.std() > 0:
            scores[label] = z
    if not scores:
        return None
    ends = np.array([np.quantile(z, [0.02, 0.98]) for z in scores.values()])
    grid = np.linspace(np.clip(ends.min() - 1, -20, -4), np.clip(ends.max() + 1, 4, 20), 161)

    def density(centres: Vector, width: float) -> Any:
        kernels = np.exp(-0.5 * ((grid[:, None] - centres) / width) ** 2)
        return (kernels.mean(axis=1) / (width * np.sqrt(2 * np.pi))).tolist()

    at, normal = grid.tolist(), density(np.zeros(1), 1.0)
    curves = [Series(label, "line", at, density(z, 0.9 * z.std() * len(z) ** -0.2)) for label, z in scores.items()]
    curves.append(Series("standard normal", "line", at, normal, np.zeros(len(at)).tolist(), normal))
    return Chart("(estimate − truth) / standard error", "density", curves)
