"""Which arms need counterparts in which, and the first region found that has none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neyman.methods.counterparts.pairs import in_pairs
from neyman.methods.counterparts.regions import Sides, in_ranges, stranded
from neyman.methods.counterparts.screening import screen
from neyman.methods.features import numeric
from neyman.sample import Column, Mask, Matrix, Sample, Vector

FEWEST_IN_ARM = 10


@dataclass(frozen=True, eq=False)
class Stranded:
    rows: Mask
    share: float
    """Of the population that the effect is averaged over."""
    arm: Column
    lacking: int
    """The arm in which they have no counterpart."""
    controls: tuple[Column, ...]
    """That set them apart; none if it takes the fitted propensity."""

    @classmethod
    def of(cls, sides: Sides, rows: Mask, arm: Column, *controls: Column) -> "Stranded":
        return cls(rows, float(sides.share[rows].sum()), arm, sides.lacking, controls)


def by_controls(sample: Sample, arm: Column, controls: Sequence[Column], *, on_treated: bool) -> Stranded | None:
    """The rows with no counterpart in another arm."""
    return _first(_searches(sample, arm, on_treated), arm, controls)


def without_outcomes(sample: Sample, arm: Column) -> Stranded | None:
    """The rows with no outcome, among whose like in their own arm none has one."""
    missing, share, searches = np.isnan(sample.outcome.values), sample.w / sample.w.sum(), []
    for code in range(int(arm.values.max()) + 1):
        seeking, pool = (arm.values == code) & missing, (arm.values == code) & ~missing
        if min(np.count_nonzero(seeking), np.count_nonzero(pool)) >= FEWEST_IN_ARM:
            searches.append([Sides.of(seeking, pool, share, sample.units, code)])
    return _first(searches, arm, sample.controls)


def _first(searches: list[list[Sides]], arm: Column, controls: Sequence[Column]) -> Stranded | None:
    """By one control, or else by two."""
    complete = [part for one in controls for part in (numeric(one) if one.has_gaps else (one,))]
    for directions in searches:
        screened = screen(directions, complete)
        for sides, suspects in zip(directions, screened.suspects, strict=True):
            for column in sorted(suspects, key=lambda suspect: -abs(screened.association[suspect])):
                if (rows := stranded(sides, column)).any():
                    return Stranded.of(sides, rows, arm, column)
        for sides, pair, rows in in_pairs(directions, screened.association):
            if rows.any():
                return Stranded.of(sides, rows, arm, *pair)
    return None


def by_chances(sample: Sample, arm: Column, chances: Matrix, *, on_treated: bool) -> Stranded | None:
    """By the fitted chance of each arm, which shows what any number of controls do together."""
    for directions in _searches(sample, arm, on_treated):
        for sides in directions:
            chance = chances[:, sides.lacking]
            if in_ranges(sides, chance).any() and (rows := in_ranges(sides, chance, _profiles(sample))).any():
                return Stranded.of(sides, rows, arm)
    return None


def _profiles(sample: Sample) -> Vector:
    """A number for each combination of the controls. Equal rows in different folds have unequal fits."""
    profile = np.zeros(sample.n, dtype=np.intp)
    for column in sample.controls:
        codes, distinct = pd.factorize(column.values, use_na_sentinel=False)
        profile = pd.factorize(profile * len(distinct) + codes)[0]
    return profile.astype(np.float64)


def _searches(sample: Sample, arm: Column, on_treated: bool) -> list[list[Sides]]:
    """Each treated arm needs the baseline; for an effect on all, every row needs every arm.

    The two directions between two arms are listed together, since they share their work.
    """
    arms, w = [arm.values == code for code in range(max(len(arm.levels), 2))], sample.w
    if min(map(np.count_nonzero, arms)) < FEWEST_IN_ARM:
        return []
    if on_treated:
        return [[Sides.of(treated, arms[0], w / w[treated].sum(), sample.units, 0)] for treated in arms[1:]]
    share = w / w.sum()
    needs = [Sides.of(~pool, pool, share, sample.units, code) for code, pool in enumerate(arms)]
    return [needs] if len(arms) == 2 else [[sides] for sides in needs]
