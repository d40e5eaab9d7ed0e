"""Errors that allow for serial correlation: within units (Newey and West 1987), or across them too (Driscoll and
Kraay 1998). Scores ℓ periods apart get Bartlett's weight 1 − ℓ/(lags + 1).
"""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Self

import numpy as np

from neyman.errors import InputError
from neyman.methods.panels.time import period_numbers
from neyman.options.regression import RegressionOptions
from neyman.sample import Matrix, Rows, Sample

FEWEST_PERIODS = 4


@dataclass(frozen=True, eq=False)
class Serial:
    cell: Rows
    """Each row's place in `keys`."""
    keys: Rows
    """The periods in order, with so wide a gap between units that no lag reaches across."""
    periods: int
    series: int
    lags: int

    @classmethod
    def of(cls, sample: Sample, options: RegressionOptions) -> Self | None:
        """By default the lags are 1.3√T (Lazarus, Lewis, Stock and Watson 2018)."""
        if sample.time is None or options.errors == "conventional":
            return None
        if options.errors == "auto" and (sample.clusters or options.cluster or options.resamples):
            return None
        period = period_numbers(sample.time)
        count, by_unit = int(period.max()) + 1, options.errors == "newey_west" and sample.unit is not None
        if options.errors == "auto" and count < sample.n:
            return None
        if count < FEWEST_PERIODS:
            raise InputError(f"errors: {options.errors} needs {FEWEST_PERIODS} periods or more, but there are {count}.")
        if options.errors == "newey_west" and not by_unit and count < sample.n:
            raise InputError(f"errors: Rows share periods of '{sample.time.name}', so newey_west needs `unit` too.")
        lags = min(ceil(1.3 * sqrt(count)), count) - 1 if options.lags is None else options.lags
        if lags >= count:
            raise InputError(f"lags: There are {count:,} periods, so there can be {count - 1:,} lags at most.")
        unit = sample.unit.codes if sample.unit and by_unit else np.zeros_like(period)
        keys, cell = np.unique(unit * (count + lags) + period, return_inverse=True)
        return cls(cell, keys, count, int(unit.max()) + 1, lags)

    def squares(self, scores: Matrix) -> Matrix:
        sums = np.array([np.bincount(self.cell, column) for column in scores.T]).T
        total = sums.T @ sums
        for lag in range(1, self.lags + 1):
            earlier = np.searchsorted(self.keys, self.keys - lag)
            found = self.keys[earlier] == self.keys - lag
            products = sums[found].T @ sums[earlier[found]]
            total += (1 - lag / (self.lags + 1)) * (products + products.T)
        return np.asarray(total)

    @property
    def df(self) -> float:
        """Of the t distribution with the same variance as the estimate's, for long lags (Sun 2014)."""
        return min(1.5 * len(self.keys) / (self.lags + 1), len(self.keys) - 1)

    @property
    def shrinkage(self) -> float:
        """Scores sum to zero, which takes this share from the mean of the estimate (Kiefer and Vogelsang 2005)."""
        reach = (self.lags + 1) / self.periods
        return (reach - reach**2 / 3) / self.series
