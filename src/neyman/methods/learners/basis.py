"""What a search for basis functions is given, and what it finds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from neyman.sample import Matrix, Vector

REACH = 5.0
"""Squares, products and hidden units see no value beyond this many standard deviations."""


class Search(NamedTuple):
    """Find f with y ≈ f(x) in weighted least squares."""

    x: Matrix
    y: Vector
    w: Vector
    rows: float
    """The effective number of rows."""
    rng: np.random.Generator


class Basis(NamedTuple):
    evaluate: Callable[[Matrix], Matrix]
    """From rows of x to a line per basis function."""
    penalty: Vector
    """The ridge penalty on each coefficient."""
    columns: Sequence[int] = ()
    """Those that show any sign of mattering."""
