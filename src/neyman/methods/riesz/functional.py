"""A linear functional as data: m(W; g) = Σⱼ cⱼ(W) g(Wⱼ), a weighted sum of g at some altered copies of the row.

In this form any learner can fit g and α, since the copies are only more rows to predict, and each fit is cached by
the points and coefficients themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from neyman.errors import InputError
from neyman.methods.nuisance import Mean
from neyman.methods.riesz.tracing import Term, traced
from neyman.methods.splits import Blocks, Split
from neyman.options.riesz import RieszOptions
from neyman.sample import Column, Matrix, Rows, Sample, Vector, digest

Kind = Literal["ate", "derivative", "shift", "own"]
STEP = 0.1
"""Of the derivative's central difference, in standard deviations of the treatment."""


@dataclass(frozen=True, eq=False)
class Functional:
    name: str
    kind: Kind
    points: Sample
    """The sample's own rows, and then the copies. Its first control is the treatment."""
    source: Rows
    """The row that each point is a copy of."""
    operator: csr_array
    """Takes a function's values at the points to each row's m(W; function)."""

    @property
    def n(self) -> int:
        return self.operator.shape[0]

    @cached_property
    def digest(self) -> str:
        return digest(self.operator.data, self.operator.indices, self.operator.indptr)

    @cached_property
    def mass(self) -> Vector:
        """Σ w f(W)h(W) over the sample is `mass @ (f * h)`: the copies have none."""
        return np.where(np.arange(self.points.n) < self.n, self.points.w, 0.0)

    @cached_property
    def pull(self) -> Vector:
        """Σ w m(W; f) over the sample is `pull @ f`."""
        return np.asarray(self.operator.T @ self.points.w[: self.n])

    @cached_property
    def outcome(self) -> Mean:
        """g, learned on the sample's own rows."""
        return Mean(self.points.outcome, "outcome", Column("observed values", np.where(self.mass > 0, 1.0, 0.0)))

    @property
    def moves_treatment(self) -> bool:
        treatment = self.points.controls[0].values
        return bool(np.any(treatment != treatment[self.source]))

    def of(self, values: Matrix) -> Matrix:
        return np.asarray(self.operator @ values)

    def loss(self, representer: Vector, points: Rows | slice = slice(None)) -> float:
        """The Riesz loss E[α² − 2m(W; α)]. Up to a constant it is the mean squared error of α."""
        mass = self.mass[points]
        return float((mass @ representer**2 - 2 * self.pull[points] @ representer) / mass.sum())

    def extended(self, splits: Sequence[Split]) -> list[Split]:
        """The splits of the points: a copy goes where its row does."""
        blocks = {one: Blocks(one.labels[self.source], one.grouped) for one in {split.blocks for split in splits}}
        return [replace(split, blocks=blocks[split.blocks]) for split in splits]


def functional_of(sample: Sample, options: RieszOptions) -> Functional:
    (treatment,), kind = sample.treatments, options.functional
    if not isinstance(kind, str):
        return from_terms(sample, kind.name, "own", traced(kind, sample))
    if kind == "auto" and options.shift:
        kind = "shift"
    elif kind == "auto":
        kind = "ate" if treatment.binary else "derivative"
    if (kind == "ate") != treatment.binary:
        found, wanted = ("is yes or no", "ate") if treatment.binary else ("is continuous", "derivative")
        raise InputError(f"The treatment '{treatment.name}' {found}. Use `functional: {wanted}`.")
    d = treatment.values
    if kind == "ate":
        scale, high, low = 1.0, np.ones_like(d), np.zeros_like(d)
    elif options.shift:
        scale, high, low = 1.0, d + options.shift, d
    else:
        step = STEP * float(np.sqrt(np.average((d - np.average(d, weights=sample.w)) ** 2, weights=sample.w)))
        scale, high, low = 0.5 / step, d + step, d - step
    terms = [Term(scale, {treatment.name: high}), Term(-scale, {treatment.name: low})]
    return from_terms(sample, treatment.name, kind, terms)


def from_terms(sample: Sample, name: str, kind: Kind, terms: Sequence[Term]) -> Functional:
    """A row gets a copy only for the terms that alter it."""
    columns = {column.name: column for column in (replace(sample.treatments[0], levels=()), *sample.controls)}
    own = np.arange(sample.n)
    sources, positions, values = [own], [], {key: [column.values] for key, column in columns.items()}
    for term in terms:
        altered = np.zeros(sample.n, dtype=bool)
        for key, new in term.changes.items():
            altered |= (new != columns[key].values) & ~np.isnan(new)
        copied, position = np.flatnonzero(altered & (term.coefficient != 0)), own.copy()
        position[copied] = sum(map(len, sources)) + np.arange(len(copied))
        sources.append(copied)
        positions.append(position)
        for key, column in columns.items():
            values[key].append(term.changes.get(key, column.values)[copied])
    source = np.concatenate(sources)
    points = Sample(
        rows=sample.rows[source],
        outcome=sample.outcome.take(source),
        controls=tuple(replace(column, values=np.concatenate(values[key])) for key, column in columns.items()),
        weights=sample.weights and sample.weights.take(source),
    )
    coefficients = np.concatenate([np.broadcast_to(term.coefficient, sample.n) for term in terms])
    operator = csr_array((coefficients, (np.tile(own, len(terms)), np.concatenate(positions))), (sample.n, len(source)))
    if not operator.count_nonzero():
        raise InputError("functional: It is zero whatever g is.")
    return Functional(name, kind, points, source, operator)
