"""Why the moment is orthogonal and the sample is split: three studies, their tables and their pictures.

    python benchmarks/coverage_comparisons.py [naive plug_in moments]

Writes results/comparison_STUDY.csv, and the report's charts into docs/pictures/.
"""

import sys

import numpy as np
from harness import RESULTS, STUDY_FILES, table

import neyman
from neyman.report.content import Chart, Series
from neyman.report.page import svg

PICTURES = RESULTS.parents[1] / "docs" / "pictures"


def compare(name: str) -> None:
    result = neyman.simulate(STUDY_FILES / f"{name}.yaml", inline=True, threads=1)
    summary = result.table("summary")[["design", "estimator", "bias", "rmse", "se_over_sd", "coverage"]]
    charts = [chart for section in result.findings.sections.values() for chart in section.charts]
    (PICTURES / f"{name}.svg").write_text(svg(charts[-1]), encoding="utf-8")
    if name == "moments":
        summary = summary.assign(n=summary["design"].str.split("=").str[1].astype(int))
        summary["√n × bias"] = np.sqrt(summary["n"]) * summary["bias"]
        lines = [
            Series(label, "line", [f"{n:,}" for n in rows["n"]], rows["√n × bias"].tolist())
            for label, rows in summary.groupby("estimator", sort=False)
        ]
        (PICTURES / "moments_bias.svg").write_text(svg(Chart("rows", "√n × bias", lines, reference=0.0)), "utf-8")
    summary.to_csv(RESULTS / f"comparison_{name}.csv", index=False, float_format="%.4f")
    table(summary)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    for study in sys.argv[1:] or ("naive", "plug_in", "moments"):
        compare(study)
