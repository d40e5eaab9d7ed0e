"""Adaptive regression splines (Friedman 1991), with steps as well as hinges.

A term is a product of up to three factors. Terms are added greedily while they are worth their price, pruned
by the same rule, and fitted with no shrinkage, which would leave confounding in the residuals.
"""

import math
from collections.abc import Sequence

import numpy as np

from neyman.methods.learners.basis import Basis, Search
from neyman.methods.learners.factors import Factor, Factors
from neyman.methods.portable.ties import TOLERANCE, first_largest
from neyman.sample import Matrix

MOST_TERMS = 80
MOST_PARENTS = 60
FEWEST_ROWS = 6
"""The effective number of rows, (Σt²)²/Σt⁴, that a term t must rest on."""
ENOUGH_ROWS = FEWEST_ROWS - 1e-3
"""A step on exactly that many rows must pass, however its sums are rounded."""
LEAST_NEW = 1e-3
"""The share of a candidate's sum of squares that must lie outside the model."""
DOUBT = 0.005
"""The share of a candidate's gain by which single precision might understate it."""


Term = tuple[Factor, ...]


def find(search: Search) -> Basis:
    ordered = np.sort(search.x, axis=0)
    terms = _prune(_grow(search, ordered), search)
    for index, term in enumerate(terms):
        if any(factor.side for factor in term):
            axes = _axes(terms[:index] + terms[index + 1 :], search)
            for position in range(len(term)):
                terms[index] = _slide(terms[index], position, axes, search, ordered)
    terms = _prune(terms, search)
    columns = sorted({factor.column for term in terms for factor in term})
    return Basis(lambda x: _lines(terms, x), np.full(len(terms), 0.05), columns)


def _lines(terms: Sequence[Term], x: Matrix) -> Matrix:
    lines = np.ones((len(terms), len(x)))
    for line, term in zip(lines, terms, strict=True):
        for factor in term:
            line *= factor.at(x)
    return lines


def _price(term: Term) -> float:
    """The fall in squared error, in units of the noise variance, that chance alone could offer a search."""
    knots = sum(factor.side != 0 for factor in term)
    return 3.0 * math.pow(len(term), 1.6) + 4.0 * knots + 2.0 * (knots > 0)


def _grow(search: Search, ordered: Matrix) -> list[Term]:
    """Forward selection over parent × factor, by the exact fall in squared error.

    That is (r't)²/|t less its projection on the model|², and one pass per step keeps both up to date
    for all candidates. It is in single precision, so it only draws up a short list for `_best` to choose from.
    """
    x, root = search.x, np.sqrt(search.w)
    table = Factors(x, ordered)
    if not (factors := table.listed):
        return []
    knotted = np.array([factor.side != 0 for factor in factors])
    axes = (root / np.linalg.norm(root))[None]
    residual = root * search.y - (axes @ (root * search.y)) @ axes
    parents: list[Term] = []
    lines = np.empty((0, len(x)), dtype=np.float32)
    pulls, lengths, floors, prices = np.empty((4, 0, len(factors)))

    terms: list[Term] = []
    offered: list[Term] = [(), *((factor,) for factor in factors if not factor.side)][: MOST_PARENTS // 2]
    while len(terms) < min(MOST_TERMS, search.rows / 5):
        if offered := [term for term in dict.fromkeys(offered) if term not in parents][: MOST_PARENTS - len(parents)]:
            new = _lines(offered, x) * root
            whole = table.times(new**2, np.ones(len(x)), squared=True)
            known = np.vstack([residual, axes], dtype=np.float32)
            if len(new) > len(known):
                along = np.stack([table.times(new, line) for line in known], axis=1)
            else:
                along = np.array([table.times(known, line) for line in new])
            parents, lines = parents + offered, np.vstack([lines, new], dtype=np.float32)
            pulls = np.vstack([pulls, along[:, 0]])
            lengths = np.vstack([lengths, whole - (along[:, 1:] ** 2).sum(axis=1)])
            floors = np.vstack([floors, 0.9 * LEAST_NEW * whole + 1e-9])
            costs = [[_price((*term, Factor(0, side))) for side in (0, 1)] for term in offered]
            prices = np.vstack([prices, np.array(costs)[:, knotted.astype(np.intp)]])
        noise = max(residual @ residual / (search.rows - len(axes)), 1e-10)
        gains = np.where(lengths > floors, pulls**2 / np.maximum(lengths, floors), 0.0)
        hopes = (1 + DOUBT) * gains - noise * prices
        if not (term := _best(hopes, floors, parents, factors, np.vstack([residual, axes]), noise, search)):
            break
        term = _slide(term, len(term) - 1, axes, search, ordered)
        axis = _lines([term], x)[0] * root
        axis -= (axes @ axis) @ axes
        axis /= np.linalg.norm(axis)
        along, gained = table.times(lines, axis), axis @ residual
        pulls, lengths = pulls - gained * along, lengths - along**2
        residual, axes = residual - gained * axis, np.vstack([axes, axis])
        terms.append(term)
        mirror = (*term[:-1], term[-1]._replace(side=-term[-1].side))
        offered = [term, mirror] if len(term) < 3 else []
    return terms


def _best(
    hopes: Matrix,
    floors: Matrix,
    parents: list[Term],
    factors: list[Factor],
    against: Matrix,
    noise: float,
    search: Search,
) -> Term:
    """The first candidate of the highest worth in double precision, or no term if none earns its price.

    `hopes` bounds each worth from above, by parent and factor. `against` is the residual, and then the model's axes.
    A candidate that rests on too few rows gets an infinite floor, and so is not offered again.
    """
    root, hopes, slack = np.sqrt(search.w), hopes.ravel(), TOLERANCE * (against[0] @ against[0])
    judged: dict[int, tuple[float, Term]] = {}
    highest = 0.0
    while hopes[place := int(hopes.argmax())] > max(highest - slack, 0.0):
        term = (*parents[place // len(factors)], factors[place % len(factors)])
        line = _lines([term], search.x)[0] * root
        along, whole = against @ line, line @ line
        length, hopes[place] = whole - along[1:] @ along[1:], -np.inf
        if whole**2 < ENOUGH_ROWS * (line**2 @ line**2):
            floors.flat[place] = np.inf
        elif length > LEAST_NEW * whole and (worth := along[0] ** 2 / length - noise * _price(term)) > 0:
            judged[place], highest = (worth, term), max(highest, worth)
    return next((term for _, (worth, term) in sorted(judged.items()) if worth >= highest - slack), ())


def _slide(term: Term, position: int, axes: Matrix, search: Search, ordered: Matrix) -> Term:
    """Move one knot to where the term adds most to `axes`, on a grid of ranks that closes in."""
    factor, root, n = term[position], np.sqrt(search.w), len(ordered)
    if not factor.side:
        return term
    rest = _lines([term[:position] + term[position + 1 :]], search.x)[0] * root
    y, values = root * search.y, ordered[:, factor.column]
    against = np.vstack([y - (axes @ y) @ axes, axes])
    rank, spacing = int(np.searchsorted(values, factor.knot)), n / 40
    for _ in range(3):
        ranks = (rank + np.arange(-6, 7) * max(1, round(spacing))).clip(0, n - 1)
        lines = factor.at(search.x, values[ranks]) * rest
        along, squares = lines @ against.T, lines**2
        whole = squares.sum(axis=1)
        lengths = whole - (along[:, 1:] ** 2).sum(axis=1)
        fair = (lengths > 1e-4 * whole) & (whole**2 >= ENOUGH_ROWS * np.vecdot(squares, squares))
        if fair.any():
            rank = ranks[fair][first_largest(along[fair, 0] ** 2 / lengths[fair], against[0] @ against[0])]
            factor = factor._replace(knot=float(values[rank]))
        if spacing <= 1 or not factor.step:
            break
        spacing /= 6
    return (*term[:position], factor, *term[position + 1 :])


def _axes(terms: Sequence[Term], search: Search) -> Matrix:
    """An orthonormal basis, by lines, for the weighted terms and the constant."""
    lines = _lines([(), *terms], search.x) * np.sqrt(search.w)
    return np.linalg.inv(np.linalg.cholesky(_steadied(lines @ lines.T))) @ lines


def _steadied(gram: Matrix) -> Matrix:
    return gram + np.diag(1e-9 * np.diag(gram) + 1e-12)


def _prune(terms: list[Term], search: Search) -> list[Term]:
    """Drop the term that least earns its price, until all do."""
    root = np.sqrt(search.w)
    lines, y = _lines([(), *terms], search.x) * root, root * (search.y - search.w @ search.y / search.w.sum())
    gram, cross = _steadied(lines @ lines.T), lines @ y
    prices = np.array([-np.inf, *map(_price, terms)])
    kept = np.arange(len(lines))
    while True:
        covariance = np.linalg.inv(gram[np.ix_(kept, kept)])
        slopes = covariance @ cross[kept]
        noise = max((y @ y - slopes @ cross[kept]) / max(search.rows - len(kept), 1.0), 1e-10)
        worth = slopes**2 / np.diag(covariance) - noise * prices[kept]
        if worth.min() > 0:
            return [terms[index - 1] for index in kept[1:]]
        kept = np.delete(kept, first_largest(-worth, y @ y))
