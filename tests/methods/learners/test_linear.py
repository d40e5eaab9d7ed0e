"""The linear learners against scikit-learn and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn import linear_model

from neyman.methods.features import standardized
from neyman.methods.lasso.path import Net
from neyman.methods.learners import elastic_net_gram, gram
from neyman.methods.learners.design import design
from neyman.sample import Column


def data(n, p, binary=False):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    index = x[:, 0] - x[:, 1] / 2 + x[:, 2] / 4
    y = rng.random(n) < expit(index - 1) if binary else 3 + index + rng.normal(size=n)
    return x, y * 1.0, rng.uniform(0.3, 3, n)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("levels", [4, 120])
def test_linear_is_the_weighted_glm_on_dummies(fold, category, binary, levels):
    x, y, w = data(50 * levels + 200, 3, binary)
    codes = np.arange(len(y)) % levels
    one = fold([*(Column("x", values) for values in x.T), category(codes)], y, w)
    full = np.column_stack([x, np.eye(levels)[codes]])
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    peer = sm.GLM(y[one.train], full[one.train], family, var_weights=w[one.train]).fit(tol=1e-12)
    np.testing.assert_allclose(one.predict("linear"), peer.predict(full[one.test]), atol=1e-7)


@pytest.mark.parametrize("binary", [False, True])
def test_copied_and_constant_columns_change_nothing(fold, binary):
    x, y, _ = data(200, 3, binary)
    padded = np.column_stack([x, x[:, 0] - x[:, 1], np.full(200, 7.0)])
    np.testing.assert_allclose(fold(padded, y).predict("linear"), fold(x, y).predict("linear"), atol=1e-9)


def test_ols_with_more_columns_than_rows_is_the_minimum_norm_fit(fold):
    x, y, _ = data(40, 300)
    one = fold(x, y)
    z = standardized(one.features)
    expected = linear_model.LinearRegression().fit(z[one.train], y[one.train]).predict(z[one.test])
    np.testing.assert_allclose(one.predict("ols"), expected, atol=1e-5)


def test_separation_gives_the_labels(fold):
    x = np.linspace(1, 2, 100)[:, None] * (-1.0) ** np.arange(100)[:, None]
    one = fold(x, x[:, 0] > 0)
    np.testing.assert_allclose(one.predict("linear"), x[one.test, 0] > 0, atol=1e-4)


def test_rounding_does_not_decide_a_separated_fit(fold):
    """Reversing the columns changes nothing but the order of the sums."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=300), rng.random((300, 80)) < 0.012])
    y = rng.logistic(size=300) < x[:, 0]
    np.testing.assert_allclose(fold(x, y).predict("linear"), fold(x[:, ::-1], y).predict("linear"), atol=1e-8)


@pytest.mark.parametrize("ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(("n", "p"), [(300, 10), (60, 250)])
def test_a_fixed_penalty_gives_scikit_learns_elastic_net(fold, n, p, ratio):
    x, y, w = data(n, p)
    one = fold(x, y, w)
    z, y, w = standardized(one.features), y[one.train], w[one.train]
    sd = np.sqrt(np.cov(y, aweights=w, ddof=0))
    peer = linear_model.ElasticNet(0.1, l1_ratio=ratio, tol=1e-10) if ratio else linear_model.Ridge(0.1 * w.sum())
    expected = sd * peer.fit(z[one.train], y / sd, sample_weight=w).predict(z[one.test])
    np.testing.assert_allclose(one.predict("elastic_net", l1_ratio=ratio, penalty=0.1), expected, atol=5e-3)


@pytest.mark.parametrize("ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(("n", "p"), [(600, 10), (100, 40)])
def test_a_fixed_penalty_gives_scikit_learns_logistic_elastic_net(fold, n, p, ratio):
    x, y, w = data(n, p, binary=True)
    one = fold(x, y, w)
    z, y, w = standardized(one.features), y[one.train], w[one.train]
    peer = linear_model.LogisticRegression(
        C=1 / (0.03 * w.sum()), l1_ratio=ratio, solver="saga", tol=1e-9, max_iter=5000, random_state=0
    )
    expected = peer.fit(z[one.train], y, sample_weight=w).predict_proba(z[one.test])[:, 1]
    np.testing.assert_allclose(one.predict("elastic_net", l1_ratio=ratio, penalty=0.03), expected, atol=2e-3)


@pytest.mark.parametrize(("n", "p"), [(400, 30), (150, 300)])
def test_tuning_agrees_with_lasso_cv_on_the_same_blocks(fold, n, p):
    x, y, _ = data(n, p)
    one = fold(x, y)
    z, centred = standardized(one.features), y[one.train] - y[one.train].mean()
    held = [one.problem.split.blocks.labels[one.train] == block for block in one.problem.inner_blocks]
    peer = linear_model.LassoCV(
        alphas=Net(1.0, 1.0).strengths(centred @ z[one.train] / len(centred))[:16],
        cv=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held],
        tol=1e-7,
        max_iter=100_000,
    )
    expected = peer.fit(z[one.train], y[one.train]).predict(z[one.test])
    np.testing.assert_allclose(one.predict("lasso"), expected, atol=2e-3)


def test_logistic_tuning_on_gram_matrices_is_close_to_tuning_on_rows(fold, monkeypatch):
    x, y, _ = data(2000, 40, binary=True)
    fast = fold(x, y).predict("lasso")
    monkeypatch.setattr(gram, "suits", lambda x: False)
    assert np.abs(fast - fold(x, y).predict("lasso")).mean() < 0.01


@pytest.mark.parametrize("binary", [False, True])
def test_the_lasso_on_codes_is_the_lasso_on_dummies(fold, category, binary):
    x, y, w = data(1500, 3, binary)
    codes = np.random.default_rng(0).integers(110, size=1500)
    coded = fold([*(Column("x", values) for values in x.T), category(codes)], y, w)
    dummies = fold(np.column_stack([x, np.eye(110)[codes]]), y, w)
    assert design(coded.features).levels == 110
    # The two scale a dummy by its spread over the training rows and over all rows.
    assert np.abs(coded.predict("lasso", penalty=0.01) - dummies.predict("lasso", penalty=0.01)).mean() < 0.02


def test_folds_and_targets_share_one_pass_over_the_rows(quick, confounded, monkeypatch):
    passes, grams = [], gram.grams
    monkeypatch.setattr(gram, "grams", lambda *given: passes.append(1) or grams(*given))
    frame = confounded()
    quick(frame.assign(d=frame.d + frame.x3**2), learner={"outcome": "lasso", "treatment": "ridge"})
    assert len(passes) == 2  # one for each of the two kinds, not one for each of their 50 fits


def test_block_moments_add_up_to_those_of_the_training_rows(fold):
    x, y, w = data(300, 4)
    one = fold(x, y, w, where=x[:, 3] > 0)
    blocks, shift = gram.inner_moments(one.features, one.problem, design)
    z = np.column_stack([np.ones(300), standardized(one.features), y - shift])[one.train]
    np.testing.assert_allclose(blocks.sum(axis=0)[:-1], ((z.T * one.features.w[one.train]) @ z)[:-1], atol=1e-9)
    assert not elastic_net_gram.solve(blocks.sum(axis=0), Net(1.0, 1.0), 10.0, 1.0)[1:].any()
