"""Outcomes that are missing at random, given the treatment and the controls (Robins, Rotnitzky and Zhao 1994).

With R marking a known outcome, π its chance and g its mean, the completed outcome

    Y* = g + R(Y − g)/π

has the mean of Y, given treatment and controls, if either g or π is right. Any score that is linear in Y takes it in
Y's place.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions, propensity
from neyman.sample import Column, Mask, Sample, Vector

KNOWN, COMPLETED = "outcome is known", "completed outcome"
"""Beside the predictions: R and Y*."""
FEWEST_TO_FIT = 10
"""An arm that lacks fewer outcomes has one chance of response for all its rows."""


def outcome(sample: Sample, predictions: Predictions) -> Vector:
    """What a score takes for Y."""
    return predictions.get(COMPLETED, sample.outcome.values)


def chance_name(of_outcome: str) -> str:
    """For the arm whose outcome has this name among the nuisances."""
    return of_outcome.replace("outcome", "response", 1)


def filled(sample: Sample) -> tuple[Sample, Column]:
    """The sample with a known outcome, which nothing learns from, in each gap; and R."""
    values = sample.outcome.values
    known = ~np.isnan(values)
    typical = np.quantile(values[known], 0.5, method="lower")
    whole = replace(sample, outcome=replace(sample.outcome, values=np.where(known, values, typical)))
    return whole, Column(f"{sample.outcome.name} is known", known.astype(np.float64))


@dataclass(frozen=True, eq=False)
class Response:
    known: Column
    arms: Mapping[str, Mean]
    """The outcome's nuisances, each for its own rows, which together are all."""

    def nuisances(self, means: Mapping[str, Mean]) -> dict[str, Mean]:
        """Those of a score, with the outcome learned where it is known, and then π in each arm."""
        found = {name: self._where_known(mean) if mean.role == "outcome" else mean for name, mean in means.items()}
        for name, mean in self.arms.items():
            if np.count_nonzero(self.known.values[self._rows(mean)] == 0) >= FEWEST_TO_FIT:
                found[chance_name(name)] = Mean(self.known, "treatment", mean.where, mean.also, inverted=True)
        return found

    def completing(self, sample: Sample, predictions: Predictions) -> dict[str, Vector]:
        """R, Y* and each arm's π, which has the floor that `clip: auto` gives a propensity."""
        known, completed = self.known.values, np.empty(sample.n)
        found = {KNOWN: known, COMPLETED: completed}
        for name, mean in self.arms.items():
            rows = self._rows(mean)
            share = np.average(known[rows], weights=sample.w[rows])
            fitted = predictions.get(chance_name(name), np.full(sample.n, share))
            chance = found[chance_name(name)] = fitted.clip(share * propensity.automatic_floor(sample.n), 1.0)
            residual = known * (sample.outcome.values - predictions[name])
            completed[rows] = (predictions[name] + residual / chance)[rows]
        return found

    def own_chance(self, completed: Predictions) -> Vector:
        """Each row's π in its own arm."""
        by_arm = [completed[chance_name(name)] for name in self.arms]
        return np.select([self._rows(mean) for mean in self.arms.values()], by_arm)

    def _rows(self, mean: Mean) -> Mask:
        return np.ones(len(self.known.values), dtype=bool) if mean.where is None else mean.where.values == 1

    def _where_known(self, mean: Mean) -> Mean:
        name = f"{mean.where.name} and {self.known.name}" if mean.where else self.known.name
        return replace(mean, where=Column(name, self._rows(mean) * self.known.values))
