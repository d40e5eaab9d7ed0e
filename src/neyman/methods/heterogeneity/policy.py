"""The best rule of depth two for whom to treat (Athey and Wager 2021), learned on one half and valued on the other."""

import numpy as np

from neyman.estimation import named
from neyman.evidence.heterogeneity import Policy
from neyman.methods.heterogeneity.causal_tree import Fork, described
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.inference import Moment, pointwise
from neyman.methods.portable.ties import TOLERANCE, descending, first_largest
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.training import HOLD_OUT, Growth, Training, at_most, halve
from neyman.sample import Matrix, Vector

CUTS, MOST_VIEWS, MOST_ROWS = 32, 25, 200_000


def best_rule(bins: Bins, reward: Vector) -> Fork | None:
    """The tree that maximises the reward summed over the leaves where it is positive.

    The search is exhaustive over each column's quantiles, since one table of two columns holds the value of every
    pair of cuts. Of many columns, those with the best single cut take part.
    """
    inner = [np.quantile(codes, np.arange(1, CUTS) / CUTS, method="lower") for codes in bins.T]
    cuts = [np.union1d(some, [int(one.min()), int(one.max()) - 1]) for some, one in zip(inner, bins.T, strict=True)]
    coarse = [np.searchsorted(some, codes) for some, codes in zip(cuts, bins.T, strict=True)]
    size = CUTS + 2
    alone = [np.abs(np.bincount(codes, reward - reward.mean()).cumsum()).max() for codes in coarse]
    views = sorted(descending(np.array(alone))[:MOST_VIEWS].tolist())
    scale = float(np.abs(reward).sum())
    slack = TOLERANCE * scale  # of equal rules, the simplest

    def side(sums: Matrix) -> tuple[Vector, list[Fork | None]]:
        """From the sums left of each second cut, by view, first cut and second cut."""
        whole = np.maximum(sums[0, :, -1], 0)
        values = (np.maximum(sums, 0) + np.maximum(sums[..., -1:] - sums, 0)).transpose(1, 0, 2).reshape(size, -1)
        gains = values.max(axis=1) - whole - slack
        forks: list[Fork | None] = []
        for gain, by_place in zip(gains, values, strict=True):
            place = first_largest(by_place, scale)
            view = views[place // size]
            forks.append(Fork(view, int(cuts[view][place % size])) if gain > 0 else None)
        return whole + np.maximum(gains, 0), forks

    best, best_value = None, max(reward.sum(), 0) + slack / 2
    for root in views:
        tables = np.array([np.bincount(coarse[root] * size + coarse[view], reward, size**2) for view in views])
        below = tables.reshape(-1, size, size).cumsum(axis=1).cumsum(axis=2)
        (left, left_forks), (right, right_forks) = side(below), side(below[:, -1:] - below)
        if (left + right)[at := first_largest((left + right)[: len(cuts[root])], scale)] > best_value:
            best_value = left[at] + right[at] + slack / 2
            best = Fork(root, int(cuts[root][at]), left_forks[at], right_forks[at])
    return best


def policy(scores: Scores, training: Training, growth: Growth) -> Policy:
    sample, cost, rng = scores.sample, scores.options.cost, growth.generator(HOLD_OUT, 1)
    judged = halve(training.unit_count, rng)[training.units]
    rows = np.flatnonzero(~judged)
    rows = rows[at_most(len(rows), MOST_ROWS, rng)]
    reward = sample.w * np.mean([one.offset[:, 0] - cost * one.slope[:, 0] for one in scores.moments], axis=0)
    rule = best_rule(training.bins[rows], reward[rows])
    root = described(rule, training.views, training.bins, sample.effect_modifiers)
    treats = {leaf.name: bool(reward[rows][leaf.rows[rows]].sum() > 0) for leaf in root.leaves()}
    treated = np.sum([leaf.rows * treats[leaf.name] for leaf in root.leaves()], axis=0)

    def derive(a: Vector, b: Vector) -> Moment:
        changes = np.column_stack([treated, treated - 1]) * judged[:, None]
        index = named("treating no one", "treating everyone")
        return Moment(index, np.column_stack([a * judged] * 2), changes * (b - cost * a)[:, None])

    gains = pointwise(scores.infer(derive), scores.options.level)
    return Policy(root, treats, float(np.average(treated, weights=sample.w)), gains)
