"""The representer as a sparse sum of known terms b: α = b'ρ (Chernozhukov, Newey and Singh 2022).

ρ minimises ρ'E[bb']ρ − 2ρ'E[m(W; b)] + 2λ|ρ|₁, which leaves no term out of balance by more than λ. The constant and
the treatment are not penalised, and λ has the least Riesz loss on held-out training blocks.
"""

from functools import reduce

import numpy as np

from neyman.errors import InputError
from neyman.methods.features import Features
from neyman.methods.lasso.descent import MOST_SWEEPS, on_moments
from neyman.methods.lasso.path import choose
from neyman.methods.learners.design import CHUNK_CELLS, design
from neyman.methods.riesz.functional import Functional
from neyman.methods.splits import INNER_FOLDS, Blocks, Split
from neyman.sample import Matrix, Rows, Vector

FREE = 2
MOST_COLUMNS, MOST_LEVELS, MOST_TERMS = 2_000, 100, 500
REACH = 3.0
"""Powers and products see no value beyond this many standard deviations."""
PATH = 0.7 ** np.arange(16)
PATIENCE = 3
REFIT_RIDGE = 0.02


class Terms:
    """The controls, their curves and their pairs, each also times the treatment, for as long as they are few."""

    def __init__(self, features: Features) -> None:
        self.x = x = features.prepared(design)
        if x.p > MOST_COLUMNS:
            raise InputError(f"{x.p:,} columns are too many for the dictionary. Use `representer: boosting`.")
        self.levels = np.argsort(-x.totals(features.w), kind="stable")[:MOST_LEVELS]
        varied = np.array([len(np.unique(values[:: max(1, len(values) // 5_000)])) > 2 for values in x.dense.T])
        self.continuous, self.curved = bool(varied[0]), np.flatnonzero(varied[1:])
        p = x.p - 1
        self.interact = p <= MOST_TERMS
        if 3 * p + 6 * len(self.curved) > MOST_TERMS:
            self.curved = self.curved[:0]
        self.pairs = np.triu_indices(p if 3 * p + 6 * len(self.curved) + p * p <= MOST_TERMS else 0, 1)
        self.count = self.at(np.arange(1)).shape[1]

    def at(self, points: Rows) -> Matrix:
        rows = self.x.take(points)
        d = rows.dense[:, :1]
        x = np.hstack([rows.dense[:, 1:], (rows.codes[:, :, None] == self.levels).any(axis=0)])
        tame, dose = x.clip(-REACH, REACH), d.clip(-REACH, REACH)
        bent = tame[:, self.curved]
        shapes = np.hstack(
            [x, bent**2, np.abs(bent), np.tanh(2 * bent), tame[:, self.pairs[0]] * tame[:, self.pairs[1]]]
        )
        terms = [np.ones_like(d), d, shapes]
        if self.interact:
            terms.append(dose * shapes)
        if self.continuous:
            terms += [dose**2, dose**3, np.tanh(2 * d)]
        if self.continuous and self.interact:
            terms.append(dose**2 * tame)
        return np.hstack(terms)

    def chunks(self, points: Rows) -> list[Rows]:
        return np.array_split(points, 1 + len(points) * self.count // CHUNK_CELLS)


class Walk:
    """The lasso on one set of rows, from strong penalties to weak, with the free terms partialled out."""

    def __init__(self, parts: list[Matrix]) -> None:
        sums = reduce(np.add, parts)
        gram, pull = sums[:-1] / sums[0, 0], sums[-1] / sums[0, 0]
        inverse = np.linalg.pinv(gram[:FREE, :FREE], hermitian=True)
        self.base, self.explained = inverse @ pull[:FREE], inverse @ gram[:FREE, FREE:]
        rest = gram[FREE:, FREE:] - gram[FREE:, :FREE] @ self.explained
        self.scale = np.sqrt(np.where(np.diag(rest) > 1e-9 * np.diag(gram)[FREE:], np.diag(rest), np.inf))
        self.correlation = np.ascontiguousarray(rest / np.outer(self.scale, self.scale))
        self.imbalance = (pull[FREE:] - pull[:FREE] @ self.explained) / self.scale
        self.gradient, self.slopes = self.imbalance.copy(), np.zeros(len(self.scale))

    def to(self, penalty: float) -> Vector:
        l1 = np.full(len(self.slopes), penalty)
        on_moments(self.correlation, self.gradient, self.slopes, l1, 0.0, 1e-4 * penalty**2, MOST_SWEEPS)
        return self._coefficients(self.slopes)

    def refitted(self) -> Vector:
        """The selected terms, freed of the lasso's shrinkage."""
        kept, slopes = np.flatnonzero(self.slopes), np.zeros(len(self.slopes))
        system = self.correlation[np.ix_(kept, kept)] + REFIT_RIDGE * np.eye(len(kept))
        slopes[kept] = np.linalg.solve(system, self.imbalance[kept])
        return self._coefficients(slopes)

    def _coefficients(self, slopes: Vector) -> Vector:
        return np.append(self.base - self.explained @ (slopes / self.scale), slopes / self.scale)


def fit(features: Features, functional: Functional, split: Split) -> dict[str, Vector]:
    """α at the split's test points, by the lasso and by a refit of its terms."""
    terms, by_block = features.prepared(Terms), features.prepared(_by_block, functional, split.blocks)
    blocks = [by_block[block] for block in split.train if block in by_block]
    parts = [reduce(np.add, blocks[start::INNER_FOLDS]) for start in range(min(len(blocks), INNER_FOLDS))]
    walk = Walk(parts)
    penalties = np.abs(walk.imbalance).max(initial=0.0) * PATH
    coefficients = [walk.to(penalty) for penalty in penalties[penalties >= _best(parts, penalties)]][-1]
    both = np.column_stack([coefficients, walk.refitted()])
    fitted = np.vstack([terms.at(points) @ both for points in terms.chunks(split.test_rows)])
    return {"dictionary": fitted[:, 0].copy(), "refitted dictionary": fitted[:, 1].copy()}


def _best(parts: list[Matrix], penalties: Vector) -> float:
    if len(parts) < 2:
        return float(penalties[0])
    walks = [Walk([other for other in parts if other is not part]) for part in parts]

    def held_out_loss(penalty: float) -> float:
        fits = (walk.to(penalty) for walk in walks)
        return sum(float(rho @ (part[:-1] @ rho - 2 * part[-1])) for part, rho in zip(parts, fits, strict=True))

    return choose(penalties, held_out_loss, PATIENCE, rises=0)


def _by_block(features: Features, functional: Functional, blocks: Blocks) -> dict[int, Matrix]:
    """Σwbb', whose corner is the total weight, and in a last row Σw·m(W; b)."""
    terms, found = features.prepared(Terms), {}
    for block in np.unique(blocks.labels).tolist():
        sums = found[block] = np.zeros((terms.count + 1, terms.count))
        for points in terms.chunks(blocks.rows((block,))):
            values, own = terms.at(points), points < functional.n
            weighted = values[own] * np.sqrt(functional.mass[points[own]])[:, None]
            sums[:-1] += weighted.T @ weighted
            sums[-1] += functional.pull[points] @ values
    return found
