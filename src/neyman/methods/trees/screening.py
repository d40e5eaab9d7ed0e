"""The gain of each candidate split.

A large node tries every cut of each column, from histograms. A small one would spend its time on empty bins, so
it tries 16 cuts of each, which two vector instructions compare with a row at once.
"""

import numpy as np

from neyman.methods.portable.compiled import helper
from neyman.methods.trees import lanes
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.workspace import BINS, PIVOTS, Indices, Rules, Scratch, random_below


@helper
def draw_columns(first: int, tried: int, scratch: Scratch) -> None:
    """Shuffle into place a random few of the columns that the node has not tried yet."""
    columns = scratch.columns
    for here in range(first, min(first + tried, len(columns))):
        other = here + random_below(scratch.state, len(columns) - here)
        columns[here], columns[other] = columns[other], columns[here]


@helper
def sum_left_of_every_bin(bins: Bins, rows: Indices, columns: Indices, scratch: Scratch) -> None:
    """Sum the labels and the tallies to the left of all 256 cuts, both in one word."""
    packed, sums, counts = scratch.packed, scratch.sums, scratch.counts
    for i in range(len(rows)):
        row, word = rows[i], (np.int64(scratch.labels[i]) << 32) + scratch.tallies[i]
        for slot in range(len(columns)):
            packed[slot, np.uint8(bins[row, columns[slot]] + 128)] += word
    for slot in range(len(columns)):
        total = 0
        for code in range(BINS):
            total += packed[slot, code]
            packed[slot, code] = 0
            place = np.uint64(slot * BINS + code)
            sums[place], counts[place] = total >> 32, total & 0xFFFFFFFF


@helper
def sum_left_of_pivots(bins: Bins, rows: Indices, columns: Indices, scratch: Scratch) -> None:
    """Sum the labels and the tallies to the left of 16 cuts, which lie at rows spread through the node."""
    count, shift = len(rows), random_below(scratch.state, len(rows))
    for lane in range(PIVOTS):
        pivot = rows[np.uint64((lane * count + shift) // PIVOTS)]
        # A few cuts lie below their row and the rest above, so that a rare value at either end is tried.
        above = count <= PIVOTS or lane % 4 > 0
        for slot in range(len(columns)):
            scratch.limits[slot, lane] = min(bins[pivot, columns[slot]] + above, 127) << 24
    for slot in range(len(columns)):
        column, limits = columns[slot], lanes.load(scratch.limits, slot)
        sums = counts = lanes.zeros()
        for i in range(count):
            code = bins[rows[i], column]
            sums = lanes.add_below(sums, scratch.labels[i], code, limits)
            counts = lanes.add_below(counts, scratch.tallies[i], code, limits)
        lanes.store(scratch.sums, slot, sums)
        lanes.store(scratch.counts, slot, counts)


@helper
def score_cuts(candidates: int, noise: float, low: int, high: int, rules: Rules, scratch: Scratch) -> None:
    """Set each cut's gain, as χ² = (Σρ)²/(share · (1 − share) · Σρ²), or −1 if a child would be too small."""
    sums, counts, gains = scratch.sums, scratch.counts, scratch.gains
    least_low, least_high = np.int32(rules.least[0]), np.int32(rules.least[1])
    most_low, most_high = np.int32(low - least_low), np.int32(high - least_high)
    count, scale = np.float32(low + high), np.float32((low + high) ** 2 / noise)
    extra = np.float32(rules.balance * count)
    scale *= np.float32((1 + 2 * rules.balance) ** 2)
    for k in range(candidates):
        left_low, left_high = np.int32(counts[k] & 0xFFFF), np.int32(counts[k] >> 16)
        left, total = np.float32(np.int32(left_low + left_high)), np.float32(sums[k])
        allowed = (left_low >= least_low) & (left_low <= most_low)
        allowed &= (left_high >= least_high) & (left_high <= most_high)
        gain = total * scale * total / ((left + extra) * (count - left + extra))
        gains[k] = np.float32(gain).view(np.int32) if allowed else np.int32(-1)


@helper
def best_candidate(candidates: int, scratch: Scratch) -> tuple[int, float]:
    """The place of the first of the best cuts, or −1 if none is allowed, and its gain."""
    top, place = np.int32(-1), 0
    for k in range(candidates):
        top = max(top, scratch.gains[k])
    if top < 0:
        return -1, 0.0
    while scratch.gains[place] != top:
        place += 1
    return place, float(np.int32(top).view(np.float32))
