"""Confounders as strong as the controls that were seen."""

from typing import Any

import numpy as np

from neyman.evidence.robustness import Sensitivity
from neyman.methods.sensitivity.bounds import strength
from neyman.options.analysis import Confounding


def benchmark(control: str, long: Sensitivity, short: Sensitivity, assumed: Confounding) -> dict[str, Any]:
    """cf_y, cf_d and ρ of a confounder that adds as much as the control that `short` leaves out, and its bounds."""
    outcome, representer = max(short.sigma2 - long.sigma2, 0.0), max(long.nu2 - short.nu2, 0.0)
    most = np.sqrt(outcome * representer)
    rho = float(np.clip((short.estimate - long.estimate) / most, -1, 1)) if most else None
    cf_y, cf_d = min(outcome / long.sigma2, 1.0) if outcome else 0.0, min(representer / short.nu2, 1.0)
    bounds: dict[str, float | None] = {"lower_bound": None, "upper_bound": None}
    if cf_d < 1:
        bias = float(np.sqrt(long.sigma2 * long.nu2)) * strength(cf_y, cf_d, assumed.rho)
        bounds = {"lower_bound": long.estimate - bias, "upper_bound": long.estimate + bias}
    return {"control": control, "estimate_without": short.estimate, "cf_y": cf_y, "cf_d": cf_d, "rho": rho, **bounds}
