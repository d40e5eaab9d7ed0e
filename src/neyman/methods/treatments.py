"""The treatments as each kind of model sees them: as regressors, or as arms to which rows are assigned."""

from dataclasses import dataclass, replace

import numpy as np

from neyman.estimation import Index, named
from neyman.sample import Column, Sample, matrix


def regressors(sample: Sample) -> tuple[Column, ...]:
    """A column of numbers for each effect, named as the effect is: a level's dummy, or the treatment itself."""
    columns: list[Column] = []
    for treatment in sample.treatments:
        if len(treatment.levels) > 2:
            effects = enumerate(effects_of(treatment), start=1)
            columns += [replace(treatment.among(code), name=effect.name) for code, effect in effects]
        else:
            columns.append(treatment)
    return tuple(columns)


def effects_of(*treatments: Column) -> tuple[Index, ...]:
    """One for each treatment, or for each of its arms but the baseline."""
    index: list[Index] = []
    for treatment in treatments:
        name, levels = treatment.name, treatment.levels
        if len(levels) > 2:
            index += [Index(f"{name}: {arm} vs {levels[0]}", arm=arm) for arm in levels[1:]]
        else:
            index += named(name)
    return tuple(index)


@dataclass(frozen=True)
class Assignment:
    """Each row's arm, with the baseline as arm 0."""

    arm: Column
    effects: tuple[Index, ...]
    """One for each other arm."""
    others: tuple[Column, ...] = ()
    """The treatments that are held fixed."""

    @property
    def arms(self) -> range:
        return range(len(self.effects) + 1)


def assignments(sample: Sample) -> list[Assignment]:
    """Yes/no treatments that never coincide are the arms of one assignment; otherwise each is its own."""
    treatments = sample.treatments
    if len(treatments) > 1 and all(treatment.binary for treatment in treatments):
        dummies, names = matrix(treatments, sample.n), tuple(treatment.name for treatment in treatments)
        if dummies.sum(axis=1).max() == 1:
            arm = Column("arm", dummies @ np.arange(1.0, len(names) + 1), ("none", *names))
            return [Assignment(arm, tuple(Index(name, arm=name) for name in names))]
    return [Assignment(d, effects_of(d), tuple(other for other in treatments if other is not d)) for d in treatments]
