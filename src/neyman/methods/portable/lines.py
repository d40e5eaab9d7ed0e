"""Quick arithmetic on the lines of a matrix, with the same bits on every processor.

Addition, multiplication, division and the square root are rounded alike everywhere (IEEE 754). These kernels use
nothing else, and fix the order of every sum. Their inner loops act element by element, so the compiler can use
vectors of any width without changing a result.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neyman.methods.portable.compiled import helper, kernel
from neyman.sample import Matrix, Rows, Vector

Singles = NDArray[np.float32]

PARTIAL_SUMS = 64
PIECE = 1024
"""The elements of each line that are worked on at once."""
LENGTH = 2.0**12 - 32
"""Of a piece of a line before it is rounded to integers, which adds at most √PIECE/2 to it."""
FLAT = 6.3
"""From here on the approximation to tanh is 1."""


@helper
def add_lines(total: NDArray[Any], weights: NDArray[Any], lines: NDArray[Any], start: int) -> None:
    """Add to `total` each weight times its line, from `start` on. Four at a time spare most loads and stores."""
    count, stop = len(weights), start + len(total)
    for k in range(0, count - 3, 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        first, second = lines[k, start:stop], lines[k + 1, start:stop]
        third, fourth = lines[k + 2, start:stop], lines[k + 3, start:stop]
        for i in range(len(total)):
            total[i] += (a * first[i] + b * second[i]) + (c * third[i] + d * fourth[i])
    for k in range(count - count % 4, count):
        weight, line = weights[k], lines[k, start:stop]
        for i in range(len(total)):
            total[i] += weight * line[i]


@kernel
def combinations(weights: Singles, lines: Singles) -> Singles:
    """`weights @ lines`."""
    totals = np.zeros((len(weights), lines.shape[1]), np.float32)
    for start in range(0, lines.shape[1], PIECE):
        for j in range(len(weights)):
            add_lines(totals[j, start : start + PIECE], weights[j], lines, start)
    return totals


@kernel
def tanh(lines: Singles) -> Singles:
    """To within 1e-5, by nine terms of Lambert's continued fraction x/(1 + x²/(3 + x²/(5 + …)))."""
    single, values = np.float32, np.empty(lines.shape, np.float32)
    for j in range(len(lines)):
        line, found = lines[j], values[j]
        for i in range(len(line)):
            x = min(max(line[i], single(-FLAT)), single(FLAT))
            s = x * x
            above = (((s + single(990)) * s + single(135135)) * s + single(4729725)) * s + single(34459425)
            below = (((single(45) * s + single(13860)) * s + single(945945)) * s + single(16216200)) * s
            found[i] = x * above / (below + single(34459425))
    return values


class Products(NamedTuple):
    """A matrix that is never held whole. Each of its lines is a line of `first` times a line of `second`."""

    first: Singles
    second: Singles
    pairs: Rows
    """For each of its lines, the positions of those two."""


def moments(lines: Products, target: Singles, most: int | None = None) -> tuple[Matrix, Vector]:
    """`lines @ lines.T`, as if each element were off by 0.2% of its line's typical size, and `lines @ target`.

    The first is too much work for anything but BLAS. So each piece of a line is scaled to a length below 2¹² and
    rounded to integers. By Cauchy and Schwarz, every partial sum is then an integer below 2²⁴, which single precision
    holds exactly, in whatever order it is added up.

    Given `most`, the first is estimated from about so many of the leading elements.
    """
    count = len(lines.pairs)
    gram, cross, units = np.zeros((count, count)), np.zeros(count), np.empty(count)
    used = min(len(target), -(-(most or len(target)) // PIECE) * PIECE)
    for start in range(0, used, PIECE):
        integers = _as_integers(lines, target[start : start + PIECE], start, units, cross)
        _add_in_units(gram, integers @ integers.T, units)
    for start in range(used, len(target), PIECE):
        _add_cross(lines, target[start : start + PIECE], start, cross)
    return gram * (len(target) / used), cross


@kernel
def _add_cross(lines: Products, target: Singles, start: int, cross: Vector) -> None:
    partial, pulls = np.empty(PARTIAL_SUMS, np.float32), np.empty((len(lines.first), len(target)), np.float32)
    for j in range(len(pulls)):
        pull, first = pulls[j], lines.first[j, start:]
        for i in range(len(pull)):
            pull[i] = first[i] * target[i]
    for j in range(len(cross)):
        cross[j] += _dot(pulls[lines.pairs[j, 0]], lines.second[lines.pairs[j, 1], start:], partial)


@kernel
def _as_integers(lines: Products, target: Singles, start: int, units: Vector, cross: Vector) -> Singles:
    """A piece of each line, in the `units` that this sets. Its product with the target is added to `cross`."""
    integers, partial = np.empty((len(units), len(target)), np.float32), np.empty(PARTIAL_SUMS, np.float32)
    for j in range(len(units)):
        first, second, piece = (
            lines.first[lines.pairs[j, 0], start:],
            lines.second[lines.pairs[j, 1], start:],
            integers[j],
        )
        for i in range(len(piece)):
            piece[i] = first[i] * second[i]
        cross[j] += _dot(piece, target, partial)
        scale = np.float32(LENGTH / np.sqrt(_dot(piece, piece, partial) + 1e-30))
        units[j] = 1 / np.float64(scale)
        for i in range(len(piece)):
            piece[i] = np.rint(scale * piece[i])
    return integers


@kernel
def _add_in_units(gram: Matrix, products: Singles, units: Vector) -> None:
    for j in range(len(units)):
        unit, line, found = units[j], gram[j], products[j]
        for k in range(len(units)):
            line[k] += unit * units[k] * found[k]


@helper
def _dot(one: Singles, other: Singles, partial: Singles) -> float:
    """Every 64th product goes to the same partial sum."""
    for k in range(PARTIAL_SUMS):
        partial[k] = 0
    for start in range(0, len(one), PARTIAL_SUMS):
        some, others = one[start : start + PARTIAL_SUMS], other[start : start + PARTIAL_SUMS]
        for k in range(len(some)):
            partial[k] += some[k] * others[k]
    total = 0.0
    for k in range(0, PARTIAL_SUMS, 4):
        total += (partial[k] + partial[k + 1]) + (partial[k + 2] + partial[k + 3])
    return total
