"""What the bounds need from each score: the outcome's residual and the Riesz representer, for the headline effect."""

from dataclasses import dataclass, replace

import numpy as np

from neyman.methods.scores import Predictions, doubly_robust, partially_linear, response
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.sample import Sample, Vector


@dataclass(frozen=True)
class Parts:
    """By row. The representer here is α·E[slope], as it stands in the score ψ = offset − slope·θ."""

    slope: Vector
    squared_residual: Vector
    squared_representer: Vector
    functional: Vector
    """m(W; ·) of the representer, on the same scale. Its mean is that of the square, if α is right."""
    count: Vector
    """How many regressions the row takes part in."""

    @classmethod
    def of(cls, slope: Vector, residual: Vector, representer: Vector, functional: Vector) -> "Parts":
        return cls(slope, residual**2, representer**2, functional, np.ones_like(residual))


def of_partially_linear(sample: Sample, predictions: Predictions) -> Parts:
    """α = D̃ / E[D̃²]. With several treatments, D̃ is also cleared of the others."""
    y, *others = partially_linear.residuals(sample, predictions)
    root = np.sqrt(sample.w)
    d = np.column_stack(others) / np.linalg.norm(others, axis=1)

    def cleared(values: Vector, first: int) -> Vector:
        return np.asarray(values - d[:, first:] @ np.linalg.lstsq(root[:, None] * d[:, first:], root * values)[0])

    own = cleared(others[0], 1)
    return Parts.of(own**2, cleared(y, 0), own, own**2)


def of_average(sample: Sample, predictions: Predictions, target: Target) -> Parts:
    """α = t(X)(D₁/e₁ − D₀/e₀), where t is 1 for the ATE and e₁/P(D₁ = 1) for the effect on the treated.

    With missing outcomes the regression is on the rows that have one, and each arm's α gains the factor R/π.
    """
    assignment, on_treated = assignments(sample)[0], target.population == "treated"
    chance = target.chances(sample, assignment, predictions)[1]
    names, arm = doubly_robust.outcomes(sample, assignment, replace(target, population="all")), assignment.arm.codes
    fitted = np.column_stack([predictions[name] for name in names])[np.arange(sample.n), arm]
    slope, tilt = (1.0 * (arm == 1), chance[:, 1]) if on_treated else (np.ones(sample.n), 1.0)
    high, low = tilt / chance[:, 1], tilt / chance[:, 0]
    known = predictions.get(response.KNOWN, np.ones(sample.n))
    of_baseline, of_treated, *_ = (predictions.get(response.chance_name(name), 1.0) for name in names)
    high, low = high / of_treated, low / of_baseline
    residual, representer = known * (sample.outcome.values - fitted), known * ((arm == 1) * high - (arm == 0) * low)
    return Parts(slope, residual**2, representer**2, slope * (high + low), known)


def of_representer(sample: Sample, predictions: Predictions) -> Parts:
    residual, alpha = sample.outcome.values - predictions["outcome"], predictions["representer"]
    return Parts.of(np.ones(sample.n), residual, alpha, predictions["functional of the representer"])
