"""Removing the fixed effects, and then the controls, from the outcome, the treatments and the instruments.

By Frisch, Waugh and Lovell, what is left gives the treatments' coefficients. Every row here is scaled by √w.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from neyman.errors import InputError
from neyman.methods.panels.fixed_effects import absorbed_whole
from neyman.methods.regression.collinearity import LEFT, independent, inverse_root, triangle
from neyman.methods.regression.terms import Term, Terms
from neyman.sample import Matrix, Sample, Vector

Absorb = Callable[[Sequence[Vector]], list[Vector]]


@dataclass(frozen=True, eq=False)
class Partialled:
    terms: Terms
    """Without those that are collinear."""
    collinear: list[str]
    weights: Vector
    outcome: Vector
    treatments: Matrix
    instruments: Matrix
    controls: Matrix
    """Less the fixed effects."""
    control_root: Matrix
    """It makes `controls` orthonormal."""
    slopes: Matrix
    """On the controls: of the outcome, and then of each treatment."""
    within_squares: float
    """What the fixed effects leave of the outcome."""


def partialled(sample: Sample, terms: Terms, outcome: Vector, weights: Vector | None, absorb: Absorb) -> Partialled:
    every = [*terms.controls, *terms.treatments, *terms.instruments]
    x = np.array(absorb([*(term.values for term in every), outcome])).T
    if weights is not None:
        x *= np.sqrt(weights)[:, None]
    lengths = np.sqrt(np.vecdot(x.T, x.T))
    varies = [length > LEFT * _length(term.values, weights) for term, length in zip(every, lengths, strict=False)]
    factor = triangle(x[:, :-1]) * np.array(varies)

    def beyond(known: list[int], group: Sequence[Term]) -> list[int]:
        offered = [*known, *(position for position, term in enumerate(every) if term in group)]
        return [offered[position] for position in independent(factor[:, offered])][len(known) :]

    controls = beyond([], terms.controls)
    treatments, instruments = beyond(controls, terms.treatments), beyond(controls, terms.instruments)
    for position, term in enumerate(terms.treatments, start=len(terms.controls)):
        through_products = any(every[j].index.group for j in treatments)
        needed = (term is terms.treatments[0] and not through_products) or term.index.event_time is not None
        if position not in treatments and (needed or (not term.index.group and beyond(controls, [term]))):
            earlier = [*controls, *(one for one in treatments if one < position)]
            raise _undetermined(term, [every[j] for j in earlier], factor[:, earlier], factor[:, position], sample)

    on_controls = x[:, : len(controls)] if controls == list(range(len(controls))) else x[:, controls]
    root, left = inverse_root(factor[:, controls]), x[:, [-1, *treatments, *instruments]]
    slopes = np.zeros((len(controls), left.shape[1]))
    for _ in range(_passes(root, lengths[controls])):
        slopes += (step := root @ (root.T @ (on_controls.T @ left)))
        left -= (step.T @ on_controls.T).T
    kept = Terms(*([every[j] for j in group] for group in (treatments, controls, instruments)))
    collinear = [term.index.name for j, term in enumerate(every) if j not in {*controls, *treatments, *instruments}]
    y, d, z = np.split(left, [1, 1 + len(treatments)], axis=1)
    used = sample.w if weights is None else weights
    own_slopes = slopes[:, : 1 + len(treatments)]
    return Partialled(kept, collinear, used, y[:, 0], d, z, on_controls, root, own_slopes, float(lengths[-1] ** 2))


def _passes(root: Matrix, lengths: Vector) -> int:
    """Nearly collinear controls, such as a year and its powers, need a second to remove what rounding left."""
    if not root.size:
        return 0
    return 2 if np.abs(root * lengths[:, None]).max() > 100 else 1


def _length(values: Vector, weights: Vector | None) -> float:
    shifted = values - values[0]
    return float(np.sqrt(shifted @ (shifted if weights is None else weights * shifted)))


def _undetermined(term: Term, earlier: list[Term], columns: Matrix, own: Vector, sample: Sample) -> InputError:
    name = term.index.name
    if not own.any():
        return absorbed_whole(name, sample) if sample.fixed_effects else InputError(f"'{name}' is constant.")
    shares = np.linalg.lstsq(columns / np.linalg.norm(columns, axis=0), own / np.linalg.norm(own))[0]
    names = dict.fromkeys(f"'{one.column}'" for one, share in zip(earlier, shares, strict=True) if abs(share) > 1e-5)
    if term.index.event_time is not None:
        advice = "With unit trends, or without units that are never treated, the window must pool more periods."
    else:
        advice = "Remove one of them. Of dummies for every arm, leave out the baseline."
    effects = " and the fixed effects" if sample.fixed_effects else ""
    return InputError(f"'{name}' is determined by {', '.join(list(names)[:12])}{effects}. {advice}")
