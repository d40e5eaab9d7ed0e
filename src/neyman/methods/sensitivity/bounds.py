"""Bounds on an effect under omitted confounders, robustness values, and benchmarks from the controls that were seen.

The bias is at most kB, where B² = σ²ν², σ² = E[(Y − g)²], ν² = E[α²] and k = |ρ|√(cf_y·cf_d / (1 − cf_d)).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from neyman.estimation import named
from neyman.evidence.robustness import Sensitivity
from neyman.methods.inference import Estimates, Solution, median, with_errors
from neyman.methods.inference.contrasts import contrasts
from neyman.methods.sensitivity.parts import Parts
from neyman.options.analysis import AnalysisOptions, Confounding
from neyman.sample import Sample, Vector


@dataclass(frozen=True)
class Exposure:
    """One split's θ and B, with their covariance."""

    estimates: Estimates
    sigma2: float
    nu2: float


def exposure(sample: Sample, solution: Solution, parts: Parts, *, small_sample: bool) -> Exposure:
    """ν² is estimated by 2m(α) − α², which errors in α do not move to first order, or by α² if that is negative."""
    norm = 2 * parts.functional - parts.squared_representer
    norm = norm if sample.w @ norm > 0 else parts.squared_representer
    weighted = sample.w * np.array([parts.squared_residual, norm, parts.slope, parts.count])
    squares, norms, slopes, count = totals = weighted.sum(axis=1)
    scale = np.sqrt(squares * norms) / slopes
    influence = scale * (np.array([0.5, 0.5, -1.0, 0.0]) / np.where(totals > 0, totals, 1.0)) @ weighted
    values, influences = np.array([solution.estimate[0], scale]), np.column_stack([solution.influence[:, 0], influence])
    both = Solution(named("effect", "bias"), values, influences, solution.leverage[:, [0, 0]])
    estimates = replace(with_errors(both, sample, small_sample=small_sample), influence=None)  # read many times over
    return Exposure(estimates, squares / count, norms * count / slopes**2)


def strength(cf_y: float, cf_d: float, rho: float) -> float:
    return float(abs(rho) * np.sqrt(cf_y * cf_d / (1 - cf_d)))


def bounds(splits: Sequence[Exposure], k: float) -> Estimates:
    """θ − kB and θ + kB, with errors by the delta method. Splits combine as any other estimates do."""
    signs = np.array([[1.0, -k], [1.0, k]])
    return median([contrasts(split.estimates, named("lower", "upper"), signs) for split in splits])


def limits(found: Estimates, level: float) -> Vector:
    """A one-sided confidence limit beyond each bound."""
    return np.asarray(found.estimate + stdtrit(found.df, level) * found.se * np.array([-1.0, 1.0]))


def robustness_value(ends: Callable[[float], Vector], assumed: Confounding) -> float:
    """The cf_y = cf_d at which `ends(k)` first includes the null."""
    from scipy.optimize import brentq

    def margin(share: float) -> float:
        low, high = ends(strength(share, share, assumed.rho))
        return float(max(low - assumed.null_effect, assumed.null_effect - high))

    most = 1 - 1e-9
    if margin(0.0) <= 0:
        return 0.0
    return 1.0 if margin(most) > 0 else float(brentq(margin, 0.0, most, xtol=1e-12))


def sensitivity(
    sample: Sample, solutions: Sequence[Solution], parts: Sequence[Parts], options: AnalysisOptions, *, withheld: bool
) -> Sensitivity:
    assumed, level, pairs = options.confounding or Confounding(), options.level, zip(solutions, parts, strict=True)
    splits = [exposure(sample, solution, part, small_sample=options.small_sample) for solution, part in pairs]
    found = bounds(splits, strength(assumed.cf_y, assumed.cf_d, assumed.rho))
    return Sensitivity(
        effect=solutions[0].index[0].name,
        estimate=float(np.median([solution.estimate[0] for solution in solutions])),
        sigma2=float(np.median([split.sigma2 for split in splits])),
        nu2=float(np.median([split.nu2 for split in splits])),
        bounds=tuple(found.estimate.tolist()),
        robustness_value=robustness_value(lambda k: bounds(splits, k).estimate, assumed),
        limits=None if withheld else tuple(limits(found, level).tolist()),
        robustness_value_ci=None if withheld else robustness_value(lambda k: limits(bounds(splits, k), level), assumed),
    )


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
