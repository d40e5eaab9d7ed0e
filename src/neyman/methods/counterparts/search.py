"""Which arms need counterparts in which, and the first region found that has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from neyman.methods.counterparts.pairs import in_pairs
from neyman.methods.counterparts.regions import Sides, in_ranges, stranded
from neyman.methods.counterparts.screening import screen
from neyman.methods.features import numeric
from neyman.sample import Column, Mask, Matrix, Sample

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


def by_controls(sample: Sample, arm: Column, controls: Sequence[Column], *, on_treated: bool) -> Stranded | None:
    """By one control, or else by two."""
    complete = [part for one in controls for part in (numeric(one) if one.has_gaps else (one,))]
    for directions in _searches(sample, arm, on_treated):
        screened = screen(list(directions.values()), complete)
        for (lacking, sides), suspects in zip(directions.items(), screened.suspects, strict=True):
            for column in sorted(suspects, key=lambda suspect: -abs(screened.association[suspect])):
                if (rows := stranded(sides, column)).any():
                    return Stranded(rows, float(sides.share[rows].sum()), arm, lacking, (column,))
        for (lacking, sides), sign in zip(directions.items(), (1, -1), strict=False):
            for pair, rows in in_pairs(sides, {column: sign * z for column, z in screened.association.items()}):
                if rows.any():
                    return Stranded(rows, float(sides.share[rows].sum()), arm, lacking, pair)
    return None


def by_chances(sample: Sample, arm: Column, chances: Matrix, *, on_treated: bool) -> Stranded | None:
    """By the fitted chance of each arm, which shows what any number of controls do together."""
    for directions in _searches(sample, arm, on_treated):
        for lacking, sides in directions.items():
            if (rows := in_ranges(sides, chances[:, lacking])).any():
                return Stranded(rows, float(sides.share[rows].sum()), arm, lacking, ())
    return None


def _searches(sample: Sample, arm: Column, on_treated: bool) -> Iterator[dict[int, Sides]]:
    """By the pool's arm. Each treated arm needs the baseline; for an effect on all, every row needs every arm."""
    arms = [arm.values == code for code in range(max(len(arm.levels), 2))]
    if min(map(np.count_nonzero, arms)) < FEWEST_IN_ARM:
        return
    if on_treated:
        for treated in arms[1:]:
            yield {0: Sides(treated, arms[0], sample.w / sample.w[treated].sum(), sample.units)}
        return
    needs = {code: Sides(~pool, pool, sample.w / sample.w.sum(), sample.units) for code, pool in enumerate(arms)}
    if len(arms) == 2:
        yield needs
    else:
        yield from ({code: sides} for code, sides in needs.items())
