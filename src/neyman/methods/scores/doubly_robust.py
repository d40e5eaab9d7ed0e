"""Average effects of a discrete treatment, by augmented inverse weighting (Robins, Rotnitzky and Zhao 1994).

Each score is a plug-in mean plus a weighted residual. It is right if either the outcome's fit or the propensity is.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from neyman.methods.inference import Moment, joined
from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, propensity, response
from neyman.methods.treatments import Assignment, assignments
from neyman.sample import Matrix, Sample


@dataclass(frozen=True)
class Target:
    """Whose average effect is wanted."""

    population: Literal["all", "treated", "overlap"] = "all"
    clip: propensity.Clip = "auto"
    trim: float = 0.0

    @property
    def on_treated(self) -> bool:
        return self.population == "treated"

    @property
    def within_overlap(self) -> bool:
        """Whether it leaves out, by its definition, the rows that could only have been in one arm."""
        return self.trim > 0 or self.population == "overlap"

    def chances(self, sample: Sample, assignment: Assignment, predictions: Predictions) -> tuple[Matrix, Matrix]:
        """Of each arm, as fitted and as the score uses them. The overlap population divides by none, and clips none."""
        raw = propensity.chances(sample, assignment, predictions)
        floor = propensity.floors(sample, assignment.arm, self.clip, on_treated=self.on_treated)
        return raw, raw if self.population == "overlap" else propensity.clipped(raw, floor)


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
    means = [Mean(sample.outcome, "outcome", arm, assignment.others) for arm in arms]
    return dict(zip(names, means[:1] if target.population == "treated" else means, strict=False))


def moment(sample: Sample, predictions: Predictions, target: Target) -> Moment:
    """Each arm's mean outcome less the baseline's."""
    treated, baseline = arm_means(sample, predictions, target)
    return Moment(treated.index, treated.slope, treated.offset - baseline.offset)


def arm_means(sample: Sample, predictions: Predictions, target: Target) -> tuple[Moment, Moment]:
    """For each effect, the target population's mean outcome under that arm, and under the baseline."""
    y, treated_means, baseline_means = response.outcome(sample, predictions)[:, None], [], []
    means_of = {"all": _on_all, "treated": _on_treated, "overlap": _on_overlap}[target.population]
    for assignment in assignments(sample):
        in_arm = (assignment.arm.values[:, None] == np.array(assignment.arms)).astype(np.float64)
        fitted = np.column_stack([predictions[name] for name in outcomes(sample, assignment, target)])
        raw, chance = target.chances(sample, assignment, predictions)
        slope, treated, baseline = means_of(y, in_arm, fitted, chance)
        kept = np.broadcast_to((raw.min(axis=1) >= target.trim)[:, None], treated.shape)
        treated_means.append(Moment(assignment.effects, kept * slope, kept * treated))
        baseline_means.append(replace(treated_means[-1], offset=kept * baseline))
    return joined(treated_means), joined(baseline_means)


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
