import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from neyman.methods import learners
from neyman.methods.features import Features
from neyman.methods.nuisance import Mean, Problem
from neyman.methods.splits import Blocks, Split
from neyman.options.learners import Forest
from neyman.sample import Column

N = 3000
TEST = np.arange(N) % 3 == 0


def predict(columns, y, w=None, **options):
    columns = tuple(one if isinstance(one, Column) else Column("x", one) for one in columns)
    problem = Problem(Mean(Column("y", y), "outcome"), Split(Blocks(TEST.astype(np.intp)), (0,), (1,)), 0)
    return learners.predict(Features(columns, N, None if w is None else Column("w", w)), problem, Forest(**options))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_its_held_out_error_is_that_of_scikit_learn(rng):
    x = rng.normal(size=(6, N))
    y = x[0] ** 2 + x[1] * x[2] + (x[3] > 0) + rng.normal(size=N)
    peer = RandomForestRegressor(60, min_samples_leaf=5, max_features=3, random_state=0).fit(x.T[~TEST], y[~TEST])
    ours, theirs = predict(x, y, trees=60, features=3), peer.predict(x.T[TEST])
    assert np.mean((ours - y[TEST]) ** 2) < 1.03 * np.mean((theirs - y[TEST]) ** 2)


def test_it_never_reads_the_test_rows_targets_and_ignores_units(rng):
    x, y = rng.normal(size=(3, N)), rng.normal(size=N)
    moved = predict(1e9 * x + 1e12, np.where(TEST, 0, 1e6 * y + 1e9), np.full(N, 3e5), trees=10)
    np.testing.assert_allclose((moved - 1e9) / 1e6, predict(x, y, trees=10), atol=1e-5)


def test_it_learns_from_gaps_and_categories(rng):
    x, codes = np.where(rng.random(N) < 0.2, np.nan, rng.normal(size=N)), rng.integers(12, size=N)
    truth = np.nan_to_num(x > 0) + 0.5 * np.isnan(x) + 2.0 * np.isin(codes, [2, 7, 9])
    found = predict([x, Column("c", codes * 1.0, tuple("abcdefghijkl"))], truth + rng.normal(size=N) / 10)
    assert np.sqrt(np.mean((found - truth[TEST]) ** 2)) < 0.08


def test_weights_give_the_populations_probability_even_in_small_leaves(rng):
    y = (rng.random(N) < 0.5) * 1.0
    found = predict(rng.normal(size=(3, N)), y, 1 + 3 * y)
    assert found.min() >= 0 and found.max() <= 1 and found.mean() == pytest.approx(0.8, abs=0.025)


def test_with_no_columns_or_a_constant_target_it_predicts_the_mean(rng):
    y = rng.normal(size=N)
    np.testing.assert_allclose(predict([], y), y[~TEST].mean(), atol=0.01)
    np.testing.assert_array_equal(predict([y], np.full(N, 7.0)), 7.0)
