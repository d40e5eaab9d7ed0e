"""The law of the jackknife's variance, for clusters that share one fitted mean (Bell and McCaffrey 2002; Hansen 2025).

Suppose that the estimate's error is Σeᵍ, for independent normal eᵍ with variances vᵍ. The fit leaves the residuals
rᵍ = eᵍ − hᵍΣe, where hᵍ is the cluster's share of the mean, and the jackknife's variance is V̂ = Σmᵍ(rᵍ)². So
V̂ = Σλⱼχⱼ², where λ are the eigenvalues of MC, M = diag(m), and C is the residuals' covariance:

    C = diag(v) − hu' − uh', with u = v − hΣv/2.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from neyman.methods.portable.ties import descending
from neyman.sample import Vector

LARGEST = 40
"""How many clusters get eigenvalues of their own. The others count as one χ²."""
ANGLES = 24


@dataclass(frozen=True)
class JackknifeLaw:
    variances: Vector
    shares: Vector
    multipliers: Vector

    @cached_property
    def _u(self) -> Vector:
        return np.asarray(self.variances - self.shares * self.variances.sum() / 2)

    @cached_property
    def mean(self) -> float:
        """Σλ = tr(MC)."""
        return float(self.multipliers @ (self.variances - 2 * self.shares * self._u))

    @cached_property
    def square(self) -> float:
        """Σλ² = tr(MCMC)."""
        m, v, h, u = self.multipliers, self.variances, self.shares, self._u
        return float((m * v) @ (m * (v - 4 * h * u)) + 2 * (m @ (h * u)) ** 2 + 2 * (m @ h**2) * (m @ u**2))

    @property
    def satterthwaite_df(self) -> float:
        """Of the χ² that has V̂'s mean and variance."""
        return max(self.mean**2 / self.square, 1.0)

    def df(self) -> float:
        """Of the t that has the 95% critical value of Z/√(V̂/EV̂), for an independent standard normal Z.

        Satterthwaite's is too low for unequal λ, as its χ² comes near zero more often than V̂ does. By Craig's (1991)
        form of the normal tail, P(Z² > c²Σλχ²) is the mean of Π(1 + c²λ/sin²φ)^(−1/2) over φ from 0 to π/2.
        """
        least, most = self.satterthwaite_df, len(self.variances) - 1.0
        if least >= min(LARGEST, 0.99 * most):
            return least
        from scipy.optimize import brentq

        values, counts = self._eigenvalues()
        sines = np.sin((np.arange(ANGLES) + 0.5) * np.pi / (2 * ANGLES))
        ratios = np.outer(sines**-2, values / self.mean)

        def excess(df: float) -> float:
            return float(np.exp(-np.log1p(stdtrit(df, 0.975) ** 2 * ratios) @ counts / 2).mean() - 0.05)

        if excess(least) >= 0:
            return least
        return most if excess(most) <= 0 else float(brentq(excess, least, most))

    def _eigenvalues(self) -> tuple[Vector, Vector]:
        """λ, and how many times each counts."""
        sizes = self.multipliers * self.variances
        kept = descending(sizes)[:LARGEST]
        root = np.sqrt(self.multipliers[kept])
        cross = np.outer(root * self.shares[kept], root * self._u[kept])
        values = np.linalg.eigvalsh(np.diag(sizes[kept]) - cross - cross.T).clip(0)
        mean, square = self.mean - values.sum(), self.square - values @ values
        if len(sizes) <= LARGEST or mean <= 0 or square <= 0:
            return values, np.ones(len(values))
        return np.append(values, square / mean), np.append(np.ones(len(values)), mean**2 / square)
