"""Sample splitting: which rows train a fit, and which it predicts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil

import numpy as np

from neyman.errors import InputError
from neyman.sample import Column, Rows, Sample, digest

INNER_FOLDS = 4
"""A training set has at least this many blocks, for learners to tune on."""


@dataclass(frozen=True, eq=False)
class Blocks:
    """One partition of the rows. The folds of a repeat are unions of its blocks, and so share work on them."""

    labels: Rows
    grouped: bool = False
    """Whether rows come in clusters or copies, which a learner's own tuning folds would divide."""

    @cached_property
    def digest(self) -> str:
        return digest(self.labels, self.grouped)

    def rows(self, blocks: tuple[int, ...]) -> Rows:
        wanted = np.zeros(max([self.labels.max(), *blocks]) + 1, dtype=bool)
        wanted[list(blocks)] = True
        return np.flatnonzero(wanted[self.labels])


@dataclass(frozen=True)
class Split:
    """Training blocks and test blocks. With two-way clusters they are not complements."""

    blocks: Blocks
    train: tuple[int, ...]
    test: tuple[int, ...]
    repeat: int = 0
    fold: int = 0

    @property
    def digest(self) -> str:
        return digest(self.blocks.digest, self.train, self.test)

    @property
    def test_rows(self) -> Rows:
        return self.blocks.rows(self.test)


def make_splits(sample: Sample, folds: int, seed: int, repeat: int) -> tuple[Split, ...]:
    """The folds of one repeat: the user's, random ones, or for two-way clusters a K × K grid of them."""
    rng = np.random.default_rng([seed, repeat])
    if len(sample.clusters) == 2:
        return _grid(sample.clusters, folds, rng, repeat)
    if sample.folds:
        given = np.unique(sample.folds[repeat].values, return_inverse=True)[1]
        folds = int(given.max()) + 1
        parts = ceil(INNER_FOLDS / (folds - 1))
        labels = given + folds * _deal(sample.units, given, parts, rng)
    else:
        parts = ceil(INNER_FOLDS / (folds - 1))
        _require_enough(sample.units, folds, sample.clusters[0].name if sample.clusters else None)
        labels = _deal(sample.units, _strata(sample), folds * parts, rng)
    blocks, every = Blocks(labels, sample.unit_count < sample.n), range(folds * parts)
    return tuple(
        Split(blocks, tuple(b for b in every if b % folds != fold), tuple(every[fold::folds]), repeat, fold)
        for fold in range(folds)
    )


def _grid(clusters: tuple[Column, ...], folds: int, rng: np.random.Generator, repeat: int) -> tuple[Split, ...]:
    """Chiang, Kato, Ma and Sasaki (2022): train on the cells that share neither cluster with the test cell."""
    sides = []
    for cluster in clusters:
        units = np.unique(cluster.values, return_inverse=True)[1]
        _require_enough(units, folds, cluster.name)
        sides.append(_deal(units, np.zeros_like(units), folds, rng))
    blocks = Blocks(sides[0] * folds + sides[1], grouped=True)
    cells = [cell for cell in product(range(folds), repeat=2) if (blocks.labels == cell[0] * folds + cell[1]).any()]
    trains = [tuple(k * folds + m for k, m in cells if k != i and m != j) for i, j in cells]
    return tuple(Split(blocks, trains[fold], (i * folds + j,), repeat, fold) for fold, (i, j) in enumerate(cells))


def _strata(sample: Sample) -> Rows:
    """The combination of discrete treatments, so that every fold sees each arm."""
    strata = np.zeros(sample.n, dtype=np.intp)
    for treatment in sample.treatments[:8]:
        if treatment.levels or treatment.binary:
            strata = strata * max(len(treatment.levels), 2) + treatment.codes
    return strata


def _deal(units: Rows, strata: Rows, hands: int, rng: np.random.Generator) -> Rows:
    """Shuffle the units within strata and deal them round like cards; each row follows its unit."""
    count = int(units.max()) + 1
    stratum = np.zeros(count, dtype=np.intp)
    np.maximum.at(stratum, units, strata)
    shuffled = rng.permutation(count)
    hand = np.empty(count, dtype=np.intp)
    hand[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(count) % hands
    return hand[units]


def _require_enough(units: Rows, folds: int, cluster: str | None) -> None:
    if (count := int(units.max()) + 1) < folds:
        what = f"clusters in '{cluster}'" if cluster else "rows"
        raise InputError(f"{folds} folds need at least {folds} {what}, found {count}. Lower `folds`.")
