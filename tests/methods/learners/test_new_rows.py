"""A fitted learner predicts any rows, and encodes new ones as it did the training table."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from neyman.methods import learners
from neyman.methods.features import Features
from neyman.options.estimators import KINDS, Estimator
from neyman.options.learners import Forest, Lasso, Neural, Ols, PluginLasso
from neyman.sample import Column

LEARNERS = {kind: options() for kind, options in KINDS.items() if kind != "auto"}
LEARNERS |= {"neural": Neural(epochs=5), "unrefitted": PluginLasso(post=False)}
SCIKIT = {False: Estimator.of(Ridge()), True: Estimator.of(LogisticRegression(max_iter=1000))}
SHAPES = {"few levels": (300, 3, 4), "many levels": (500, 3, 120), "wide": (100, 230, 4)}
SOME = np.array([97, 3, 3, *range(10, 60, 3)])
"""Training and test rows, out of order and with a repeat."""


def taken(features, rows, **values):
    """These rows as a table of their own, with other values in some columns."""
    columns = (column.take(rows) for column in features.columns)
    return Features(
        tuple(
            replace(one, values=np.full(len(rows), values[one.name])) if one.name in values else one for one in columns
        ),
        len(rows),
    )


def weighted_fold(fold, category, shape, binary=False):
    n, p, levels = SHAPES[shape]
    rng = np.random.default_rng(0)
    x, codes, gaps = rng.normal(size=(p, n)), rng.permutation(n) % levels, rng.random(n) < 0.2
    y = 2 * x[0] + np.abs(x[1]) + x[2] + gaps + 2 * (codes % 2) + rng.normal(size=n) / 2
    columns = [Column(f"x{j}", 5 + 3 * values) for j, values in enumerate(x)]
    columns[2] = Column("gap", np.where(gaps, np.nan, x[2]))
    columns += [category(codes), Column("flat", np.ones(n))]
    return fold(columns, y > 2 if binary else y, rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("binary", [False, True], ids=["number", "yes-no"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [*LEARNERS, "scikit"])
class TestEveryLearner:
    @pytest.fixture
    def fitted(self, fold, category, kind, shape, binary):
        one = weighted_fold(fold, category, shape, binary)
        return learners.fit(one.features, one.problem, LEARNERS.get(kind, SCIKIT[binary]))

    def test_a_copy_of_a_row_is_predicted_as_the_row_is_in_any_company(self, fitted):
        table = fitted.training
        expected = fitted.predict(table, SOME)
        assert np.ptp(expected) > 0
        np.testing.assert_allclose(fitted.predict(taken(table, SOME)), expected, atol=1e-8)
        alone = [fitted.predict(taken(table, SOME[[j]]))[0] for j in range(6)]
        np.testing.assert_allclose(alone, expected[:6], atol=1e-8)
        outliers = taken(table, SOME, x0=1e6, gap=-1e6).columns
        mixed = (
            replace(a, values=np.append(a.values[SOME], b.values)) for a, b in zip(table.columns, outliers, strict=True)
        )
        found = fitted.predict(Features(tuple(mixed), 2 * len(SOME)), np.arange(len(SOME)))
        np.testing.assert_allclose(found, expected, atol=1e-8)

    def test_unseen_levels_and_gaps_where_none_were_give_finite_predictions(self, fitted):
        unseen = [fitted.predict(taken(fitted.training, SOME, c=code, x0=np.nan)) for code in (-1.0, 500.0, np.nan)]
        assert np.isfinite(unseen).all()
        np.testing.assert_array_equal(unseen[1:], [unseen[0]] * 2)


@pytest.mark.parametrize("kind", LEARNERS)
def test_an_altered_column_moves_the_prediction_by_its_effect(fold, kind):
    rng = np.random.default_rng(0)
    x, d = rng.normal(size=1000), rng.integers(2, size=1000) * 1.0
    one = fold([Column("x", x), Column("d", d)], x + 2 * d + rng.normal(size=1000) / 3)
    fitted = learners.fit(one.features, one.problem, Neural() if kind == "neural" else LEARNERS[kind])
    treated, untreated = (fitted.predict(taken(one.features, one.test, d=arm)) for arm in (1.0, 0.0))
    assert np.mean(treated - untreated) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("name", ["x0", "gap"])
def test_a_gap_is_filled_with_the_training_median(fold, name):
    values = np.random.default_rng(0).lognormal(size=200)
    known = values if name == "x0" else np.where(np.arange(200) % 2, values, np.nan)
    one = fold([Column(name, known)], 3 * np.nan_to_num(known, nan=np.nanmedian(known)))
    new = Features((Column(name, np.array([np.nan, 50.0, 70.0])),), 3)
    found = learners.fit(one.features, one.problem, Ols()).predict(new)
    np.testing.assert_allclose(found, [3 * np.nanmedian(known), 150, 210])


def test_an_unseen_level_of_a_coded_category_has_no_effect(fold, category):
    codes = np.arange(1200) % 120
    one = fold([category(codes), category(codes[::-1] // 7 * 7)], 10.0 * (codes == 119))
    fitted = learners.fit(one.features, one.problem, Lasso(penalty=0.01))
    last, unseen = (fitted.predict(taken(one.features, np.array([50]), c=code))[0] for code in (119.0, -1.0))
    assert last > 9 and unseen == pytest.approx(0, abs=0.1)


def test_a_step_that_selects_by_name_finds_the_training_tables_names(fold, category):
    one = weighted_fold(fold, category, "few levels")
    selecting = make_pipeline(make_column_transformer(("passthrough", ["x0", "c = 1", "gap is missing"])), Ridge())
    fitted = learners.fit(one.features, one.problem, Estimator.of(selecting))
    renamed = Features(tuple(replace(column, name="other") for column in one.features.columns), one.features.n)
    np.testing.assert_allclose(fitted.predict(renamed), fitted.predict(one.features))


def test_with_no_columns_any_rows_get_the_weighted_mean(fold):
    y = np.arange(50.0)
    one = fold([], y, 1 + y)
    fitted = learners.fit(one.features, one.problem, Lasso())
    np.testing.assert_allclose(
        fitted.predict(Features((), 3)), [np.average(y[one.train], weights=1 + y[one.train])] * 3
    )


def test_no_rows_get_no_predictions(fold, category):
    one = weighted_fold(fold, category, "few levels")
    assert learners.fit(one.features, one.problem, Ols()).predict(taken(one.features, SOME[:0])).shape == (0,)


@pytest.mark.parametrize(("place", "levels"), [(3, tuple("3210")), (3, ()), (0, ("a", "b"))])
def test_columns_that_are_coded_otherwise_are_refused(fold, category, place, levels):
    one = weighted_fold(fold, category, "few levels")
    columns = list(one.features.columns)
    columns[place] = replace(columns[place], levels=levels)
    with pytest.raises(ValueError, match="not coded like"):
        learners.fit(one.features, one.problem, Ols()).predict(Features(tuple(columns), one.features.n))


def test_a_forest_that_keeps_no_trees_predicts_the_same_every_time(fold, category):
    one = weighted_fold(fold, category, "few levels")
    kept, once = (learners.fit(one.features, one.problem, Forest(), once=once) for once in (False, True))
    for _ in range(2):
        np.testing.assert_array_equal(once.predict(one.features), kept.predict(one.features))


def test_cross_fitting_a_forest_needs_no_more_memory_for_more_trees(fold):
    rng = np.random.default_rng(0)
    one = fold(rng.normal(size=(5000, 2)), rng.normal(size=5000))
    one.predict("forest", trees=1)
    peaks = []
    for trees in (20, 200):
        tracemalloc.start()
        one.predict("forest", trees=trees)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
