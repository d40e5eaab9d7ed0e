"""A curve for each control and products of pairs, each shrunk by as much as the data ask for.

Every group of basis functions has its own prior variance, which maximises the marginal likelihood
(MacKay 1992a; Tipping 2001). Strong terms are hardly shrunk, and idle ones drop out.
"""

import numpy as np

from neyman.methods.learners import cholesky
from neyman.methods.learners.basis import REACH, Basis, Search
from neyman.methods.portable.ties import descending
from neyman.sample import Matrix, Rows, Vector

MOST_PAIRS = 60
ROUNDS = 8
ANGLES = np.linspace(0, np.pi, 17)
"""Ranks are read off this many quantiles, as angles. Tied quantiles share the mean of theirs."""


def find(search: Search) -> Basis:
    p = search.x.shape[1]
    ordered = np.sort(search.x, axis=0)
    curved = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) > 1)
    quantiles = ordered[np.linspace(0, len(ordered) - 1, len(ANGLES)).astype(np.intp)].T
    tied = quantiles[:, :, None] == quantiles[:, None, :]
    at_quantiles = tied @ ANGLES / tied.sum(axis=2)
    waves = int(np.clip(2 * search.rows**0.15, 3, 10))
    first, second = _promising_pairs(search)

    def dictionary(x: Matrix) -> Matrix:
        """The columns, their products, their squares, and cosines of their ranks."""
        tame = x.T.clip(-REACH, REACH)
        angles = np.array([np.interp(x[:, j], quantiles[j], at_quantiles[j]) for j in curved])
        cosines = [np.ones((len(curved), len(x))), np.cos(angles).reshape(-1, len(x))]
        while len(cosines) <= waves:
            cosines.append(2 * cosines[1] * cosines[-1] - cosines[-2])
        damped = (cosine / max(k, 2) for k, cosine in enumerate(cosines[1:], 1))
        return np.vstack([x.T, tame[first] * tame[second], tame[curved] ** 2, *damped])

    singles = p + len(first) + len(curved)
    groups = np.append(np.arange(singles), singles + np.tile(np.arange(len(curved)), waves))
    kept, penalty = _relevance(dictionary(search.x), groups, search)
    return Basis(lambda x: dictionary(x)[kept], penalty)


def _promising_pairs(search: Search) -> tuple[Rows, Rows]:
    """The pairs whose product has a robust |t| above 2 against the residual of a linear fit."""
    x, w = search.x.clip(-REACH, REACH), search.w
    x, y = x - w @ x / w.sum(), search.y - w @ search.y / w.sum()
    slopes = np.linalg.solve((x.T * w) @ x + np.eye(x.shape[1]), (w * y) @ x)
    pull = w * (y - x @ slopes)
    evidence = np.triu(((x.T * pull) @ x) ** 2 / ((x.T**2 * pull**2) @ x**2 + 1e-12), 1).ravel()
    best = np.flatnonzero(evidence > 4)
    first, second = np.divmod(best[descending(evidence[best])[:MOST_PAIRS]], max(x.shape[1], 1))
    return first, second


def _relevance(lines: Matrix, groups: Rows, search: Search) -> tuple[Rows, Vector]:
    """The basis functions that survive, and their penalties.

    A group's penalty moves to σ² × its degrees of freedom / the sum of its squared coefficients.
    """
    w, root = search.w, np.sqrt(search.w)
    lines -= (lines @ w / w.sum())[:, None]
    lines *= root
    y = root * (search.y - w @ search.y / w.sum())
    gram, cross, total = lines @ lines.T, lines @ y, y @ y
    size = np.diag(gram)
    kept = np.flatnonzero(size > 1e-9 * w.sum())
    penalty = np.full(len(kept), 0.02 * w.sum())
    for _ in range(ROUNDS):
        if not len(kept):
            break
        lower = cholesky.factor(gram[kept][:, kept], penalty)
        slopes, freedom = cholesky.solve(lower, cross[kept]), cholesky.freedom(lower, penalty)
        squared_error = max(total - slopes @ cross[kept] - penalty @ slopes**2, 1e-8 * total)
        noise = squared_error / max(search.rows - freedom.sum() - 1, 1.0)
        group = groups[kept]
        penalty = noise * np.bincount(group, freedom)[group] / (np.bincount(group, slopes**2)[group] + 1e-30)
        alive = penalty < 30 * size[kept]
        kept, penalty = kept[alive], np.maximum(penalty, 1e-9 * size[kept])[alive]
    return kept, penalty
