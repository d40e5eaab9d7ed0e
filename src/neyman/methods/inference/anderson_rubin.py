"""Anderson and Rubin's (1949) test with several instruments, and one set from the sets of repeated splits.

With g(θ) = Σᵢ zᵢ(yᵢ − dᵢθ) and Ω(θ) its robust covariance about zero, S(θ) = g'Ω⁻¹g is χ² at the true θ however
weak the instruments are (Stock and Wright 2000).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high
from typing import Self

import numpy as np
from scipy.special import chdtrc, chdtri

from neyman.estimation import Effect
from neyman.methods.inference.intervals import pointwise
from neyman.methods.inference.reduced_form import ReducedForm
from neyman.methods.inference.variance import Estimates, median
from neyman.methods.inference.weak_instruments import (
    InstrumentScores,
    Pieces,
    clustered_squares,
    merged,
    orthonormal,
    with_set,
)
from neyman.sample import Matrix, Sample, Vector


@dataclass(frozen=True)
class JointScores:
    """For one treatment: the sums of z·y and z·d, and their covariance, in units in which y and d have length 1."""

    sums: Matrix
    covariance: Matrix
    """Indexed by y or d, instrument, y or d, instrument."""
    scale: float
    """Of θ."""
    name = "Anderson-Rubin"

    @classmethod
    def of(cls, y: Vector, d: Matrix, z: Matrix, sample: Sample, inflation: float = 1.0) -> Self:
        basis, y_size, d_size = orthonormal(z), np.linalg.norm(y) or 1.0, np.linalg.norm(d)
        scores = np.hstack([basis * (sample.w * y / y_size)[:, None], basis * (sample.w * d[:, 0] / d_size)[:, None]])
        covariance = inflation * clustered_squares(scores, sample)
        shape = (2, basis.shape[1])
        return cls(scores.sum(axis=0).reshape(shape), covariance.reshape(shape * 2), float(y_size / d_size))

    def statistic(self, theta: float) -> float:
        u = np.array([1.0, -theta / self.scale])
        g = u @ self.sums
        return float(g @ np.linalg.lstsq(np.einsum("a,ajbk,b->jk", u, self.covariance, u), g)[0])

    def p_value(self, theta: Vector) -> float:
        return float(chdtrc(self.sums.shape[1], self.statistic(theta[0])))

    def confidence_set(self, level: float) -> Pieces:
        """S(θ) crosses c where cΩ(θ) − g(θ)g(θ)' is singular. That is a quadratic eigenproblem, so it needs no grid."""
        from scipy.linalg import eigvals

        count = self.sums.shape[1]
        critical = chdtri(count, 1 - level)
        form = critical * self.covariance - np.multiply.outer(self.sums, self.sums)
        form /= np.abs(form).max()
        zero, one = np.zeros((count, count)), np.eye(count)
        roots = eigvals(
            np.block([[zero, one], [-form[0, :, 0], form[0, :, 1] + form[1, :, 0]]]),
            np.block([[one, zero], [zero, form[1, :, 1]]]),
        )
        ends = self.scale * roots[np.isfinite(roots) & (roots.imag == 0)].real
        return merged([gap for gap, inside in _gaps(ends.tolist(), self.scale) if self.statistic(inside) <= critical])

    def overidentification(self, theta: float) -> float | None:
        """The p-value of Hansen's (1982) test that the instruments agree, from the least S near the estimate."""
        from scipy.optimize import minimize_scalar

        if (spare := self.sums.shape[1] - 1) < 1:
            return None
        near = np.arctan(theta / self.scale)
        least = minimize_scalar(lambda arc: self.statistic(self.scale * np.tan(arc)), bounds=(near - 0.7, near + 0.7))
        return float(chdtrc(spare, min(least.fun, self.statistic(theta))))


def robust_sets(
    splits: Sequence[JointScores | InstrumentScores | ReducedForm],
    effects: list[Effect],
    guide: Estimates | None,
    level: float,
) -> list[Effect]:
    """The effects with sets that hold however weak the instruments are. For several, `guide` says where to look."""
    if len(effects) == 1 or guide is None:
        pieces = majority([one.confidence_set(level) for one in splits])
        effect = with_set(effects[0], pieces, median_high(one.p_value(np.zeros(1)) for one in splits))
        if reduced := [one.found for one in splits if isinstance(one, ReducedForm)]:
            on_outcome = pointwise(median(reduced), level)[0]
            effect = replace(effect, df=on_outcome.df, skew_corrected=on_outcome.skew_corrected)
        return [effect]
    each = (one for one in splits if isinstance(one, InstrumentScores))
    ranges = [one.projections(level, guide.estimate, guide.covariance) for one in each]
    return [with_set(effect, majority(sets), None) for effect, *sets in zip(effects, *ranges, strict=True)]


def majority(sets: Sequence[Pieces]) -> Pieces:
    """The values that lie in at least half of the sets: those whose median p-value is not too small."""
    ends = [end for pieces in sets for piece in pieces for end in piece if np.isfinite(end)]

    def votes(gap: tuple[float, float]) -> int:
        return sum(any(low <= gap[0] and gap[1] <= high for low, high in pieces) for pieces in sets)

    return merged([gap for gap, _ in _gaps(ends, 1.0) if 2 * votes(gap) >= len(sets)])


def _gaps(ends: list[float], reach: float) -> list[tuple[tuple[float, float], float]]:
    """The intervals into which the ends cut the line, each with a point inside it."""
    cuts = sorted(set(ends))
    beyond = reach + 2 * max(map(abs, cuts), default=0.0)
    points = [(low + high) / 2 for low, high in pairwise([-beyond, *cuts, beyond])]
    return list(zip(pairwise([-np.inf, *cuts, np.inf]), points, strict=True))
