"""For many lines at once, their sums within each bin of each column, times powers of the place within the bin."""

import numpy as np
from numpy.typing import NDArray

from neyman.methods.portable.compiled import kernel
from neyman.methods.portable.lines import Singles
from neyman.methods.trees.lanes import LANES, add_scaled

ROWS_AT_ONCE = 2_048
"""Sums over more rows than this go on in double precision."""


@kernel
def add_moments(
    totals: NDArray[np.float64], bins: NDArray[np.int32], places: Singles, lines: Singles, times: Singles
) -> None:
    """Add Σ line × times × placeᵏ to `totals[bin, k, line]`, for up to sixteen lines and k up to 1 or 2.

    `bins` and `places` have a row for each element of a line, and the bins are numbered through all their columns.
    """
    powers, one = totals.shape[1], np.float32(1)
    sums, across = np.empty((len(totals) * powers, LANES), np.float32), np.zeros((ROWS_AT_ONCE, LANES), np.float32)
    for start in range(0, len(bins), ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, len(bins) - start)
        for lane in range(len(lines)):
            for i in range(count):
                across[i, lane] = lines[lane, start + i] * times[start + i]
        sums.fill(0)
        for i in range(count):
            for j in range(bins.shape[1]):
                row, place = powers * bins[start + i, j], places[start + i, j]
                add_scaled(sums, row, across, i, one)
                add_scaled(sums, row + 1, across, i, place)
                if powers > 2:
                    add_scaled(sums, row + 2, across, i, place * place)
        for row in range(len(sums)):
            for lane in range(len(lines)):
                totals[row // powers, row % powers, lane] += sums[row, lane]
