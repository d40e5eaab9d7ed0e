"""Each curved learner finds the structure that it is in the stack for."""

import lightgbm
import numpy as np
import pytest

from neyman.methods.learners import basis, splines
from neyman.methods.learners.factors import Factors
from neyman.methods.learners.targets import Target
from neyman.methods.portable.grid import coarse

TRUTHS = {
    "curves": lambda x: np.sin(2 * x[:, 0]) + np.abs(x[:, 1]) + x[:, 2] * x[:, 3],
    "steps": lambda x: 1.0 * (x[:, 0] > 0.37) + 2 * (x[:, 1] < 0.2) * (x[:, 2] > -0.4),
    "index": lambda x: 2 * np.cos(x[:, :6].sum(axis=1) / 2 + 0.7),
}


def noisy(fold, shape, n=1500, p=8):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    return fold(x, TRUTHS[shape](x) + rng.normal(size=n) / 2), TRUTHS[shape](x)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("additive", "curves"), ("splines", "steps"), ("network", "index"), ("boosting", "steps"), ("neural", "index")],
)
def test_it_explains_most_of_what_a_line_cannot(fold, kind, shape):
    one, truth = noisy(fold, shape)
    assert one.error(kind, truth) < 0.15 * one.error("linear", truth)


def test_a_curve_is_found_among_more_columns_than_rows(fold):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 600))
    truth = x[:, 17] ** 2 + x[:, 400]
    assert fold(x, truth + rng.normal(size=300) / 2).error("splines", truth) < 0.3


def test_a_slope_that_differs_by_level_is_found(fold, category):
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=1000), rng.integers(4, size=1000)
    truth = x * np.array([2, -1, 0, 1])[codes]
    one = fold([*fold(x[:, None], truth).features.columns, category(codes)], truth + rng.normal(size=1000) / 2)
    assert max(one.error("splines", truth), one.error("additive", truth)) < 0.03


def test_the_first_spline_term_is_the_best_by_brute_force():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(300, 3)), rng.uniform(0.5, 1.5, 300)
    y = x[:, 0] * x[:, 2] + x[:, 1] / 2 + rng.normal(size=300) / 3
    ordered = np.sort(x, axis=0)
    factors = Factors(x, ordered).listed
    parents = [(), *((splines.Factor(j),) for j in range(3))]
    terms = [(*parent, factor) for parent in parents for factor in factors]
    best = min(terms, key=lambda term: np.polyfit(splines._lines([term], x)[0], y, 1, w=w**0.5, full=True)[1][0])
    grown = splines._grow(basis.Search(x, y, w, w.sum(), rng), ordered)
    assert [set(term) for term in grown[:2]] == [set(best), {splines.Factor(1)}]


@pytest.mark.parametrize("binary", [False, True])
def test_boosting_on_shared_bins_is_lightgbm_on_the_folds_rows(fold, binary):
    rng = np.random.default_rng(0)
    x, w = rng.integers(20, size=(800, 3)) * 1.0, rng.uniform(0.5, 1.5, 800)
    y = x[:, 0] * (x[:, 1] > 9) / 5 + rng.normal(size=800)
    y = (y > 1) * 1.0 if binary else y
    one = fold(x, y, w)
    target = Target.of(one.features, one.problem)
    seen = y if binary else target.at(coarse(target.scaled(y)))
    rows = lightgbm.Dataset(x[one.train], seen[one.train], weight=w[one.train])
    settings = {"objective": "binary" if binary else "l2", "num_leaves": 4, "verbosity": -1, "num_threads": 1}
    expected = lightgbm.train(settings, rows, 20).predict(x[one.test], num_threads=1)
    np.testing.assert_allclose(one.predict("boosting", trees=20, leaves=4), expected, atol=1e-4)


def test_boosting_stops_early_on_noise(fold):
    rng = np.random.default_rng(0)
    one, nothing = fold(rng.normal(size=(1000, 5)), rng.normal(size=1000)), np.zeros(1000)
    assert one.error("boosting", nothing) < 0.2 * one.error("boosting", nothing, trees=200)
