"""Where each row lies for matching: plain distance between these positions is the distance that was asked for."""

import numpy as np
import pandas as pd

from neyman.methods.features import numeric
from neyman.options.matching import MatchingOptions
from neyman.sample import Matrix, Rows, Sample, Vector, matrix


def positions_of(sample: Sample, chance: Vector, options: MatchingOptions) -> tuple[Matrix, float | None]:
    """In standard deviations, and the furthest that a match may be.

    Exact strata are one more axis, on which they lie further apart than that.
    """
    if options.match_on == "propensity":
        positions = _standardized(chance[:, None])
    else:
        x = matrix((part for column in sample.controls for part in numeric(column, all_levels=True)), sample.n)
        positions = _standardized((x - x[0]) / np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1.0))
    if options.match_on == "mahalanobis":
        positions = _whitened(positions)
    if not options.exact:
        return positions, options.caliper
    beyond_any = 1 + float(np.linalg.norm(np.ptp(positions, axis=0)))
    apart = 2 * beyond_any * strata(sample, options.exact)
    return np.column_stack([apart, positions]), min(options.caliper or np.inf, beyond_any)


def strata(sample: Sample, names: tuple[str, ...]) -> Rows:
    """A code for each combination of these controls' values. A gap is a value."""
    stratum = np.zeros(sample.n, dtype=np.intp)
    for column in sample.controls:
        if column.name in names:
            codes, distinct = pd.factorize(column.values, use_na_sentinel=False)
            stratum = pd.factorize(stratum * len(distinct) + codes)[0]
    return stratum


def _standardized(variables: Matrix) -> Matrix:
    spread = variables.std(axis=0, ddof=1)
    return np.asarray((variables - variables.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf))


def _whitened(standardized: Matrix) -> Matrix:
    """Distances become Mahalanobis's, √((x − z)'S⁻¹(x − z)), with S the covariance over all rows (Rubin 1980).

    Directions in which nothing varies, such as the sum of a category's dummies, are left out. The positions are
    turned back from the principal axes, whose signs, and whose directions if variances are equal, rounding decides.
    """
    variances, axes = np.linalg.eigh(standardized.T @ standardized / (len(standardized) - 1))
    if not (varied := variances > 1e-10).any():
        return standardized
    return np.asarray(standardized @ (axes[:, varied] / np.sqrt(variances[varied]) @ axes[:, varied].T))
