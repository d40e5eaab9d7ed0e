"""Anderson and Rubin's (1949) set for one instrument, where few clusters or a small, skewed arm carry it.

At the true θ the instrument has no effect on y − dθ. That effect is an ordinary estimate, linear in θ, so it is
tested as any other is: with the jackknife, its own degrees of freedom and its skew. The set is still a quadratic's.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neyman.estimation import named
from neyman.methods.inference.intervals import critical_value
from neyman.methods.inference.moment import Moment, solve
from neyman.methods.inference.skewness import SkewedError, coefficient
from neyman.methods.inference.variance import Estimates, with_errors
from neyman.methods.inference.weak_instruments import Pieces, along, merged
from neyman.sample import Matrix, Sample, Vector


@dataclass(frozen=True)
class ReducedForm:
    found: Estimates
    """The instrument's effects on the outcome and on the treatment. Only the outcome's skew is allowed for."""
    name = "Anderson-Rubin"

    @classmethod
    def where_needed(
        cls,
        y: Vector,
        d: Matrix,
        z: Matrix,
        sample: Sample,
        *,
        residual: Vector | None,
        held_out: bool,
        inflation: float = 1.0,
    ) -> Self | None:
        """None unless there is one instrument, for which the usual set does not serve."""
        if z.shape[1] != 1 or d.shape[1] != 1:
            return None
        moment = Moment(named("outcome", "treatment"), np.hstack([z**2, z**2]), z * np.column_stack([y, d]))
        solution = replace(solve(moment, sample.w), residual=residual, held_out=held_out)
        found = with_errors(solution, sample, small_sample=True)
        if found.withheld or (found.effective_df is None and not found.skew_by_effect[0].any()):
            return None
        return cls(replace(found, covariance=inflation * found.covariance, influence=None))

    def p_value(self, theta: Vector) -> float:
        u, skew = np.append(1.0, -theta), self.found.skew_by_effect[0]
        se = float(np.sqrt(max(u @ self.found.covariance @ u, 0.0)))
        return SkewedError(se, self.found.df, *skew.tolist()).p_value(-float(u @ self.found.estimate))

    def confidence_set(self, level: float) -> Pieces:
        """With u = (1, −θ), the effect on y − dθ is m = u'effects, and θ is in the set if m² + mbc ≤ t²u'Vu."""
        effects, pieces = self.found.estimate, []
        plain = np.outer(effects, effects) - critical_value(level, self.found.df) ** 2 * self.found.covariance
        for rate in self.found.skew_by_effect[0]:
            tilt = np.outer(effects, [rate * coefficient(level) / 2, 0.0])
            pieces += along((plain + tilt + tilt.T)[None], np.array([1.0, 0.0]), np.array([0.0, -1.0]))
        return merged(pieces)
