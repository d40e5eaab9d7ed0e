"""Choices among numbers that carry rounding error.

Numbers that are equal on paper, such as the gains of a dummy and of its complement, differ in their last digits, and
each processor makes another the larger. Here they are equal, and the earlier one comes first.
"""

import numpy as np

from neyman.sample import Rows, Vector

TOLERANCE = 1e-9
"""Far above the rounding of a fit in double precision, and far below any difference that data could show."""


def first_largest(values: Vector, scale: float | None = None) -> int:
    """`argmax`. `scale` is the size of the numbers that the values came from, by default that of the largest."""
    largest = values.max()
    return int((values >= largest - TOLERANCE * (abs(largest) if scale is None else scale)).argmax())


def ascending(values: Vector, scale: float | None = None) -> Rows:
    """A stable `argsort`. By default `scale` is the size of the largest finite value."""
    if scale is None:
        scale = np.abs(values).max(initial=0.0, where=np.isfinite(values))
    order = np.argsort(values, kind="stable")
    rises = values[order[1:]] > values[order[:-1]] + TOLERANCE * scale
    if rises.all():
        return order
    places = np.empty(len(values), dtype=np.intp)
    places[order] = np.append(0, rises.cumsum())
    return np.argsort(places, kind="stable")


def descending(values: Vector, scale: float | None = None) -> Rows:
    """From the largest value to the smallest, with equal ones still in their own order."""
    return ascending(-values, scale)
