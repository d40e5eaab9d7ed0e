"""The chance of each arm: which nuisances give it, and how far it is clipped."""

from typing import Literal

import numpy as np

from neyman.methods.nuisance import Mean
from neyman.methods.scores import Predictions
from neyman.methods.treatments import Assignment
from neyman.sample import Column, Matrix, Sample, Vector

Clip = float | Literal["auto"]
TINY = 1e-12


def nuisances(sample: Sample, assignment: Assignment) -> dict[str, Mean]:
    """With several arms, each arm's odds against the largest, on the rows of those two (Begg and Gray 1984).

    For a logistic learner this estimates the multinomial logit, and any binary learner will do.
    """
    arm = assignment.arm
    if sample.propensity is not None:
        return {}
    if len(assignment.arms) == 2:
        name = f"propensity of {arm.name}" if assignment.others else "propensity"
        return {name: Mean(arm, "treatment", also=assignment.others, inverted=True)}
    largest = _largest(assignment)
    rivals = [(arm.among(code), arm.among(largest, code)) for code in assignment.arms if code != largest]
    return {
        f"propensity of {one.name}": Mean(one, "treatment", pair, assignment.others, inverted=True)
        for one, pair in rivals
    }


def chances(sample: Sample, assignment: Assignment, predictions: Predictions) -> Matrix:
    """A column for each arm; each row sums to 1."""
    known = [sample.propensity.values] if sample.propensity else []
    fitted = np.column_stack(known or [predictions[name] for name in nuisances(sample, assignment)])
    fitted = fitted.clip(TINY, 1 - TINY)
    if len(assignment.arms) == 2:
        return np.hstack([1 - fitted, fitted])
    odds = np.insert(fitted / (1 - fitted), _largest(assignment), 1.0, axis=1)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def floors(sample: Sample, arm: Column, clip: Clip, *, on_treated: bool = False) -> Vector:
    """The least chance allowed for each arm. A known propensity is never clipped.

    `auto` is 5 / (√n ln n) (Gruber et al. 2022) for an arm with half of the rows, and in proportion to its share
    for any other. The effect on the treated divides only by the baseline's chance, so only that has a floor.
    """
    arms = max(len(arm.levels), 2)
    if sample.propensity is not None:
        return np.zeros(arms)
    if clip != "auto":
        return np.full(arms, min(clip, 1 / arms))
    shares = np.bincount(arm.codes, sample.w, arms) / sample.w.sum()
    floor = shares * automatic_floor(sample.n)
    return np.asarray(floor * (np.arange(arms) == 0) if on_treated else floor)


def automatic_floor(rows: int) -> float:
    """As a part of the arm's share."""
    return float(min(10 / (np.sqrt(rows) * np.log(rows)), 0.2))


def clipped(chance: Matrix, floor: Vector) -> Matrix:
    return np.asarray(np.clip(chance, floor, 1 - (floor.sum() - floor)))


def both_chances(sample: Sample, yes_no: Column, chance: Vector, clip: Clip, *, on_treated: bool = False) -> Matrix:
    """The clipped chances of no and of yes, given that of yes."""
    floor = floors(sample, yes_no, clip, on_treated=on_treated)
    return clipped(np.column_stack([1 - chance, chance]), floor.clip(TINY))


def _largest(assignment: Assignment) -> int:
    return int(np.bincount(assignment.arm.codes).argmax())
