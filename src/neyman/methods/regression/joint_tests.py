"""Tests that several coefficients are all zero."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
from scipy.special import chdtrc, fdtrc

from neyman.errors import InputError, suggest
from neyman.evidence.regression import JointTest
from neyman.methods.inference.variance import Estimates
from neyman.methods.regression.terms import Term


def families(terms: Sequence[Term], asked: Sequence[str]) -> dict[str, list[int]]:
    """The positions of the terms to test together: those that were asked for, and each family of several."""
    found: dict[str, list[int]] = {}
    for position, term in enumerate(terms):
        found.setdefault(term.family, []).append(position)
    found = {family: positions for family, positions in found.items() if family and len(positions) > 1}
    chosen = sorted({position for pattern in asked for position in _matching(pattern, terms)})
    return {", ".join(asked): chosen, **found} if asked else found


def _matching(pattern: str, terms: Sequence[Term]) -> list[int]:
    def matches(name: str) -> bool:
        return name.casefold() == pattern.casefold() or fnmatchcase(name.casefold(), pattern.casefold())

    if not (found := [j for j, term in enumerate(terms) if matches(term.column) or matches(term.index.name)]):
        hint = suggest(pattern, list(dict.fromkeys(term.column for term in terms)))
        raise InputError(f"test: The regression has no coefficient of '{pattern}'. {hint}")
    return found


def wald(label: str, found: Estimates, *, conventional: bool) -> JointTest:
    """F(q, df) by convention. By default Hotelling's F(q, df − q + 1), which allows for an estimated covariance."""
    count, df = len(found.index), found.df
    spare = df if conventional else df - count + 1
    if found.withheld or spare < 1 or not found.se.all() or np.linalg.eigvalsh(found.correlation)[0] < 1e-12:
        return JointTest(label, count, None, None)
    ratios = found.estimate / found.se
    statistic = float(ratios @ np.linalg.solve(found.correlation, ratios)) / count
    if df == np.inf:
        return JointTest(label, count, statistic, float(chdtrc(count, statistic * count)))
    statistic *= spare / df
    return JointTest(label, count, statistic, float(fdtrc(count, spare, statistic)))
