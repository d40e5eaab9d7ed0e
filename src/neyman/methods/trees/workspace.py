"""What the kernels share: the rules of a tree, its rows, and its working memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neyman.methods.portable.compiled import helper
from neyman.methods.trees.lanes import LANES

Indices = NDArray[np.uint32]
"""Unsigned, which spares numba the test for a negative index."""
Singles = NDArray[np.float32]
Words = NDArray[np.int32]
BINS = 256
PIVOTS = LANES
NO_CUT = -128


class Rules(NamedTuple):
    criterion: int
    tried: int
    """How many columns a node screens."""
    least: tuple[int, int]
    """The fewest splitting rows of arm 0, and of arm 1, in a child."""
    least_held: tuple[int, int, int] = (0, 0, 0)
    """The fewest estimation rows of arm 0, of arm 1, and in all."""
    balance: float = 0.0
    """Added to each child's share of the rows in the gain, so that noise does not peel a few rows at a time."""


class Scratch(NamedTuple):
    """Working memory, so that a node allocates nothing."""

    state: NDArray[np.uint64]
    columns: Indices
    labels: Words
    tallies: Words
    spare: Indices
    packed: NDArray[np.int64]
    limits: Words
    sums: Words
    counts: Words
    gains: Words
    """The bits of float32 values, which sort as the values do, and whose maximum vectorises."""
    histogram: NDArray[np.float64]


def scratch_for(rows: int, columns: int, rules: Rules, seed: int) -> Scratch:
    """Room for trees on at most `rows` rows, with random numbers that start from `seed`."""
    return Scratch(
        state=np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64),
        columns=np.arange(columns, dtype=np.uint32),
        labels=np.empty(rows, np.int32),
        tallies=np.empty(rows, np.int32),
        spare=np.empty(rows + 1, np.uint32),
        packed=np.zeros((rules.tried, BINS), np.int64),
        limits=np.empty((rules.tried, PIVOTS), np.int32),
        sums=np.empty(rules.tried * BINS, np.int32),
        counts=np.empty(rules.tried * BINS, np.int32),
        gains=np.empty(rules.tried * BINS, np.int32),
        histogram=np.zeros((BINS, 6)),
    )


@helper
def random_below(state: NDArray[np.uint64], bound: int) -> int:
    """A random integer in [0, bound), by SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]
