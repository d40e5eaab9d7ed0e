"""What the tools start from: an estimator's moment, and the residuals that a forest learns from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neyman.estimation import Effect, Index, named
from neyman.methods.crossfit import Solved
from neyman.methods.inference import Estimates, Moment, infer_splits, joint
from neyman.methods.inference.variance import FEWEST_CLUSTERS_IN_ARM
from neyman.methods.scores import Predictions, doubly_robust, propensity, response
from neyman.methods.scores.doubly_robust import Target
from neyman.methods.treatments import assignments
from neyman.methods.trees.bins import binned, views_of
from neyman.methods.trees.training import Training
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Mask, Sample, Vector


@dataclass(frozen=True, eq=False)
class Scores:
    """One effect's moment, ψ = b − aθ, for each split. On any set of rows, Σwb/Σwa is the effect there."""

    sample: Sample
    moments: Sequence[Moment]
    options: AnalysisOptions

    @classmethod
    def of(cls, solved: Solved) -> "Scores":
        moments = [solved.score(solved.sample, one.predictions) for one in solved.crossed]
        return cls(solved.sample, moments, solved.options)

    def infer(self, derive: Callable[[Vector, Vector], Moment]) -> Estimates:
        """Solve the moment that `derive` makes of a and b, as the median over splits."""
        derived = (derive(moment.slope[:, 0], moment.offset[:, 0]) for moment in self.moments)
        return infer_splits(derived, self.sample, small_sample=self.options.small_sample)

    @cached_property
    def information(self) -> Vector:
        """Each row's weight in the average effect."""
        return np.asarray(self.sample.w * np.mean([moment.slope[:, 0] for moment in self.moments], axis=0))

    def within(self, groups: Mapping[str, Mask]) -> Estimates:
        marks = np.column_stack(list(groups.values()))
        index = tuple(Index(name, group=name) for name in groups)
        return self.infer(lambda a, b: Moment(index, marks * a[:, None], marks * b[:, None]))

    def estimable(self, rows: Mask) -> bool:
        """Whether these rows have enough independent units, in each arm, for an interval to mean anything."""
        treatment = (self.sample.assigned or self.sample.treatments)[0]  # before any absorption
        arms = (treatment.values == 0, treatment.values == 1) if treatment.binary else (rows,)
        fewest = min(np.count_nonzero(np.bincount(self.sample.units[rows & arm])) for arm in arms)
        informative = self.information[rows].sum() > 1e-6 * self.information.mean()
        enough = fewest >= FEWEST_CLUSTERS_IN_ARM * (3 - len(arms))
        return bool(informative and enough and np.ptp(treatment.values[rows]))

    def effects(self, groups: Mapping[str, Mask]) -> list[Effect]:
        """The effect in each group, with a joint band. A group that is too small gets no estimate."""
        kept = {name: rows for name, rows in groups.items() if self.estimable(rows)}
        found = joint(self.within(kept), self.options.level, self.options.seed) if kept else []
        by_name = {effect.name: effect for effect in found}
        return [by_name.get(name, Effect(name, None)) for name in groups]


@dataclass(frozen=True, eq=False)
class Residuals:
    """The outcome and the treatment, less their out-of-fold means given the controls."""

    y: Vector
    d: Vector

    @classmethod
    def of(cls, sample: Sample, by_split: Sequence[Predictions]) -> "Residuals":
        """From the nuisances of `plr` or of `ate`, averaged over the splits."""
        y, d = np.mean([_means(sample, predictions) for predictions in by_split], axis=0)
        outcome = np.mean([response.outcome(sample, predictions) for predictions in by_split], axis=0)
        return cls(outcome - y, sample.treatments[0].values - d)

    @property
    def moment(self) -> Moment:
        return Moment(named("effect"), self.d[:, None] ** 2, (self.d * self.y)[:, None])


def _means(sample: Sample, predictions: Predictions) -> tuple[Vector, Vector]:
    if "outcome" in predictions:
        return predictions["outcome"], sample.propensity.values if sample.propensity else predictions["treatment"]
    (assignment,) = assignments(sample)
    chances = propensity.chances(sample, assignment, predictions)
    by_arm = np.column_stack([predictions[name] for name in doubly_robust.outcomes(sample, assignment, Target())])
    return np.vecdot(chances, by_arm), chances[:, 1]


def training_for(sample: Sample, residuals: Residuals, w: Vector) -> Training:
    modifiers, treatment = sample.effect_modifiers, sample.treatments[0]
    views = views_of(modifiers)
    bins = binned(views, [column.values for column in modifiers], sample.n)
    arm = treatment.values == 1 if treatment.binary else residuals.d > np.average(residuals.d, weights=w)
    return Training.of(views, bins, residuals.y, residuals.d, arm, w, sample.units)
