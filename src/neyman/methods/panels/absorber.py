"""The residuals of least squares on any number of fixed effects, whose dummies are never made dense.

With rows scaled by √w, let Q be an orthonormal basis of the largest effect, and B the columns of the others. Q is
removed exactly. What remains for B is the small system (B'B − C'C)b = B'(I − QQ')x with C = Q'B, which conjugate
gradients solve. Few iterations do where the groups mix well; where they don't, `preconditioner` takes over.

Nothing here goes through BLAS: trees split on the residuals, whose ties must fall alike on every processor.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate, chain, combinations
from threading import Lock
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from neyman.errors import InputError
from neyman.methods.portable.sums import dot
from neyman.sample import Column, Slopes, Vector

PLAIN_ITERATIONS, MOST_ITERATIONS = 15, 20_000
TOLERANCE = 1e-17
"""It ends when two steps together lower the residuals' sum of squares by less than this share."""


@dataclass(eq=False)
class Absorber:
    root: Vector | None
    """√w, if there are weights."""
    largest: list[csr_array]
    """Q: the groups' levels, and then each of their slopes."""
    others: list[csr_array]
    """B, in the same way."""
    crossed: list[list[csr_array]]
    """C, by block of Q and block of B."""
    overlaps: dict[tuple[int, int], csr_array]
    """B'B above its diagonal, on which it is the identity."""
    _prepared: "tuple[Absorber, Callable[[Vector], Vector]] | None" = None
    _lock: Lock = field(default_factory=Lock)

    @classmethod
    def of(cls, effects: Sequence[Column], n: int, weights: Vector | None) -> Self:
        """The constant is always among the effects."""
        root, by_grouping = None if weights is None else np.sqrt(weights), dict[str, list[Column]]()
        if all(isinstance(effect, Slopes) for effect in effects):
            by_grouping[""] = [Column("", np.zeros(n))]
        for effect in effects:
            by_grouping.setdefault(effect.grouping if isinstance(effect, Slopes) else effect.name, []).append(effect)
        bases = sorted((_basis(same, root) for same in by_grouping.values()), key=lambda one: -one[0].shape[1])
        largest, others = bases[0], [block for basis in bases[1:] for block in basis]
        owner = [number for number, basis in enumerate(bases[1:]) for _ in basis]
        pairs = [(i, j) for i, j in combinations(range(len(others)), 2) if owner[i] != owner[j]]
        overlaps = {(i, j): _overlap(others[i], others[j]) for i, j in pairs}
        return cls(root, largest, others, [_products(block, others) for block in largest], overlaps)

    def __call__(self, values: Vector) -> Vector:
        left: Vector = values - values[0]  # exact for a constant, and for timestamps
        if self.root is not None:
            left *= self.root
        size = dot(left, left)
        self._remove_largest(left)
        if self.others:
            target = np.concatenate([block.T @ left for block in self.others])
            coefficients = self._solve(target, max(dot(left, left), 1e-8 * size))
            for block, own in zip(self.others, self._by_block(coefficients), strict=True):
                left -= block @ own
            self._remove_largest(left)
        return left if self.root is None else left / self.root

    def each(self, columns: Sequence[Vector], threads: int) -> list[Vector]:
        """Each column is solved on its own, so no result depends on the threads."""
        if threads == 1 or len(columns[0]) < 20_000:
            return list(map(self, columns))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self, columns))

    def _remove_largest(self, values: Vector) -> None:
        for block in self.largest:
            values -= block @ (block.T @ values)

    def _by_block(self, vector: Vector) -> list[Vector]:
        return np.split(vector, list(accumulate(block.shape[1] for block in self.others[:-1])))

    def _times(self, vector: Vector) -> Vector:
        parts, found = self._by_block(vector), self._by_block(result := vector.copy())
        for (i, j), overlap in self.overlaps.items():
            found[i] += overlap @ parts[j]
            found[j] += overlap.T @ parts[i]
        for blocks in self.crossed:
            in_largest = reduce(np.add, (block @ part for block, part in zip(blocks, parts, strict=True)))
            for block, own in zip(blocks, found, strict=True):
                own -= block.T @ in_largest
        return result

    def _solve(self, target: Vector, squares: float) -> Vector:
        solution, converged = _conjugate_gradients(self._times, target, np.asarray, squares, PLAIN_ITERATIONS)
        if not converged:
            compact, precondition = self._for_weak_links()
            rest = target - compact._times(solution)
            more, converged = _conjugate_gradients(compact._times, rest, precondition, squares, MOST_ITERATIONS)
            solution += more
        if not converged:
            raise InputError("The fixed effects are too weakly linked to be told apart. Use fewer, or coarser ones.")
        return solution

    def _for_weak_links(self) -> tuple["Absorber", Callable[[Vector], Vector]]:
        """The same system with the entries of each cell of C added up, and its preconditioner."""
        from neyman.methods.panels.preconditioner import preconditioner

        with self._lock:
            if self._prepared is None:
                compact = replace(self, crossed=[[block.copy() for block in blocks] for blocks in self.crossed])
                for block in chain.from_iterable(compact.crossed):
                    block.sum_duplicates()
                root = np.ones(self.largest[0].shape[0]) if self.root is None else self.root
                self._prepared = compact, preconditioner(compact.crossed[0], [block.T @ root for block in self.others])
        return self._prepared


def _basis(effects: Sequence[Column], root: Vector | None) -> list[csr_array]:
    """For effects on the same groups: a block of columns each, made orthonormal within every group."""
    codes, blocks = effects[0].codes, list[csr_array]()
    n, count = len(codes), len(effects[0].sizes)
    pattern = (codes.astype(np.int32), np.arange(n + 1, dtype=np.int32))
    for effect in sorted(effects, key=lambda one: isinstance(one, Slopes)):
        values = effect.along if isinstance(effect, Slopes) else None
        if root is not None:
            values = root if values is None else values * root
        before = effects[0].sizes if values is None else np.bincount(codes, values**2)
        squares = before
        if values is not None and blocks:
            for block in blocks * 2:  # a second pass removes what rounding left of a large mean
                values = values - block @ (block.T @ values)
            squares = np.bincount(codes, values**2)
        scale = np.where(squares > 1e-24 * before, 1 / np.sqrt(np.maximum(squares, 1e-300)), 0.0)[codes]
        blocks.append(csr_array((scale if values is None else scale * values, *pattern), shape=(n, count)))
    return blocks


def _products(block: csr_array, others: Sequence[csr_array]) -> list[csr_array]:
    """The block's transpose times each of the others. Adding up the entries of a cell would cost more than it saves."""
    if not others:
        return []
    by_group = block.T.tocsr()
    rows, starts = by_group.indices, by_group.indptr
    return [
        csr_array(
            (by_group.data * other.data.take(rows), other.indices.take(rows), starts), (len(starts) - 1, other.shape[1])
        )
        for other in others
    ]


def _overlap(first: csr_array, second: csr_array) -> csr_array:
    """The first's transpose times the second. A table with fewer cells than there are rows is quicker to count."""
    (n, height), width = first.shape, second.shape[1]
    if height * width > n:
        return csr_array(first.T.tocsr() @ second)
    cells = np.bincount(first.indices * np.intp(width) + second.indices, first.data * second.data, height * width)
    return csr_array(cells.reshape(height, width))


def _conjugate_gradients(
    times: Callable[[Vector], Vector],
    target: Vector,
    precondition: Callable[[Vector], Vector],
    squares: float,
    most_iterations: int,
) -> tuple[Vector, bool]:
    """The system is singular, so scipy's test of the gradient would not say how near the residuals are to theirs."""
    solution, gradient, direction = np.zeros(len(target)), target.copy(), np.zeros(len(target))
    size_before = gain_before = np.inf
    floor = 1e-8 * squares
    for _ in range(most_iterations):
        smoothed = precondition(gradient)
        size = dot(gradient, smoothed)
        direction = smoothed + size / size_before * direction
        moved = times(direction)
        if (curvature := dot(direction, moved)) <= 1e-14 * dot(direction, direction) or size <= 0:
            return solution, True  # only directions that change no residual are left
        solution += size / curvature * direction
        gradient -= size / curvature * moved
        gain = size**2 / curvature
        squares -= gain
        if gain + gain_before <= TOLERANCE * max(squares, floor):
            return solution, True
        size_before, gain_before = size, gain
    return solution, False
