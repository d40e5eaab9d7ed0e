import numpy as np
import pytest

from neyman.methods.portable import cholesky, lines
from neyman.methods.portable.grid import coarse, coarse_ratios


def singles(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def as_products(x):
    pairs = np.column_stack([np.arange(len(x)), np.zeros(len(x), np.intp)])
    return lines.Products(x, np.ones((1, x.shape[1]), np.float32), pairs)


def test_combinations_are_a_matrix_product():
    weights, x = singles(3, 7), singles(7, 2500, seed=1)
    assert lines.combinations(weights, x) == pytest.approx(weights @ x, abs=1e-5)


def test_tanh_is_close_everywhere():
    x = np.append(np.linspace(-12, 12, 10_001), [-1e30, 1e30]).astype(np.float32)[None]
    assert np.abs(lines.tanh(x) - np.tanh(x)).max() < 1e-5


def test_moments_are_close_whatever_the_scale_of_a_line():
    first, second = singles(3, 2500) * np.float32([[1e-6], [1], [1e6]]), singles(2, 2500, seed=1)
    pairs, target = np.array([[0, 0], [1, 1], [2, 0], [2, 1]]), singles(2500, seed=2)
    x = (first[pairs[:, 0]] * second[pairs[:, 1]]).astype(np.float64)
    gram, cross = lines.moments(lines.Products(first, second, pairs), target)
    lengths = np.linalg.norm(x, axis=1)
    assert np.abs((gram - x @ x.T) / np.outer(lengths, lengths)).max() < 5e-4
    assert cross / lengths == pytest.approx(x @ target / lengths, abs=1e-5)


@pytest.mark.parametrize("spread", [0.0, 1e-2, 1.0])
def test_the_products_that_blas_sums_are_exact(spread):
    """Lines that are nearly the same come closest to the bound."""
    x = 1 + np.float32(spread) * singles(20, lines.PIECE)
    integers = lines._as_integers(as_products(x), x[0], 0, np.empty(20), np.zeros(20))
    whole = integers.astype(np.int64)
    assert 2**23 < (np.abs(whole) @ np.abs(whole).T).max() <= 2**24
    np.testing.assert_array_equal(integers @ integers.T, whole @ whole.T)


@pytest.mark.parametrize("count", [1, 4, 23])
def test_cholesky_solves_as_lapack_does(count):
    rng = np.random.default_rng(count)
    x, penalty, cross = rng.normal(size=(count, 10)), rng.uniform(0.1, 2, count), rng.normal(size=count)
    inverse, upper = np.linalg.inv(x @ x.T + np.diag(penalty)), cholesky.factor(x @ x.T, penalty)
    assert cholesky.solve(upper, cross) == pytest.approx(inverse @ cross)
    assert cholesky.freedom(upper, penalty) == pytest.approx(1 - penalty * np.diag(inverse))


def test_a_grid_forgets_rounding_and_keeps_small_weights():
    x = np.random.default_rng(0).normal(size=10_000)
    np.testing.assert_array_equal(coarse(x), coarse(x + 1e-14))
    assert np.abs(coarse(x) - x).max() < 2e-4
    w = np.exp(10 * x)
    np.testing.assert_array_equal(coarse_ratios(w), coarse_ratios(w * (1 + 1e-14)))
    assert coarse_ratios(w) / w == pytest.approx(1, abs=3e-4)
