"""What difference-in-differences estimates, which depends on whether treatments end."""

from neyman.estimation import Estimand
from neyman.report import estimands


def did_estimand(*, panel: bool, switches_back: bool) -> Estimand:
    lasting = estimands.under_parallel_trends(panel=panel)
    if not switches_back:
        return lasting
    ending = " Units are compared with those that began with the same treatment, until that changes."
    return Estimand("average total effect of a period of treatment", lasting.assumptions + ending)
