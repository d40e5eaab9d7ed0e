"""The search for one node's split: label the rows, then screen columns until one can split."""

import numpy as np

from neyman.methods.portable.compiled import helper
from neyman.methods.trees import screening
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.labels import (
    ARM,
    EFFECT_VARIANCE,
    MEANS,
    OUTCOME,
    WEIGHT,
    Records,
    label_means,
    label_slopes,
    tally,
)
from neyman.methods.trees.workspace import BINS, NO_CUT, PIVOTS, Indices, Rules, Scratch

CLEAR = 10.0
"""A pivot with this χ² may be near a step, so its column is searched again, at every cut."""


@helper
def best_split(bins: Bins, records: Records, rows: Indices, rules: Rules, scratch: Scratch) -> tuple[int, int]:
    """The column, and the last bin that goes left; or `NO_CUT` if the node is a leaf."""
    if len(rows) < 2 * (rules.least[0] + rules.least[1]):
        return 0, NO_CUT
    low, high = tally(records, rows, scratch)
    if low < 2 * rules.least[0] or high < 2 * rules.least[1]:
        return 0, NO_CUT
    noise = label_means(records, rows, scratch) if rules.criterion == MEANS else label_slopes(records, rows, scratch)
    if not noise:
        return 0, NO_CUT
    # Later columns are tried only if no earlier one can split.
    for first in range(0, len(scratch.columns), rules.tried):
        screening.draw_columns(first, rules.tried, scratch)
        columns = scratch.columns[first : first + rules.tried]
        cuts = BINS if len(rows) > BINS else PIVOTS
        while True:
            if cuts == BINS:
                screening.sum_left_of_every_bin(bins, rows, columns, scratch)
            else:
                screening.sum_left_of_pivots(bins, rows, columns, scratch)
            screening.score_cuts(len(columns) * cuts, noise, low, high, rules, scratch)
            best, gain = screening.best_candidate(len(columns) * cuts, scratch)
            slot, place = divmod(best, cuts)
            if cuts == BINS or gain < CLEAR or len(rows) <= PIVOTS:
                break
            columns, cuts = columns[slot : slot + 1], BINS
        if best >= 0:
            column: int = np.int64(columns[slot])  # type: ignore[assignment]
            cut = place - 128 if cuts == BINS else (scratch.limits[slot, place] >> 24) - 1
            if rules.criterion == EFFECT_VARIANCE:
                cut = most_varied_cut(bins, records, rows, column, rules, scratch)
            return column, midway(bins, rows, column, cut)
    return 0, NO_CUT


@helper
def midway(bins: Bins, rows: Indices, column: int, cut: int) -> int:
    """The same split of these rows, with the empty bins between its sides shared evenly."""
    below = above = np.uint8(255)
    for i in range(len(rows)):  # differences wrap around, so the least on each side is the nearest
        code = bins[rows[i], np.uint64(column)]
        below, above = min(below, np.uint8(cut - code)), min(above, np.uint8(code - cut - 1))
    return int(cut + (np.int64(above) - np.int64(below)) // 2) if cut != NO_CUT else NO_CUT


@helper
def most_varied_cut(bins: Bins, records: Records, rows: Indices, column: int, rules: Rules, scratch: Scratch) -> int:
    """The allowed cut that gives the rows' effects the most variance (Wager and Athey 2018, procedure 1).

    A child's effect is its difference in means, and the variance is proportional to w₁w₂(τ₁ − τ₂)².
    """
    sums = scratch.histogram  # of 1, w and wy, for arm 0 and then for arm 1
    for i in range(len(rows)):
        code, arm = bins[rows[i], column] + 128, 3 * np.int64(records[rows[i], ARM])
        sums[code, arm] += 1
        sums[code, arm + 1] += records[rows[i], WEIGHT]
        sums[code, arm + 2] += records[rows[i], WEIGHT] * records[rows[i], OUTCOME]
    for code in range(1, BINS):
        for k in range(6):
            sums[code, k] += sums[code - 1, k]
    best, best_gain, node = NO_CUT, -1.0, sums[BINS - 1]
    for code in range(BINS - 1):
        left = sums[code]
        if min(left[0], node[0] - left[0]) >= rules.least[0] and min(left[3], node[3] - left[3]) >= rules.least[1]:
            effect = left[5] / left[4] - left[2] / left[1]
            other = (node[5] - left[5]) / (node[4] - left[4]) - (node[2] - left[2]) / (node[1] - left[1])
            weight = left[1] + left[4]
            gain = weight * (node[1] + node[4] - weight) * (effect - other) ** 2
            if gain > best_gain:
                best, best_gain = code - 128, gain
    sums.fill(0.0)
    return best
