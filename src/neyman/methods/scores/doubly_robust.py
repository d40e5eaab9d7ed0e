"""Average effects of a discrete treatment, by augmented inverse weighting (Robins, Rotnitzky and Zhao 1994).

Each score is a plug-in mean plus a weighted residual. It is right if either the outcome's fit or the propensity is.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from neyman.methods.inference.moment import Moment, joined
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, propensity
from neyman.methods.treatments import Assignment, assignments
from neyman.sample import Matrix, Sample


@dataclass(frozen=True)
class Target:
    """Whose average effect is wanted."""

    population: Literal["all", "treated", "overlap"] = "all"
    clip: propensity.Clip = "auto"
    trim: float = 0.0


def nuisances(sample: Sample, target: Target) -> dict[str, Mean]:
    means: dict[str, Mean] = {}
    for assignment in assignments(sample):
        means |= outcomes(sample, assignment, target) | propensity.nuisances(sample, assignment)
    return means


def outcomes(sample: Sample, assignment: Assignment, target: Target) -> dict[str, Mean]:
    """The outcome's mean in each arm. The effect on the treated needs the baseline's only."""
    arms = [assignment.arm.among(code) for code in assignment.arms]
    plain = len(arms) == 2 and not assignment.others
    names = ["outcome if untreated", "outcome if treated"] if plain else [f"outcome if {arm.name}" for arm in arms]
    means = [
        (name, Mean(sample.outcome, "outcome", arm, assignment.others)) for name, arm in zip(names, arms, strict=True)
    ]
    return dict(means[:1] if target.population == "treated" else means)


def moment(sample: Sample, predictions: Predictions, target: Target) -> Moment:
    """Each arm's mean outcome less the baseline's."""
    treated, baseline = arm_means(sample, predictions, target)
    return Moment(treated.index, treated.slope, treated.offset - baseline.offset)


def arm_means(sample: Sample, predictions: Predictions, target: Target) -> tuple[Moment, Moment]:
    """For each effect, the target population's mean outcome under that arm, and under the baseline."""
    pairs = [_arm_means(sample, assignment, predictions, target) for assignment in assignments(sample)]
    return joined([pair[0] for pair in pairs]), joined([pair[1] for pair in pairs])


def _arm_means(
    sample: Sample, assignment: Assignment, predictions: Predictions, target: Target
) -> tuple[Moment, Moment]:
    y = sample.outcome.values[:, None]
    in_arm = (assignment.arm.values[:, None] == np.array(assignment.arms)).astype(np.float64)
    fitted = np.column_stack([predictions[name] for name in outcomes(sample, assignment, target)])
    raw = propensity.chances(sample, assignment, predictions)
    on_treated = target.population == "treated"
    chance = propensity.clipped(raw, propensity.floors(sample, assignment, target.clip, on_treated=on_treated))
    if on_treated:
        slope, treated, baseline = _on_treated(y, in_arm, fitted, chance)
    elif target.population == "overlap":
        slope, treated, baseline = _on_overlap(y, in_arm, fitted, raw)
    else:
        slope, treated, baseline = _on_all(y, in_arm, fitted, chance)
    kept = np.broadcast_to((raw.min(axis=1) >= target.trim)[:, None], treated.shape)
    index, slope = assignment.effects, kept * slope
    return Moment(index, slope, kept * treated), Moment(index, slope, kept * baseline)


def _on_all(y: Matrix, in_arm: Matrix, fitted: Matrix, chance: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """E[Y(k)] = E[gₖ + Dₖ(Y − gₖ)/eₖ]."""
    means = fitted + in_arm * (y - fitted) / chance
    return np.ones_like(y), means[:, 1:], means[:, :1]


def _on_treated(y: Matrix, in_arm: Matrix, untreated: Matrix, chance: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """E[Y(0) | Dₖ = 1] = E[Dₖg₀ + D₀(Y − g₀)eₖ/e₀] / E[Dₖ]."""
    treated, odds = in_arm[:, 1:], chance[:, 1:] / chance[:, :1]
    return treated, treated * y, treated * untreated + in_arm[:, :1] * odds * (y - untreated)


def _on_overlap(y: Matrix, in_arm: Matrix, fitted: Matrix, chance: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """E[hY(k)] / E[h] with h = 1/Σ(1/eₖ), which is e(1 − e) for two arms (Li and Li 2019).

    h is itself estimated. Adding its first-order correction, Σ(∂h/∂eₖ)(Dₖ − eₖ), gives (h/e)² at the row's own arm.
    """
    ratio = in_arm / (chance * (1 / chance).sum(axis=1, keepdims=True))
    slope = (ratio**2).sum(axis=1, keepdims=True)
    means = slope * fitted + ratio * (y - fitted)
    return slope, means[:, 1:], means[:, :1]
