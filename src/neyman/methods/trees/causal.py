"""A causal forest's estimates of τ(x), and their variances.

The trees' cells are averaged first, and the slope cov(d, y)/var(d) is taken last (Athey, Tibshirani and Wager 2019).
There are seven candidates: that slope at each of three levels, the same three corrected by the trend, and the trend
alone. The estimate is C + Σλₖ(candidateₖ − C), where C is the constant effect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx

from neyman.methods.features import chunks
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.honest import LEVELS, MOMENTS, WD, WDD, WDDG, WDG, WDY, WY, Group, W
from neyman.methods.trees.reading import add_cells, add_spread, leaves_of
from neyman.methods.trees.trend import Terms
from neyman.methods.trees.workspace import Indices, Singles
from neyman.sample import Matrix, Rows, Vector

CANDIDATES = 2 * LEVELS + 1
FLAT = 1e-6
"""Where the treatment varies by less than this share of its variance, the slope falls back on the constant effect."""


@dataclass(frozen=True, eq=False)
class Blend:
    weights: Vector
    covariance: Matrix


LEAVES_ONLY = Blend(np.eye(CANDIDATES)[0], np.zeros((CANDIDATES, CANDIDATES)))


@dataclass(frozen=True, eq=False)
class Forest:
    groups: Sequence[Group]
    terms: Terms
    scale: float
    blend: Blend

    @cached_property
    def trees(self) -> int:
        return sum(len(group.trees.roots) for group in self.groups)

    def blocks(self, count: int) -> list[slice]:
        """Rows are read in blocks, whose leaves are held in memory."""
        return chunks(count, int(np.clip(2**22 // self.trees, 256, 2**14)))

    def readings(self, bins: Bins, units: Rows | None = None) -> Iterator["Reading"]:
        """Given the training rows' `units`, each is read only by the groups that did not draw it."""
        for block in self.blocks(len(bins)):
            yield read(self, bins[block], None if units is None else units[block])

    def effects(self, bins: Bins, units: Rows | None = None, *, errors: bool = True) -> Matrix:
        """A row of estimates in the data's units and, if asked, one of standard errors."""
        found = np.empty((2 if errors else 1, len(bins)))
        for block, reading in zip(self.blocks(len(bins)), self.readings(bins, units), strict=True):
            found[0, block] = reading.estimate(self.blend)
            if errors:
                found[1, block] = np.sqrt(reading.variance(self.blend))
        return self.scale * found


@dataclass(frozen=True, eq=False)
class Reading:
    """What the forest says about a block of rows."""

    groups: Sequence[Group]
    rows: list[Indices]
    """By group, the rows that it may speak for."""
    leaves: list[Indices]
    voters: Vector
    """How many groups speak for each row."""
    means: Matrix
    """By moment, row and level: the mean over trees."""
    values: Matrix
    """Of the trend's terms."""
    constant: Vector
    trend: Vector
    """Both by the mean coefficients of the row's groups."""

    @cached_property
    def _local(self) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """By row and level: the mean of d, its spread, and the slopes on it of y and of g·d."""
        means = self.means
        centre = means[WD] / np.maximum(means[W], 1e-30)
        spread = np.maximum(means[WDD] - centre * means[WD], 0) + FLAT
        slope = (means[WDY] - centre * means[WY] + FLAT * self.constant[:, None]) / spread
        smoothed = (means[WDDG] - centre * means[WDG] + FLAT * self.trend[:, None]) / spread
        return centre, spread, slope, smoothed

    @cached_property
    def contrasts(self) -> Matrix:
        """Each candidate less the constant effect."""
        _, _, slope, smoothed = self._local
        trend = self.trend[:, None]
        return np.asarray(np.hstack([slope, slope + trend - smoothed, trend]) - self.constant[:, None])

    def estimate(self, blend: Blend) -> Vector:
        return self.constant + self.contrasts @ blend.weights

    def variance(self, blend: Blend) -> Vector:
        """The bootstrap of little bags (Sexton and Laake 2009), plus the variance that the blend's weights add.

        Half-samples vary about the estimate as it varies about the truth. Each pair of trees has a first-order
        effect ρ on the estimate. With B the mean squared group mean of ρ, and T the mean of ρ², the part
        N = (T − B)/(pairs − 1) of B is the trees' own noise. B − N can be negative, so the posterior mean under a
        flat prior on positive values takes its place.
        """
        slopes, sums = self._slopes(blend), np.zeros((len(self.voters), 2))
        on_trend, on_constant = blend.weights[LEVELS:].sum(), 1 - blend.weights.sum()
        centre = on_trend * self.trend + on_constant * self.constant
        coefficients = np.array([group.coefficients for group in self.groups])
        shifts = on_trend * coefficients[:, :-1] @ self.values.T + (on_constant * coefficients[:, -1:] - centre)
        for group, rows, leaves, shift in zip(self.groups, self.rows, self.leaves, shifts, strict=True):
            add_spread(group.trees, leaves, rows, slopes, shift, sums)
        between, total = sums.T / np.maximum(self.voters - 1, 1)
        noise = (total - between) / (len(self.leaves[0]) // 2 - 1)
        error = np.maximum(np.maximum(between, noise) * np.sqrt(2 / self.voters), 1e-150)
        sampling = between - noise + error * np.sqrt(2 / np.pi) / erfcx((noise - between) / error / np.sqrt(2))
        return np.asarray(np.maximum(sampling + np.vecdot(self.contrasts @ blend.covariance, self.contrasts), 0))

    def _slopes(self, blend: Blend) -> Singles:
        """The derivative of the estimate by each mean: those of (d − d̄)(z − μ − τd)/var(d), for z = αy − βgd."""
        centre, spread, slope, smoothed = self._local
        beta = blend.weights[LEVELS:-1]
        alpha = blend.weights[:LEVELS] + beta
        tau = alpha * slope - beta * smoothed
        mu = (alpha * self.means[WY] - beta * self.means[WDG]) / np.maximum(self.means[W], 1e-30) - tau * centre
        slopes = np.zeros((*centre.shape, MOMENTS), np.float32)
        by_moment = {
            W: centre * mu,
            WD: tau * centre - mu,
            WY: -alpha * centre,
            WDY: alpha,
            WDD: -tau,
            WDG: beta * centre,
            WDDG: -beta,
        }
        for moment, derivative in by_moment.items():
            slopes[..., moment] = derivative / spread
        return slopes


def read(forest: Forest, bins: Bins, units: Rows | None) -> Reading:
    groups, every = forest.groups, np.arange(len(bins), dtype=np.uint32)
    speaks = np.ones((len(groups), 1), bool) if units is None else ~np.array([group.drew(units) for group in groups])
    rows = [every if units is None else every[mask] for mask in speaks]
    leaves = [leaves_of(group.trees, bins, its) for group, its in zip(groups, rows, strict=True)]
    sums = np.zeros((len(bins), LEVELS, MOMENTS))
    for group, its, found in zip(groups, rows, leaves, strict=True):
        add_cells(group.trees, found, its, sums)
    voters = np.broadcast_to(speaks.sum(axis=0, dtype=np.float64), len(bins))
    means = sums.transpose(2, 0, 1) / (voters[:, None] * len(leaves[0]))
    coefficients = speaks.T @ np.array([group.coefficients for group in groups]) / voters[:, None]
    values = forest.terms.at(bins)
    trend = np.vecdot(values, coefficients[:, :-1])
    return Reading(groups, rows, leaves, voters, means, values, coefficients[:, -1], trend)
