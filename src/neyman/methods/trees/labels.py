"""What a node tries to explain.

Each row gets a label ρ, with sum zero, and a split's gain is (Σρ)²/n, summed over both children. For a regression
ρ = w(y − ȳ). For effects ρ = w(d − d̄)[(y − ȳ) − τ(d − d̄)], with τ the node's slope, which is the row's influence on
that slope (Athey, Tibshirani and Wager 2019).

Labels are rounded to integers, whose sums are quick and exact. By Cauchy and Schwarz they cannot overflow.
"""

import numpy as np

from neyman.methods.portable.compiled import helper
from neyman.methods.trees.workspace import Indices, Scratch, Singles, random_below

Records = Singles
"""A row per observation, with these columns. The outcome and treatment are scaled to about unit variance."""
OUTCOME, TREATMENT, WEIGHT, ARM = range(4)

MEANS, SLOPES, EFFECT_VARIANCE = range(3)
"""The criteria."""
LARGEST_SUM = 2.0**30
MOST_TALLIED = 2**15 - 1
ROUNDING = 1e-9
"""A share of a sum of squares that is too small to be anything else."""


@helper
def label_means(records: Records, rows: Indices, scratch: Scratch) -> float:
    """Set a regression's labels, and return Σρ², which is zero if there is nothing to explain."""
    origin = records[rows[0], OUTCOME]
    weight = sum_y = sum_yy = squares = 0.0
    for i in range(len(rows)):
        w, y = np.float64(records[rows[i], WEIGHT]), records[rows[i], OUTCOME] - origin
        weight, sum_y, sum_yy = weight + w, sum_y + w * y, sum_yy + w * y * y
    unexplained = sum_yy - sum_y * sum_y / weight
    if unexplained <= ROUNDING * sum_yy:
        return 0.0
    mean, scale = origin + sum_y / weight, LARGEST_SUM / np.sqrt(weight * unexplained)
    for i in range(len(rows)):
        label = scale * records[rows[i], WEIGHT] * (records[rows[i], OUTCOME] - mean)
        scratch.labels[i] = np.int32(label)
        squares += label * label
    return squares


@helper
def label_slopes(records: Records, rows: Indices, scratch: Scratch) -> float:
    """Set the labels for effects, and return Σρ², which is zero if there is nothing to explain."""
    weight = sum_d = sum_y = sum_dy = sum_dd = sum_yy = squares = 0.0
    for i in range(len(rows)):
        w, d, y = np.float64(records[rows[i], WEIGHT]), records[rows[i], TREATMENT], records[rows[i], OUTCOME]
        weight, sum_d, sum_y = weight + w, sum_d + w * d, sum_y + w * y
        sum_dd, sum_dy, sum_yy = sum_dd + w * d * d, sum_dy + w * d * y, sum_yy + w * y * y
    mean_d, mean_y = sum_d / weight, sum_y / weight
    spread = sum_dd - mean_d * sum_d
    if spread <= ROUNDING * sum_dd:
        return 0.0
    slope = (sum_dy - mean_d * sum_y) / spread
    unexplained = sum_yy - mean_y * sum_y - slope * slope * spread
    if unexplained <= ROUNDING * sum_yy:
        return 0.0
    scale = LARGEST_SUM / np.sqrt(spread * unexplained)
    for i in range(len(rows)):
        centred = records[rows[i], TREATMENT] - mean_d
        label = scale * records[rows[i], WEIGHT] * centred * (records[rows[i], OUTCOME] - mean_y - slope * centred)
        scratch.labels[i] = np.int32(label)
        squares += label * label
    return squares


@helper
def tally(records: Records, rows: Indices, scratch: Scratch) -> tuple[int, int]:
    """Give each row a word that counts its arm in one half, and return both counts.

    In a node too large for that, one random row of each run is counted: the arms may alternate.
    """
    stride, total = 1 + len(rows) // MOST_TALLIED, 0
    if stride > 1:
        scratch.tallies[: len(rows)].fill(0)
    for start in range(0, len(rows), stride):
        i = start if stride == 1 else min(start + random_below(scratch.state, stride), len(rows) - 1)
        word = 1 + 0xFFFF * int(records[rows[np.uint64(i)], ARM])
        scratch.tallies[np.uint64(i)] = word
        total += word
    return total & 0xFFFF, total >> 16
