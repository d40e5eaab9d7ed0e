from dataclasses import replace

import numpy as np
import pytest

from neyman.methods.trees import trend
from neyman.methods.trees.blending import grow_forest, nursery_for, unblended
from neyman.methods.trees.causal import Blend
from neyman.methods.trees.honest import Nursery
from neyman.methods.trees.inspection import importance, neighbour_weights
from neyman.methods.trees.reading import leaves_of
from neyman.methods.trees.training import Growth, Training, half_sample, sides

KINDS = ["adaptive", "generalized", "double_sample", "propensity"]


def first_tree(training, growth):
    trees = nursery_for(training, growth).group(0).trees
    return [part[: trees.roots[1]].tolist() for part in (trees.child, trees.column, trees.cut)]


def roles(training, growth):
    """The rows that the first tree splits on, and the rest of its half-sample."""
    rows = np.flatnonzero(half_sample(training, growth, 0)[training.units])
    first = sides(training.units[rows], growth, 0)[0]
    return rows[first], rows[~first]


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_splitting_rows_outcomes_move_a_split(experiment, kind):
    training, growth = experiment(1200), Growth(kind)
    splits = np.isin(np.arange(1200), roles(training, growth)[0])
    noise = 5 * np.random.default_rng(1).normal(size=1200)
    tree = first_tree(training, growth)
    assert len(tree[0]) > 9
    assert first_tree(replace(training, y=training.y + noise * ~splits), growth) == tree
    assert (first_tree(replace(training, y=training.y + noise * splits), growth) == tree) == (kind == "propensity")


@pytest.mark.parametrize("kind", ["double_sample", "propensity"])
def test_every_leaf_has_enough_of_each_arm(experiment, kind):
    training, growth = experiment(2000), Growth(kind, min_leaf=4)
    rows = roles(training, growth)[kind == "double_sample"]
    trees = nursery_for(training, growth).group(0).trees
    leaves = leaves_of(trees, training.bins, rows.astype(np.uint32))[0]
    assert len(np.unique(leaves)) == np.sum(trees.child[: trees.roots[1]] == 0) > 5
    for arm in (training.arm[rows], ~training.arm[rows]):
        assert min(np.sum(arm & (leaves == leaf)) for leaf in np.unique(leaves)) >= 4


def test_a_cluster_is_never_divided_and_never_speaks_for_itself(experiment):
    units = np.arange(600) // 6
    training, growth = experiment(600, units=units), Growth("generalized", 40)
    assert not set(units[roles(training, growth)[0]]) & set(units[roles(training, growth)[1]])
    shifted = replace(training, y=training.y + 50 * (units == 7) * training.d)
    before, after = (grow_forest(one, growth).effects(training.bins, units) for one in (training, shifted))
    np.testing.assert_array_equal(before[:, units == 7], after[:, units == 7])
    assert np.abs(before - after)[0, units != 7].mean() > 0.1


def test_in_fixed_leaves_a_weight_is_a_repeated_row(experiment):
    training, first = experiment(400), np.arange(400) < 200
    copies = np.where(first, 1, np.random.default_rng(0).integers(1, 5, 400))
    repeated = np.repeat(np.arange(400), copies)
    slopes = []
    for rows, splits in ((replace(training, w=copies * 1.0), first), (training.take(repeated), first[repeated])):
        nursery = Nursery(rows, Growth("generalized"), trend.constant())
        trees = nursery.trees(np.arange(len(splits)), splits[None], np.zeros(len(splits), np.float32), 0)
        cells = trees.cells[leaves_of(trees, training.bins, np.arange(400, dtype=np.uint32))[0]]
        slopes.append(cells / cells[:, :1])
    assert len(np.unique(slopes[0][:, 3])) > 5
    np.testing.assert_allclose(*slopes, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_the_estimate_is_the_slope_under_the_neighbour_weights(experiment, kind):
    training = experiment(500, w=np.random.default_rng(0).uniform(0.2, 3, 500))
    forest = grow_forest(training, growth := Growth(kind, 40))
    weights = neighbour_weights(forest, training, growth, training.bins[:6])
    slopes = [np.polyfit(training.d, training.y, 1, w=np.sqrt(row))[0] * training.scale for row in weights]
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_allclose(forest.effects(training.bins[:6])[0], slopes, atol=1e-4)


def test_the_variance_is_that_of_the_little_bags_by_finite_differences(experiment):
    """Each pair's ρ is found by nudging the forest's means towards that pair's own."""
    from scipy.stats import norm

    training, growth = experiment(800), Growth(trees=80)
    nursery = nursery_for(training, growth)
    forest = unblended(nursery, [nursery.group(number) for number in range(growth.groups)])
    blend, bins = Blend(np.linspace(0.05, 0.3, 7), np.zeros((7, 7))), training.bins[:5]
    (whole,) = forest.readings(bins)

    def rho(group, pair):
        alone = replace(group, trees=group.trees._replace(roots=group.trees.roots[2 * pair : 2 * pair + 2]))
        (own,) = replace(forest, groups=[alone]).readings(bins)
        means = ("means", "constant", "trend")
        nudged = {key: (1 - 1e-5) * getattr(whole, key) + 1e-5 * getattr(own, key) for key in means}
        return (replace(whole, **nudged).estimate(blend) - whole.estimate(blend)) / 1e-5

    rhos = np.array([[rho(group, pair) for pair in range(growth.pairs)] for group in forest.groups])
    between = (rhos.mean(axis=1) ** 2).sum(axis=0) / (growth.groups - 1)
    noise = (rhos.var(axis=1, ddof=1) / growth.pairs).sum(axis=0) / (growth.groups - 1)
    error = np.maximum(between, noise) * np.sqrt(2 / growth.groups)
    ratio = (between - noise) / error
    np.testing.assert_allclose(whole.variance(blend), error * (ratio + norm.pdf(ratio) / norm.cdf(ratio)), rtol=2e-3)


def test_importance_goes_to_the_columns_that_move_the_effect(experiment):
    training = experiment(3000, 6)
    shares = importance(grow_forest(training, Growth(trees=40)), training.views, 6)
    assert shares.sum() == pytest.approx(1) and shares[0] > shares[1] > 2 * shares[2:].max()


def test_a_large_node_whose_arms_alternate_still_splits(experiment):
    training = experiment(n=140_000, p=2, units=np.arange(140_000) // 2)
    d = np.arange(140_000) % 2 * 1.0
    y = 4 * (d - 0.5) * (training.bins[:, 0] > 100)
    paired = Training.of(training.views, training.bins, y, d, d == 1, np.ones(140_000), np.arange(140_000) // 2)
    assert len(first_tree(paired, Growth(kind="generalized", trees=8, min_leaf=2000))[0]) > 1
