"""Whether a forest's ranking of rows by effect holds on rows that it has not seen.

The units are dealt into folds, and each fold but the first is ranked by a forest grown on the folds before it
(Wager 2024). The folds' statistics then form a martingale, so their errors add up as if independent. Ordinary
cross-fitting lacks this, and rejects a true null too often.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from neyman.estimation import Effect, Index, named
from neyman.evidence.heterogeneity import HeterogeneityTest, RankWeighted, SortedGroups, Untested
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.inference import Moment, pointwise
from neyman.methods.inference.contrasts import contrasts
from neyman.methods.portable.ties import descending
from neyman.methods.trees.blending import grow_forest
from neyman.methods.trees.training import HOLD_OUT, Growth, Training
from neyman.sample import Matrix, Rows, Vector

FOLDS, FEWEST_UNITS, TREES = 5, 20, 100
BOUND = 1.5
"""The test caps predictions at so many standard deviations, since the wildest belong to the noisiest rows."""
SHARES = np.arange(1, 10) / 10
FIFTHS = ("top fifth", "second fifth", "third fifth", "fourth fifth", "bottom fifth")


def sequential_folds(training: Training, growth: Growth) -> Rows:
    return (growth.generator(HOLD_OUT).permutation(training.unit_count) % FOLDS)[training.units]


def predict_fold(training: Training, folds: Rows, fold: int, growth: Growth) -> Vector:
    """The effects in one fold, by a small forest on the folds before it."""
    small = replace(growth, kind="adaptive", trees=min(growth.trees, TREES), stream=fold, errors=False)
    forest = grow_forest(training.take(np.flatnonzero(folds < fold)), small)
    return np.asarray(forest.effects(training.bins[folds == fold], errors=False)[0])


@dataclass(frozen=True, eq=False)
class Ranking:
    folds: Rows
    predicted: Vector
    """Zero in the first fold, which is not judged."""
    w: Vector
    seed: int

    @cached_property
    def rank(self) -> Vector:
        """The share of its fold's weight that is predicted a larger effect than the row. Ties fall at random."""
        shuffled = np.random.default_rng([self.seed, FOLDS]).permutation(len(self.w))
        rank = np.ones(len(self.w))
        for fold in range(1, FOLDS):
            rows = shuffled[self.folds[shuffled] == fold]
            rows = rows[descending(self.predicted[rows])]
            rank[rows] = (np.cumsum(self.w[rows]) - self.w[rows] / 2) / self.w[rows].sum()
        return rank

    def mean(self, values: Vector, weights: Vector) -> Vector:
        """For each row, Σw·values/Σw·weights in its fold."""
        above, below = (np.bincount(self.folds, self.w * part, FOLDS) for part in (values, weights))
        return np.asarray(np.divide(above, below, out=np.zeros(FOLDS), where=below > 0)[self.folds])

    def centred(self, values: Vector, a: Vector) -> Vector:
        return np.asarray((values - self.mean(a * values, a)) * (self.folds > 0))

    def excess(self, a: Vector, b: Vector) -> Vector:
        """The score at the fold's own average effect."""
        return b - a * self.mean(b, a)


def verdict(residual_scores: Scores, ranking: Ranking) -> HeterogeneityTest | Untested:
    """The sequential calibration test: the slope of the effect on the prediction, standardised within each fold.

    It is one-sided, and uses residuals, which need no inverse propensity. Fold k has weight √k, since later forests
    have more to learn from. Beside it stands the slope on the raw prediction, which is 1 if that is calibrated.
    """

    def derive(a: Vector, b: Vector) -> Moment:
        raw = ranking.centred(ranking.predicted, a)
        spread = np.sqrt(ranking.mean(a * raw**2, a))
        varied = spread > 1e-6 * np.abs(ranking.predicted).max()
        bounded = np.divide(raw, spread, out=np.zeros(len(a)), where=varied).clip(-BOUND, BOUND)
        x = np.column_stack([ranking.centred(bounded, a), raw])
        instrument = x * np.column_stack([np.sqrt(ranking.folds), np.ones(len(a))])
        index = named("rise in the effect per sd of prediction", "calibration slope")
        return Moment(index, instrument * x * a[:, None], instrument * ranking.excess(a, b)[:, None])

    if not derive(residual_scores.moments[0].slope[:, 0], np.zeros(len(ranking.w))).slope[:, 0].any():
        return HeterogeneityTest(1.0, [])
    found = residual_scores.infer(derive)
    if found.withheld:
        return Untested(found.withheld)
    p_value = float(stdtr(found.df, -found.estimate[0] / max(found.se[0], 1e-300)))
    return HeterogeneityTest(p_value, pointwise(found, residual_scores.options.level))


def sorted_groups(scores: Scores, ranking: Ranking) -> Iterator[SortedGroups]:
    """Effects by fifth of the predicted effect (Chernozhukov, Demirer, Duflo and Fernández-Val 2018)."""
    fifth = np.floor(ranking.rank * len(FIFTHS))
    groups = {name: fifth == number for number, name in enumerate(FIFTHS)}
    effects = scores.effects(groups)
    if effects[0].estimate is not None and effects[-1].estimate is not None:
        ends = scores.within({name: groups[name] for name in (FIFTHS[0], FIFTHS[-1])})
        gap = contrasts(ends, named("top less bottom"), np.array([[1.0, -1.0]]))
        yield SortedGroups(effects, pointwise(gap, scores.options.level)[0])


def weighted_by_rank(
    scores: Scores, ranking: Ranking, index: tuple[Index, ...], weights: Callable[[Vector], Matrix]
) -> list[Effect]:
    """E[ω(τ − θ)], for each row ω of `weights(a)`."""

    def derive(a: Vector, b: Vector) -> Moment:
        omega = np.column_stack([ranking.centred(one, a) for one in weights(a)])
        judged = np.broadcast_to((a * (ranking.folds > 0))[:, None], omega.shape)
        return Moment(index, judged, omega * ranking.excess(a, b)[:, None])

    return pointwise(scores.infer(derive), scores.options.level)


def rate(scores: Scores, ranking: Ranking) -> RankWeighted:
    """Rank-weighted average effects (Yadlowsky, Fleming, Shah, Brunskill and Wager 2021).

    TOC(q) is the effect in the top share q less the average, and the Qini curve is q·TOC(q). Their areas weight a
    row at rank u by −ln u and by −u.
    """
    rank = ranking.rank

    def top(a: Vector) -> Matrix:
        return np.array([(rank <= q) / np.maximum(ranking.mean(a * (rank <= q), a), 1e-12) for q in SHARES])

    areas = weighted_by_rank(scores, ranking, named("AUTOC", "Qini"), lambda _: np.array([-np.log(rank), -rank]))
    shares = tuple(Index(str(share), quantile=share) for share in SHARES.tolist())
    return RankWeighted(areas, weighted_by_rank(scores, ranking, shares, top))
