"""Rounding away the digits in which processors differ, before a tree or a network can amplify them.

Two processors round a value differently only if a midpoint of the grid lies between their versions of it. For an
error of 1e-14 that chance is 4e-11, or 4e-5 for any of a million values. So what is rounded here must have been
computed in double precision: with the errors of single precision, one value in a few thousand would differ.
"""

import numpy as np

from neyman.sample import Matrix, Vector

STEPS = 2.0**12
"""In one unit. The rounding adds 5e-9 to a variance of 1."""


def coarse(standardized: Matrix) -> Matrix:
    """For values whose standard deviation is about 1."""
    return np.asarray(np.rint(standardized * STEPS) / STEPS)


def coarse_ratios(values: Vector | float) -> Vector:
    """To a fixed number of leading bits, for weights and scales, which must not become 0."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(coarse(fractions), exponents))
