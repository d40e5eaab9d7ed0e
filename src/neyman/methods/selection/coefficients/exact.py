"""Exact intervals given the lasso's selection and signs (Lee, Sun, Sun and Taylor 2016).

At a fixed penalty, the outcomes that give one model M with one set of signs form a polyhedron. Holding fixed all
that is independent of the least-squares coefficient β̂ⱼ, it becomes an interval for β̂ⱼ, which is therefore a
truncated normal. Moving β̂ⱼ by t moves the lasso's coefficients by t·G⁻¹ₖⱼ/G⁻¹ⱼⱼ and leaves its residual alone,
so the interval ends where the first of them reaches zero.
"""

from dataclasses import dataclass

import numpy as np

from neyman.estimation import Effect
from neyman.methods.inference import bonferroni
from neyman.methods.inference.truncated_normal import distance, two_sided
from neyman.methods.lasso.fit import Lasso


@dataclass(frozen=True)
class Truncated:
    """A least-squares coefficient, with the range that the selection leaves it, in standard errors."""

    name: str
    estimate: float
    se: float
    below: float
    above: float

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """In the coefficient's units, with None for an open end."""
        low, high = self.estimate - self.se * self.below, self.estimate + self.se * self.above
        return low if low > -np.inf else None, high if high < np.inf else None

    def effect(self, level: float) -> Effect:
        """It has no standard error: the interval is not symmetric, and need not even hold the estimate."""
        chances = (1 - level) / 2, (1 + level) / 2
        low, high = (self.estimate - self.se * distance(chance, self.below, self.above) for chance in chances)
        p_value = two_sided(self.estimate / self.se, self.below, self.above)
        return Effect(self.name, self.estimate, None, low, high, p_value)


def truncations(lasso: Lasso, sigma: float) -> list[Truncated]:
    controls = lasso.candidates
    span = controls.span(lasso.selected)
    inverse = span.solve(np.eye(len(span.which)))
    estimates = span.fit(lasso.target)[0]
    shrunken = span.fit(lasso.target - lasso.shrunken_residual)[0]
    found = []
    for k, j in enumerate(span.which):
        se = sigma * np.sqrt(inverse[k, k] / controls.n)
        rates = se * inverse[k] / inverse[k, k] / shrunken  # relative change for each standard error
        below, above = (1 / rate if rate > 0 else np.inf for rate in (rates.max(), -rates.min()))
        scale = controls.scales[j]
        found.append(Truncated(controls.names[j], *map(float, (estimates[k] / scale, se / scale, below, above))))
    return found


def exact(lasso: Lasso, sigma: float, level: float) -> list[Effect]:
    found = truncations(lasso, sigma)
    return bonferroni(lambda level: [coefficient.effect(level) for coefficient in found], level)
