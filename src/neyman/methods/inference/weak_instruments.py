"""Confidence sets that hold however weak the instruments are, and a measure of how weak they are.

Everything here takes residuals: the outcome y, and the treatments d and instruments z as columns, each cleared
of the controls. At the true θ, every instrument is uncorrelated with y − dθ, so

    Tⱼ(θ) = Σᵢ zᵢⱼ(yᵢ − dᵢθ) / √Σᵢ zᵢⱼ²(yᵢ − dᵢθ)²

is standard normal, with no appeal to the first stage. The sup-score set of Belloni, Chen, Chernozhukov and
Hansen (2012) holds each θ with maxⱼ|Tⱼ(θ)| ≤ Φ⁻¹(1 − α/2K). With one instrument it is the robust set of
Anderson and Rubin (1949). Each instrument's condition is a quadratic inequality, so no grid is needed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from neyman.estimation import Effect
from neyman.methods.inference.groupings import totals
from neyman.sample import Matrix, Sample, Vector

Pieces = list[tuple[float, float]]
"""Disjoint intervals in order, whose ends may be infinite."""

STRONG = 37.42
"""The effective F at which Montiel Olea and Pflueger (2013) reject a bias of 5% of the worst case."""

LINES = 2_000


@dataclass(frozen=True)
class InstrumentScores:
    """For each instrument, the sums of z·[y, d], and their covariance about zero."""

    sums: Matrix
    covariances: Matrix

    @classmethod
    def of(cls, y: Vector, d: Matrix, z: Matrix, sample: Sample, inflation: float = 1.0) -> Self:
        """`inflation` multiplies the covariances, for degrees of freedom that the controls have used."""
        weighted = sample.w[:, None] * np.column_stack([y, d])
        covariances = [clustered_squares(weighted * instrument[:, None], sample) for instrument in z.T]
        return cls(z.T @ weighted, inflation * np.array(covariances))

    @property
    def name(self) -> str:
        return "Anderson-Rubin" if len(self.sums) == 1 else "sup-score"

    def p_value(self, theta: Vector) -> float:
        """Of the hypothesis that the effects are `theta`."""
        u = np.append(1.0, -theta)
        variances = self.covariances @ u @ u
        squares = np.divide((self.sums @ u) ** 2, variances, out=np.zeros(len(variances)), where=variances > 0)
        return float(min(1.0, 2 * len(squares) * ndtr(-np.sqrt(squares.max()))))

    def confidence_set(self, level: float) -> Pieces:
        """For one treatment."""
        return along(self._forms(level), np.array([1.0, 0.0]), np.array([0.0, -1.0]))

    def projections(self, level: float, centre: Vector, covariance: Matrix) -> list[Pieces]:
        """For several treatments: the range of each effect over the joint set, so that all hold at once.

        The set is found exactly along many lines through `centre`, spread evenly in the metric of `covariance`.
        """
        forms, count = self._forms(level), len(centre)
        spread = np.random.default_rng(0).standard_normal((LINES, count)) @ np.linalg.cholesky(covariance).T
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        for direction in np.vstack([covariance / np.sqrt(np.diag(covariance))[:, None], spread]):
            if pieces := along(forms, np.append(1.0, -centre), np.append(0.0, -direction)):
                moves = direction != 0
                ends = centre[moves] + np.outer([pieces[0][0], pieces[-1][1]], direction[moves])
                low[moves] = np.minimum(low[moves], ends.min(axis=0))
                high[moves] = np.maximum(high[moves], ends.max(axis=0))
        return [[(a, b)] if a <= b else [] for a, b in zip(low.tolist(), high.tolist(), strict=True)]

    def _forms(self, level: float) -> Matrix:
        """Matrices Aⱼ such that θ is in the set if u'Aⱼu ≤ 0 for every j, where u = (1, −θ)."""
        critical = ndtri((1 - level) / (2 * len(self.sums)))
        return np.asarray(self.sums[:, :, None] * self.sums[:, None, :] - critical**2 * self.covariances)


def with_set(effect: Effect, pieces: Pieces, p_value: float | None) -> Effect:
    """The effect with a confidence set in place of its Wald interval."""
    bare = Effect(effect.name, effect.estimate, effect.se, p_value=p_value, index=effect.index)
    if len(pieces) == 1 and np.isfinite(pieces[0]).all():
        return replace(bare, ci_low=pieces[0][0], ci_high=pieces[0][1])
    ends = [(low if low > -np.inf else None, high if high < np.inf else None) for low, high in pieces]
    return replace(bare, confidence_set=ends)


def effective_f(d: Matrix, z: Matrix, sample: Sample, inflation: float = 1.0) -> Vector:
    """Montiel Olea and Pflueger's (2013) effective F for each treatment: ‖Q'd‖² / tr var(Q'd).

    Q is an orthonormal basis of the instruments. With several treatments, each is first cleared of what the
    instruments explain through the others, as in Sanderson and Windmeijer (2016).
    """
    root = np.sqrt(sample.w)[:, None]
    basis, d = orthonormal(root * z), root * d
    count, spare = basis.shape[1], basis.shape[1] - d.shape[1] + 1
    if spare < 1:
        return np.zeros(d.shape[1])
    d = d / np.linalg.norm(d, axis=0)
    explained, strengths = basis.T @ d, []
    for j in range(d.shape[1]):
        others = np.arange(d.shape[1]) != j
        own = d[:, j] - d[:, others] @ np.linalg.lstsq(explained[:, others], explained[:, j])[0]
        slopes = basis.T @ own
        noise = inflation * np.trace(clustered_squares(basis * (own - basis @ slopes)[:, None], sample))
        strengths.append(slopes @ slopes / max(noise, 1e-12) * count / spare)
    return np.array(strengths)


def orthonormal(z: Matrix) -> Matrix:
    """A basis of the columns' span, whatever their units."""
    lengths = np.linalg.norm(z, axis=0)
    vectors, values, _ = np.linalg.svd(z / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
    return np.asarray(vectors[:, values > 1e-6])


def clustered_squares(scores: Matrix, sample: Sample) -> Matrix:
    """Σ over clusters of the outer product of summed scores. Two-way clusters add both sums."""
    if sample.serial_squares:
        return sample.serial_squares(scores)
    parts = (totals(scores, cluster) for cluster in sample.clusters or (None,))
    return np.asarray(sum(part.T @ part for part in parts))


def merged(pieces: Pieces) -> Pieces:
    """The union of any intervals."""
    union: Pieces = []
    for low, high in sorted(pieces):
        if union and union[-1][1] >= low:
            start, end = union.pop()
            low, high = start, max(end, high)
        union.append((low, high))
    return union


def along(forms: Matrix, origin: Vector, direction: Vector) -> Pieces:
    """The t at which u = origin + t·direction has u'Aⱼu = aⱼt² + 2bⱼt + cⱼ ≤ 0 for every j.

    A parabola that opens upwards allows only the interval between its roots; one that opens downwards forbids it.
    """
    a, b, c = forms @ direction @ direction, forms @ direction @ origin, forms @ origin @ origin
    discriminant = b**2 - a * c
    binding = (a > 0) | ((a < 0) & (discriminant > 0))
    a, b, reach = a[binding], b[binding], np.sqrt(discriminant[binding].clip(0))
    left, right = -b / a - reach / np.abs(a), -b / a + reach / np.abs(a)
    low, high = float(left[a > 0].max(initial=-np.inf)), float(right[a > 0].min(initial=np.inf))
    pieces = []
    for start, end in sorted(zip(left[a < 0].tolist(), right[a < 0].tolist(), strict=True)):
        if low < start and low <= high:
            pieces.append((low, min(start, high)))
        low = max(low, end)
    return [*pieces, (low, high)] if low <= high else pieces
