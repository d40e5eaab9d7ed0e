"""The kernels against naive twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neyman.methods.trees import trend
from neyman.methods.trees.bins import HIGHEST, LOWEST, binned, views_of
from neyman.methods.trees.honest import Nursery
from neyman.methods.trees.reading import leaves_of
from neyman.methods.trees.training import Growth
from neyman.sample import Column


def grown(training, kind, first, **growth):
    nursery = Nursery(training, Growth(kind, **growth), trend.constant())
    return nursery.trees(np.arange(len(first)), first[None], np.zeros(len(first), np.float32), 0)


def walk(trees, node, row):
    while trees.child[node]:
        node = trees.child[node] + (row[trees.column[node]] > trees.cut[node])
    return trees.column[node]


def gains(training, rows, gain, least=5):
    """Of every allowed split of these rows, by the set that goes left."""
    found, arm = {}, training.arm[rows]
    for codes in training.bins[rows].T:
        for cut in np.unique(codes):
            left = codes <= cut
            if min((side & one).sum() for side in (left, ~left) for one in (arm, ~arm)) >= least:
                found[left.tobytes()] = gain(left)
    return found


def root_split(trees, training, rows):
    return (training.bins[rows, trees.column[0]] <= trees.cut[0]).tobytes()


def slope_gain(training, rows):
    y, d, w = training.y[rows], training.d[rows], training.w[rows]
    slope, intercept = np.polyfit(d, y, 1, w=np.sqrt(w))
    rho = w * (d - np.average(d, weights=w)) * (y - intercept - slope * d)
    return lambda left: rho[left].sum() ** 2 / ((left.mean() + 0.03) * (1.03 - left.mean()))


@given(st.integers(0, 999), st.sampled_from([(16, 2), (300, 5)]))
def test_a_node_that_tries_every_cut_finds_the_best(experiment, seed, case):
    """Nodes of at most 16 rows, and of over 256, are searched exhaustively, by different kernels."""
    n, least = case
    training = experiment(n, 3, seed, w=np.random.default_rng(seed).uniform(0.5, 2, n))
    every = np.arange(n)
    table = gains(training, every, slope_gain(training, every), least)
    # With each row in both roles no child is empty, so the root keeps the first split.
    trees = grown(training.take(np.tile(every, 2)), "generalized", np.arange(2 * n) < n, min_leaf=least)
    assert bool(trees.child[0]) == bool(table)
    assert not table or table[root_split(trees, training, every)] == pytest.approx(max(table.values()), rel=1e-4)


def test_a_node_too_large_for_its_tallies_still_finds_the_step(experiment):
    training = experiment(80_000, 2)
    trees = grown(training, "generalized", np.arange(80_000) % 8 > 0, min_leaf=5_000)
    assert trees.column[0] == 0
    assert abs(training.views[0].edges[int(trees.cut[0]) - LOWEST - 1]) < 0.03


def test_a_double_sample_tree_maximises_the_variance_of_effects(experiment):
    training, first = experiment(800, 2), np.arange(800) < 400
    y, arm = training.y[first], training.arm[first]

    def variance(left):
        effects = [y[side & arm].mean() - y[side & ~arm].mean() for side in (left, ~left)]
        return np.where(left, *effects).var()

    table = gains(training, first, variance)
    assert root_split(grown(training, "double_sample", first), training, first) == max(table, key=table.get)


@given(st.integers(0, 999))
def test_rows_reach_the_leaves_that_a_walk_reaches_and_fill_them(experiment, seed):
    training, first = experiment(200, 3, seed), np.arange(200) < 100
    trees = grown(training, "generalized", first, min_leaf=2)
    leaves = leaves_of(trees, training.bins, np.arange(200, dtype=np.uint32))
    for root, found, held in zip(trees.roots, leaves, (~first, first), strict=True):
        assert found.tolist() == [walk(trees, root, row) for row in training.bins]
        for leaf in np.unique(found):
            y, d = training.y[held & (found == leaf)], training.d[held & (found == leaf)]
            means = [1, d.mean(), y.mean(), (d * y).mean(), (d * d).mean()]
            np.testing.assert_allclose(trees.cells[leaf, :5], means, atol=1e-5)


@given(st.lists(st.floats(-1e12, 1e12) | st.just(np.nan), min_size=2, max_size=600))
def test_bins_keep_the_order_of_values_and_set_gaps_apart(values):
    values = np.array([0.0, *values])
    bins, gaps = binned(views_of([Column("x", values)]), [values], len(values)), np.isnan(values)
    known = bins[~gaps][np.argsort(values[~gaps])].astype(int)
    assert (np.diff(known, axis=0) >= 0).all() and known.min() > LOWEST and known.max() < HIGHEST
    assert not gaps.any() or (bins[gaps] == [LOWEST, HIGHEST]).all()


def test_a_mass_point_leaves_the_other_values_their_bins():
    values = np.concatenate([np.zeros(9_000), np.random.default_rng(0).lognormal(size=1_000)])
    assert len(views_of([Column("x", values)])[0].edges) > 200


def test_forward_selection_is_greedy_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 12)) + rng.normal(size=(200, 1))
    y, chosen = x[:, [3, 7, 9]] @ [1, -0.6, 0.4] + rng.normal(size=200), [0]

    def loss(columns):
        return np.linalg.lstsq(x[:, columns], y)[1][0]

    while (
        loss(chosen) - loss([*chosen, (best := min(set(range(12)) - set(chosen), key=lambda j: loss([*chosen, j])))])
        > 4
    ):
        chosen.append(best)
    found, coefficients = trend.forward(x.T @ x, x.T @ y, np.full(12, 4.0))
    assert found == chosen and {3, 7, 9} <= set(found)
    np.testing.assert_allclose(coefficients, np.linalg.lstsq(x[:, chosen], y)[0])
