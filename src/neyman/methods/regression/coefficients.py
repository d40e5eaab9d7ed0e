"""Every estimator here solves Σ x̂ᵢ(yᵢ − xᵢθ) = 0 for some x̂. In least squares, x̂ is x itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neyman.estimation import Index
from neyman.evidence.regression import Adjustment
from neyman.methods.regression.collinearity import inverse_root, triangle
from neyman.methods.regression.partialling import Partialled
from neyman.sample import Matrix, Vector

INTERCEPT = Adjustment("(intercept)")


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Each is a weighted sum of the rows' outcomes, and its error the same sum of their residuals."""

    index: tuple[Index, ...]
    estimate: Vector
    directions: Matrix
    """Those weights, with a column for each coefficient."""

    def combined(self, index: Sequence[Index], weights: Matrix) -> "Coefficients":
        return Coefficients(tuple(index), weights @ self.estimate, (weights @ self.directions.T).T)

    def among(self, positions: Sequence[int]) -> "Coefficients":
        chosen = list(positions)
        return Coefficients(tuple(self.index[j] for j in chosen), self.estimate[chosen], self.directions[:, chosen])


def side_by_side(parts: Sequence[Coefficients]) -> Coefficients:
    index = tuple(one for part in parts for one in part.index)
    directions = np.concatenate([part.directions.T for part in parts]).T
    return Coefficients(index, np.concatenate([part.estimate for part in parts]), directions)


@dataclass(frozen=True, eq=False)
class Regression:
    partialled: Partialled
    treatments: Coefficients
    residual: Vector

    def controls(self, outcome: Vector | None) -> Coefficients:
        """Given the `outcome`, the intercept follows: its mean, less those of the terms times their coefficients."""
        found = self.partialled
        on_outcome, on_treatments = found.slopes[:, 0], found.slopes[:, 1:]
        directions = found.control_root @ (found.control_root.T @ found.controls.T)
        directions -= on_treatments @ self.treatments.directions.T
        index = tuple(term.index for term in found.terms.controls)
        controls = Coefficients(index, on_outcome - on_treatments @ self.treatments.estimate, directions.T)
        return controls if outcome is None else side_by_side([controls, self._intercept(controls, outcome)])

    def _intercept(self, controls: Coefficients, outcome: Vector) -> Coefficients:
        terms, weights = self.partialled.terms, self.partialled.weights
        estimate, direction = weights @ outcome / weights.sum(), np.sqrt(weights) / weights.sum()
        for coefficients, group in ((self.treatments, terms.treatments), (controls, terms.controls)):
            means = np.array([weights @ term.values for term in group]) / weights.sum()
            estimate -= means @ coefficients.estimate
            direction -= coefficients.directions @ means
        return Coefficients((INTERCEPT,), np.array([estimate]), direction[:, None])


def solved(found: Partialled, constructed: Matrix | None = None) -> Regression:
    """`constructed` is x̂, with an instrument for each treatment."""
    x = found.treatments
    root = inverse_root(triangle(x if constructed is None else constructed))
    basis = root.T @ (x if constructed is None else constructed).T
    directions = root @ (basis if constructed is None else np.linalg.solve(basis @ x @ root, basis))
    estimate = directions @ found.outcome
    index = tuple(term.index for term in found.terms.treatments)
    return Regression(found, Coefficients(index, estimate, directions.T), found.outcome - x @ estimate)
