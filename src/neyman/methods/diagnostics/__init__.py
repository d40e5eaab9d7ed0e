"""The evidence that stands beside a cross-fitted estimate. It holds aggregates, apart from the per-row tables."""

from neyman.errors import InputError
from neyman.evidence.general import Waived
from neyman.options.analysis import AnalysisOptions


def no_overlap(problem: str, options: AnalysisOptions, cells: str = "") -> Waived:
    """Refuses, unless the check is waived."""
    if "overlap" not in options.waive:
        raise InputError(f"{problem} [check: overlap]", cells=cells)
    return Waived("overlap", problem)
