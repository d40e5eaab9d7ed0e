import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from neyman.errors import InputError
from neyman.methods.lasso import candidates as module
from neyman.methods.lasso.candidates import Background, Candidates
from neyman.methods.lasso.cross_validation import cross_validated_lasso
from neyman.methods.lasso.path import choose
from neyman.methods.lasso.plugin import loadings, plugin_lasso
from neyman.methods.lasso.solver import solve
from neyman.methods.lasso.terms import terms
from neyman.sample import Column

seeds = st.integers(0, 10_000)


def prepared(x, y, weights=None, clusters=(), kept=()):
    background = Background.of(np.ones(len(y)) if weights is None else weights, np.arange(len(y)), clusters)
    background = background.keeping([Column("kept", values) for values in kept])
    return Candidates.of([Column(f"x{j}", values) for j, values in enumerate(x.T)], background), background.clear(y)


def sparse(seed, n=120, p=30):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return x, x[:, :3] @ [2.0, -1.5, 1.0] + rng.normal(size=n) * (1 + np.abs(x[:, 0]) / 3)


@given(seeds, st.sampled_from([(60, 20), (30, 80), (40, 1200)]), st.sampled_from([0.02, 0.3]))
def test_solution_meets_the_optimality_conditions_even_with_collinear_columns(seed, shape, size):
    x, y = sparse(seed, *shape)
    x[:, 3], x[:, 4], x[:, 5], x[:, 6] = x[:, 0], x[:, 0] + x[:, 1], x[:, 2] + 1e-4 * x[:, 5], 7.0
    candidates, target = prepared(x, y)
    penalties = size * np.random.default_rng(seed).uniform(0.5, 2, shape[1])
    b = solve(candidates, candidates.moments(target), penalties)
    gradient = candidates.moments(target - b @ candidates.columns)
    assert (np.abs(gradient) <= penalties + 1e-7).all()
    np.testing.assert_allclose(gradient[b != 0], (penalties * np.sign(b))[b != 0], atol=1e-7)


def test_plugin_lasso_is_a_fixed_point_of_its_definition():
    from sklearn.linear_model import Lasso

    x, y = sparse(1)
    lasso, (n, p) = plugin_lasso(*prepared(x, y)), x.shape
    centred = x - x.mean(axis=0)
    psi = np.sqrt(np.mean((centred * lasso.residual[:, None]) ** 2, axis=0))
    penalty = 2 * 1.1 * np.sqrt(n) * norm.isf(0.1 / np.log(n) / (2 * p))
    twin = Lasso(alpha=penalty / (2 * n), tol=1e-12, max_iter=100_000).fit(centred / psi, y).coef_ / psi
    np.testing.assert_allclose(lasso.coefficients / lasso.candidates.scales, twin, atol=1e-7)
    assert lasso.names == ["x0", "x1", "x2"]


@given(seeds)
def test_selection_ignores_units_and_origins(seed):
    x, y = sparse(seed)
    units = 10.0 ** np.random.default_rng(seed).integers(-12, 13, x.shape[1])
    assert plugin_lasso(*prepared((x + 50) * units, 1e-9 * y)).names == plugin_lasso(*prepared(x, y)).names


def test_working_sets_give_what_the_whole_gram_matrix_does(monkeypatch):
    x, y = sparse(2)
    whole = plugin_lasso(*prepared(x, y)).coefficients
    monkeypatch.setattr(module, "WHOLE_GRAM_COLUMNS", 0)
    np.testing.assert_allclose(plugin_lasso(*prepared(x, y)).coefficients, whole, atol=1e-8)


def test_copies_within_clusters_select_what_the_distinct_rows_do():
    x, y = sparse(3)
    copies = np.repeat(np.arange(len(y)), 6)
    distinct, clustered = plugin_lasso(*prepared(x, y)), plugin_lasso(*prepared(x[copies], y[copies], None, (copies,)))
    np.testing.assert_allclose(clustered.coefficients, distinct.coefficients, atol=1e-8)


def test_two_way_loadings_add_both_sums_of_squares():
    x, y = sparse(4)
    ways = (np.arange(120) % 10, np.arange(120) // 10)
    candidates, target = prepared(x, y, clusters=ways)
    scores = (candidates.columns * target).reshape(-1, 12, 10)
    squares = (scores.sum(axis=1) ** 2).sum(axis=1) + (scores.sum(axis=2) ** 2).sum(axis=1)
    np.testing.assert_allclose(loadings(candidates, target), np.sqrt(squares / 120))


def test_refit_is_weighted_least_squares_with_the_kept_controls():
    x, y = sparse(5)
    weights = np.random.default_rng(0).uniform(1e5, 3e5, len(y))
    lasso = plugin_lasso(*prepared(x[:, 1:], y, weights, kept=[x[:, 0], 3 * x[:, 0]]))
    design = np.column_stack([x[:, 1:][:, lasso.selected], x[:, 0], np.ones(len(y))]) * np.sqrt(weights)[:, None]
    twin = np.linalg.lstsq(design, y * np.sqrt(weights))[0][:-2]
    assert len(twin) >= 2
    np.testing.assert_allclose((lasso.refit[0] / lasso.candidates.scales)[lasso.selected], twin)


def test_an_exact_fit_selects_only_its_own_columns():
    x, _ = sparse(6)
    assert plugin_lasso(*prepared(x, x[:, 0] + x[:, 1])).names == ["x0", "x1"]


def test_cross_validation_finds_the_signal_and_shrinks_less_than_the_plugin_rule():
    candidates, target = prepared(*sparse(7, 200))
    tuned = cross_validated_lasso(candidates, target, np.random.default_rng(0))
    assert {"x0", "x1", "x2"} <= set(tuned.names)
    assert tuned.penalties[0] < plugin_lasso(candidates, target).penalties.min()


def test_generated_terms_have_readable_names_and_none_is_redundant():
    age, city = Column("age", np.arange(12.0)), Column("city", np.arange(12.0) % 3, ("a", "b", "c"))
    found = terms([age, city], np.ones(12), degree=3, interactions=True)
    levels = ["city = a", "city = b", "city = c"]
    assert [term.name for term in found] == ["age", *levels, "age^2", "age^3", *(f"age*({one})" for one in levels)]
    np.testing.assert_allclose(found[4].values, (age.values - 5.5) ** 2)


def test_too_many_generated_terms_are_refused():
    with pytest.raises(InputError, match="too many to hold"):
        terms([Column(f"x{j}", np.arange(10.0)) for j in range(1000)], np.ones(10), interactions=True)


@pytest.mark.parametrize(("rises", "chosen"), [(0, 1), (2, 5)])
def test_the_walk_stops_past_the_best_penalty_once_the_loss_has_risen_enough(rises, chosen):
    losses = [5, 3, 4, 3.5, 3.6, 2, 2.1, 2.2, 0]
    assert choose(np.arange(9.0), lambda step: losses[int(step)], patience=2, rises=rises) == chosen
