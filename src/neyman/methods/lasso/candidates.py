"""The columns that a lasso chooses among, in a form free of units, weights and kept controls.

Every column and target is centred, multiplied by the root of its row's weight, and cleared of the controls
that are always kept. By the Frisch-Waugh-Lovell theorem, plain least squares and the plain lasso on what
remains are the weighted ones, with an intercept and the kept controls unpenalised.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpotrf

from neyman.methods.lasso import kernels
from neyman.sample import Column, Mask, Matrix, Rows, Vector

T = TypeVar("T")
GRAM_RUNS = 8
NEGLIGIBLE = 1e-10
"""A column is a combination of others if they leave less than this share of its variance."""

BLOCK_CELLS = 1 << 16
WHOLE_GRAM_COLUMNS = 1000
"""Up to this many columns, one product X'X serves every fit. Beyond it, each fit forms the part it needs."""


@dataclass(frozen=True, eq=False)
class Background:
    """What all the regressions on one set of rows share."""

    root_weights: Vector
    kept: Matrix
    """An orthonormal basis of the kept controls, one vector in each row."""
    units: Rows
    """Codes of what no split may divide."""
    clusters: tuple[Rows, ...] = ()
    absorbed: int = 0
    """The parameters that fixed effects have used up, beyond the intercept."""
    threads: int = 1

    @classmethod
    def of(cls, weights: Vector, units: Rows, clusters: tuple[Rows, ...] = (), absorbed: int = 0) -> Self:
        return cls(np.sqrt(weights / weights.mean()), np.empty((0, len(weights))), units, clusters, absorbed)

    def each(self, work: Callable[[Any], T], pieces: Sequence[Any]) -> list[T]:
        """`work` on each piece, side by side. The pieces are fixed, so no result depends on the threads."""
        if self.threads == 1 or len(pieces) < GRAM_RUNS:
            return list(map(work, pieces))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, pieces))

    def keeping(self, columns: Sequence[Column]) -> Self:
        """With these columns kept in every regression too."""
        background = self
        for column in columns:
            cleared = background.clear(column.values)
            if length := np.linalg.norm(cleared):
                cleared -= (background.kept @ cleared) @ background.kept  # again, against cancellation
                background = replace(background, kept=np.vstack([background.kept, cleared / length]))
        return background

    @property
    def n(self) -> int:
        return len(self.root_weights)

    @property
    def freedom(self) -> int:
        """The degrees of freedom left after the intercept, the fixed effects and the kept controls."""
        return self.n - 1 - self.absorbed - len(self.kept)

    def clear(self, values: Vector) -> Vector:
        """As the module describes. Exactly 0 if nothing remains."""
        cleared = np.array(values, dtype=np.float64)
        self.clear_in_place(cleared[None])
        return cleared

    def clear_in_place(self, columns: Matrix) -> None:
        kernels.centre(columns, self.root_weights)
        if len(self.kept):
            rest = columns - (columns @ self.kept.T) @ self.kept
            np.multiply(rest, ~vanishes(rest, columns)[:, None], out=columns)


@dataclass(frozen=True, eq=False)
class Candidates:
    names: tuple[str, ...]
    columns: Matrix
    """One in each row, cleared, and with mean square 1 or all 0."""
    scales: Vector
    """What each was divided by."""
    background: Background

    @classmethod
    def of(cls, terms: Sequence[Column], background: Background) -> Self:
        """Built a block at a time, so that the only large array is the result."""
        columns, scales = np.empty((len(terms), background.n)), np.ones(len(terms))
        step = max(1, BLOCK_CELLS // background.n)

        def fill(start: int) -> None:
            part = slice(start, start + step)
            block = columns[part]
            np.concatenate([term.values for term in terms[part]], out=block.reshape(-1))
            background.clear_in_place(block)
            sizes = np.sqrt(np.vecdot(block, block) / background.n)
            scales[part] = np.where(sizes > 0, sizes, 1.0)
            block *= 1 / scales[part, None]

        background.each(fill, range(0, len(terms), step))
        return cls(tuple(term.name for term in terms), columns, scales, background)

    @property
    def n(self) -> int:
        return self.background.n

    @property
    def p(self) -> int:
        return len(self.names)

    @cached_property
    def whole_gram(self) -> Matrix | None:
        """X'X/n, where it is worth forming."""
        if self.p > WHOLE_GRAM_COLUMNS:
            return None
        runs = np.array_split(self.columns, GRAM_RUNS if self.n * self.p**2 > 1e8 else 1, axis=1)
        return np.asarray(sum(self.background.each(lambda run: run @ run.T, runs)) / self.n)

    def named(self, which: Rows) -> list[str]:
        return [self.names[j] for j in which]

    def first(self, count: int) -> Self:
        """The first `count` candidates alone, sharing their memory."""
        if count == self.p:
            return self
        return type(self)(self.names[:count], self.columns[:count], self.scales[:count], self.background)

    def gram(self, which: Rows) -> Matrix:
        if self.whole_gram is not None:
            return self.whole_gram.take(which, axis=0).take(which, axis=1)
        chosen = self.columns[which]
        return chosen @ chosen.T / self.n

    def moments(self, target: Vector, which: Rows | None = None) -> Vector:
        """X'y/n, for every column or for some."""
        if which is None:
            return self.columns @ target / self.n
        if 2 * len(which) > self.p:
            return self.moments(target)[which]
        return np.array([self.columns[j] @ target / self.n for j in which])

    def combine(self, which: Rows, coefficients: Vector) -> Vector:
        return kernels.combine(self.columns, which, np.ascontiguousarray(coefficients))

    def span(self, which: Rows) -> "Span":
        """Least squares on these columns. One that is a combination of earlier ones is left out."""
        independent, factor = _cholesky(self.gram(which))
        return Span(self, which[independent], factor)


@dataclass(frozen=True, eq=False)
class Span:
    """Linearly independent candidates, ready for least squares."""

    candidates: Candidates
    which: Rows
    factor: Matrix
    """The lower Cholesky factor of their Gram matrix."""

    @property
    def freedom(self) -> int:
        return self.candidates.background.freedom - len(self.which)

    def solve(self, moments: Matrix) -> Matrix:
        """G⁻¹ times a vector or a matrix."""
        return cho_solve((self.factor, True), moments, check_finite=False)

    def fit(self, target: Vector) -> tuple[Vector, Vector]:
        """Coefficients and residuals."""
        coefficients, residual = np.zeros(len(self.which)), target
        for _ in range(self._passes):
            step = self.solve(self.candidates.moments(residual, self.which))
            coefficients, residual = coefficients + step, residual - self.candidates.combine(self.which, step)
        return coefficients, residual

    def residuals(self, targets: Matrix) -> Matrix:
        """For targets in the rows of a matrix. Only many targets are worth a copy of the columns."""
        if 10 * len(targets) < len(self.which):
            return np.array([self.fit(target)[1] for target in targets]).reshape(targets.shape)
        columns = self.candidates.columns[self.which]
        for _ in range(self._passes):
            targets = targets - self.solve(columns @ targets.T / self.candidates.n).T @ columns
        return targets

    @property
    def _passes(self) -> int:
        """Unless the columns are far from collinear, a second pass wins back what the normal equations lose."""
        return 1 if self.factor.diagonal().min(initial=1.0) > 0.1 else 2


def vanishes(residual: Matrix, original: Matrix) -> Mask:
    """Whether nothing but rounding error is left of a vector, or of each row of a matrix."""
    return np.asarray(np.vecdot(residual, residual) <= NEGLIGIBLE * np.vecdot(original, original))


def _cholesky(gram: Matrix) -> tuple[Rows, Matrix]:
    """The columns that are independent of those before them, and the Cholesky factor of their block."""
    factor, failed = dpotrf(gram.T, lower=True)
    if not failed and factor.diagonal().min(initial=1.0) ** 2 > NEGLIGIBLE:
        return np.arange(len(gram)), factor
    factor = np.zeros_like(gram)
    for j in range(len(gram)):
        rest = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if rest[0] > NEGLIGIBLE:
            factor[j:, j] = rest / np.sqrt(rest[0])
    independent = np.flatnonzero(factor.diagonal())
    return independent, factor[independent[:, None], independent]
