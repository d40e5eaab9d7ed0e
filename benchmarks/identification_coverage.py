"""Coverage of the headline intervals of pliv, late, riesz, did and matching, from the built-in studies.

    python benchmarks/identification_coverage.py [--replications N] [STUDY ...]

Batches are cached, so an interrupted run resumes. Rows of results/identification_coverage.csv are replaced.
"""

import argparse

import pandas as pd
from harness import RESULTS, STUDY_FILES

import neyman
from neyman.studies.monte_carlo import summarise

KEPT = RESULTS / "identification_coverage.csv"
STUDIES = ("identification", "thin", "matching", "several_instruments")
TRACKED = ("effective_f", "pre_trend_rejected")


def headlines(study: str, replications: int) -> pd.DataFrame:
    """A row for each design and estimator. An event study's other effects count in `joint_coverage` only."""
    result = neyman.simulate(STUDY_FILES / f"{study}.yaml", replications=replications, batch=25, inline=True)
    marks = result.table("replications").drop_duplicates(["design", "estimator", "replication"])
    return pd.DataFrame(
        {"study": study, "design": design, "estimator": estimator, "replications": len(rows)} | summarise(rows, TRACKED)
        for (design, estimator), rows in marks.groupby(["design", "estimator"], sort=False)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--replications", type=int, default=300)
    given = parser.parse_args()
    kept = [pd.read_csv(KEPT).query("study not in @given.studies")] if KEPT.exists() else []
    table = pd.concat([*kept, *(headlines(study, given.replications) for study in given.studies)])
    table.round(4).to_csv(KEPT, index=False)
    print(table.round(3).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
